"""What a column's name says of it."""

import re

from trueboard.errors import InvalidFile
from trueboard.files.classes import Classes

_FILLER = (
    r"(?:p|pr|prob|proba|probs|probability|pred|predicted|prediction|score|class|label|target|is|of|x|y)"
)
# The repeats are bounded and the middle takes anything, so that no name can make the search slow.
_GAP = r"(?:[\s_.:=(\[]|-(?!\d)){1,5}+"
_DECORATED = re.compile(
    rf"(?:{_FILLER}(?:{_GAP}|(?=\d))){{0,5}}(.*?)[)\]]?(?:{_GAP}{_FILLER}){{0,5}}", re.IGNORECASE | re.DOTALL
)
_LONGEST = 250  # a class, and some words around it
_NEGATIONS = {"no", "non", "not"}


def names_an_id(name: str) -> bool:
    """Such as `row_id` and `PassengerId`, but not `lipid`."""
    return bool(re.search(r"(?i:(^|[\W_])id$)|[a-z]I[dD]$", name))


def class_named(name: str, classes: Classes) -> int | None:
    """The class in `cat`, `prob_cat`, `cat probability` or `P(cat)`."""
    bare = _DECORATED.fullmatch(name) if len(name) <= _LONGEST else None
    index = classes.heading(name)
    return classes.heading(bare[1]) if index is None and bare else index


def lone_class(name: str, classes: Classes, positive: int) -> int:
    """The class that the only column of probabilities is about. A wrong guess would invert the score."""
    if (index := class_named(name, classes)) is not None:
        return index
    words = _words(name)
    mentioned = {index for index, each in enumerate(classes.names) if _words(each) and _words(each) <= words}
    if mentioned - {positive} or (mentioned and words & _NEGATIONS):
        raise InvalidFile(
            f"It is not clear which class the column {name[:60]!r} is about. Name it after one: "
            f"{classes.names[0]!r} or {classes.names[1]!r}.",
            reason="unclear_class",
        )
    return positive


def _words(text: str) -> set[str]:
    return set(re.findall(r"-?\d+|[^\W\d_]+", re.sub("([a-z])([A-Z])", r"\1 \2", text).casefold()))
