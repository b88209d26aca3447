"""How finely a board tells its scores. Every further digit would give away more of the labels."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

from trueboard.core.metrics import Interval

_FEWEST = 3


class Digits(int):
    """A number of significant digits. Fixed decimals would not do, since a team can scale its errors up."""

    @classmethod
    def for_rows(cls, rows: int) -> "Digits":
        """As many as the number of rows has, so that accuracy still tells one row apart."""
        return cls(max(_FEWEST, len(str(rows))))

    def round(self, score: float) -> float:
        # The first step keeps the last bits of a sum from deciding which way a half goes.
        return float(f"{float(f'{score:.13g}'):.{self}g}")

    def step(self, score: float) -> float:
        """What the last digit of this score is worth."""
        return float(self._step(score))

    def outward(self, ends: Interval, score: float) -> Interval:
        """An interval that holds this one. It is no finer than its score, and has no more digits."""
        low, high = (
            None if end is None else self._towards(Decimal(f"{end:.15g}"), way, score)
            for end, way in zip(ends, (ROUND_FLOOR, ROUND_CEILING), strict=True)
        )
        return low, high

    def _towards(self, end: Decimal, way: str, score: float) -> float:
        step = max(self._step(score), Decimal(1).scaleb(end.adjusted() + 1 - self))
        return float((end / step).to_integral_value(way) * step)

    def _step(self, score: float) -> Decimal:
        place = Decimal(repr(self.round(score))).adjusted() if score else -1
        return Decimal(1).scaleb(place + 1 - self)
