"""The words for `held_up`, which every page, command and export uses."""

VERDICTS: dict[bool | None, str] = {True: "held up", False: "did not hold up", None: "cannot tell"}

MEANINGS: dict[bool | None, str] = {
    True: "The fresh rows rule out that the live score hid a third or more of its distance from a perfect one.",
    False: "Chance does not explain a drop so large. Tuning on live scores can cause one.",
    None: "These rows can neither prove a drop nor rule one out.",
}
