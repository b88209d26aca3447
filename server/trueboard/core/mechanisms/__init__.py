"""How a submission's test loss becomes its released score. Importing a mechanism's file registers it."""

# isort: off
from trueboard.core.mechanisms.registry import MECHANISMS, MechanismSpec, register
from trueboard.core.mechanisms.exact import ExactSpec
from trueboard.core.mechanisms.split import SplitSpec
from trueboard.core.mechanisms.gaussian import GaussianSpec
from trueboard.core.mechanisms.ladder import LadderSpec
from trueboard.core.mechanisms.rounds import RoundsSpec
from trueboard.core.mechanisms.checked import CheckedSpec
from trueboard.core.mechanisms.unsplit import BlindSpec, PracticeSpec
# isort: on

__all__ = [
    "MECHANISMS",
    "BlindSpec",
    "CheckedSpec",
    "ExactSpec",
    "GaussianSpec",
    "LadderSpec",
    "MechanismSpec",
    "PracticeSpec",
    "RoundsSpec",
    "SplitSpec",
    "register",
]
