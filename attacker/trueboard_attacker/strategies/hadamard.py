"""Recover a vector of −1, 0 and 1 from some of its Hadamard coefficients.

The decoder is orthogonal approximate message passing. It takes turns between fitting the measurements and
applying each entry's prior, and passes on only what the other step did not already know. The fast
transform stands in for the matrix, so no probe is stored.
"""

import math
from dataclasses import dataclass

import numpy as np

from trueboard_attacker.board import Array

_MOST_STEPS = 150
_DAMPING = 0.9
_TINY = 1e-9
_BLOCK = 1.0 - 2.0 * (np.bitwise_count(np.arange(32)[:, None] & np.arange(32)) & 1)


@dataclass(frozen=True)
class Design:
    """Entry i sits in column `columns[i]` of a Hadamard matrix, with its sign turned where `turned[i]`."""

    size: int
    rows: Array
    columns: Array
    turned: Array

    @classmethod
    def draw(cls, rng: np.random.Generator, probes: int, entries: int) -> "Design":
        size = 1 << max(entries, probes - 1).bit_length()
        # Column 0 is constant, and is left to the unknown offset of the measurements.
        columns = 1 + rng.permutation(size - 1)[:entries].astype(np.uint32)
        rows = rng.permutation(size)[:probes].astype(np.uint32)
        return cls(size, rows, columns, rng.integers(2, size=entries, dtype=np.uint8))

    def negatives(self, first: int, count: int) -> Array:
        """For these probes, 1 where an entry is subtracted and 0 where it is added."""
        return np.asarray(
            (np.bitwise_count(self.rows[first : first + count, None] & self.columns) & 1) ^ self.turned
        )

    def measure(self, entries: Array) -> Array:
        """Each probe's signed sum of the entries."""
        return np.asarray(_transform(self._spread(entries))[self.rows] * math.sqrt(self.size))

    def decode(self, sums: Array, plus: Array, minus: Array) -> Array:
        """Each entry's posterior mean, given its prior chances of 1 and −1.

        The sums may share an unknown offset, carry noise of unknown size, and be NaN where missing.
        """
        known = ~np.isnan(sums)
        rows, measured = self.rows[known], sums[known] / math.sqrt(self.size)
        mean = plus - minus
        if len(rows) < 2:
            return np.asarray(mean)
        log_prior = np.log(np.maximum([minus, 1 - plus - minus, plus], _TINY))
        share = len(rows) / self.size
        guess, variance = self._spread(mean), float(np.sum(plus + minus - mean**2)) / self.size
        for _ in range(_MOST_STEPS):
            residual = measured - _transform(guess)[rows]
            residual -= residual.mean()
            misfit = float(residual @ residual) / (len(rows) - 1)
            view = guess + _transform(np.bincount(rows, residual, self.size)) / share
            blur = max(misfit / share - min(variance, misfit), _TINY)

            before = mean
            mean, doubt = _posterior(view[self.columns] * self._signs, blur, log_prior)
            if doubt < 0.01 or np.mean(np.abs(mean - before)) < 1e-4:
                break
            echo = min(doubt / self.size / blur, 0.99)  # how much of `view` the posterior mean only repeats
            guess += _DAMPING * ((self._spread(mean) - echo * view) / (1 - echo) - guess)
            variance = doubt / self.size / (1 - echo)
        return np.asarray(mean)

    @property
    def _signs(self) -> Array:
        return 1.0 - 2.0 * self.turned

    def _spread(self, entries: Array) -> Array:
        vector = np.zeros(self.size)
        vector[self.columns] = entries * self._signs
        return vector


def _posterior(view: Array, blur: float, log_prior: Array) -> tuple[Array, float]:
    """The entries' means and their total variance, having seen each through Gaussian noise of variance `blur`."""
    log_odds = log_prior + np.stack([-view - 0.5, np.zeros_like(view), view - 0.5]) / blur
    odds = np.exp(np.maximum(log_odds - log_odds.max(axis=0), -50))
    minus, _, plus = odds / odds.sum(axis=0)
    return plus - minus, float(np.sum(plus + minus - (plus - minus) ** 2))


def _transform(vector: Array) -> Array:
    """The orthonormal Walsh–Hadamard transform, five bits of the index at a time."""
    left = size = len(vector)
    while left > 1:
        width = min(left, len(_BLOCK))
        vector = (_BLOCK[:width, :width] @ vector.reshape(-1, width).T).reshape(size)
        left //= width
    return vector / math.sqrt(size)
