"""How a submission's test loss becomes its released score. A new mechanism is one file and one name below."""

from typing import Annotated

from pydantic import Field

from trueboard.core.mechanisms.exact import ExactSpec
from trueboard.core.mechanisms.gaussian import GaussianSpec
from trueboard.core.mechanisms.ladder import LadderSpec
from trueboard.core.mechanisms.rounds import RoundsSpec
from trueboard.core.mechanisms.split import SplitSpec

__all__ = ["ExactSpec", "GaussianSpec", "LadderSpec", "MechanismSpec", "RoundsSpec", "SplitSpec"]

MechanismSpec = Annotated[
    ExactSpec | SplitSpec | GaussianSpec | LadderSpec | RoundsSpec, Field(discriminator="kind")
]
