"""A guarantee in one line, which claims no more than is proved."""

from typing import Literal, NamedTuple

from trueboard.competitions.rules import Rules
from trueboard.core.mechanisms.base import Coverage, Guarantee, rounded_up


class Assurance(NamedTuple):
    line: str
    tone: Literal["good", "accent", "warn"]
    covers: Coverage | Literal["nothing"] | None  # of the margin, if there is one yet


def assurance_of(guarantee: Guarantee, rules: Rules, corrected: bool = False) -> Assurance:
    mechanism, metric, width = rules.mechanism, rules.metric, guarantee.width
    covers: Coverage | Literal["nothing"] | None = None
    if width is not None:
        covers = "nothing" if width >= (metric.bound or 0) else guarantee.covers
    if not mechanism.gives_scores:
        return Assurance("No score is given before the close, so nobody can overfit.", "good", covers)
    if not mechanism.has_final_score:
        return Assurance("This is a practice board. Its scores can be overfitted.", "warn", covers)
    if mechanism.has_checks:
        return Assurance(
            "Live scores can be overfitted, so checks test them on fresh rows.", "accent", covers
        )
    if width is None and guarantee.scale and guarantee.sigma is None:  # the first release will set the width
        return Assurance(
            "Each release scores the entries on fresh rows, with a proved margin.", "accent", covers
        )
    if width is None or covers is None:
        return Assurance("Live scores have no proved margin. The final board is what counts.", "warn", covers)
    if covers == "nothing":
        return Assurance(
            "The margin is too large to say anything. The final board is what counts.", "warn", covers
        )
    which = "Only the best score" if covers == "best_score" else "Every score"
    units = f" in {metric.other_units}" if metric.other_units else ""
    limit = ", with limits since labels were corrected" if corrected else ""
    line = f"{which} has a proved margin of ±{rounded_up(width)}{units}{limit}."
    return Assurance(line, "good" if covers == "all_answers" else "accent", covers)
