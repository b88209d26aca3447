"""The words for `held_up`, which every page, command and export uses."""

VERDICTS: dict[bool | None, str] = {True: "held up", False: "did not hold up", None: "cannot tell"}

MEANINGS: dict[bool | None, str] = {
    True: "The fresh rows rule out a large drop: the true error is under one and a half times the live one.",
    False: "Chance does not explain a drop so large. Tuning on live scores can cause one.",
    None: "These rows can neither prove a drop nor rule one out.",
}
