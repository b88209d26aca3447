"""How a submission's test loss becomes its released score. Importing a mechanism's file registers it."""

# isort: off
from trueboard.core.mechanisms.registry import MECHANISMS, MechanismSpec, register
from trueboard.core.mechanisms.exact import ExactSpec
from trueboard.core.mechanisms.split import SplitSpec
from trueboard.core.mechanisms.gaussian import GaussianSpec
from trueboard.core.mechanisms.ladder import LadderSpec
from trueboard.core.mechanisms.rounds import RoundsSpec
from trueboard.core.mechanisms.checked import CheckedSpec
# isort: on

__all__ = [
    "MECHANISMS",
    "CheckedSpec",
    "ExactSpec",
    "GaussianSpec",
    "LadderSpec",
    "MechanismSpec",
    "RoundsSpec",
    "SplitSpec",
    "register",
]
