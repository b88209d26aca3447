"""DP-SGD for a linear classifier, with three ways to release a batch's mean gradient.

Neighbours differ in one replaced row. The noise is floating-point, which is fit for a study and not for secrets.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from trueboard.core.accounting import DEFAULT_DELTA, gaussian_delta, smallest
from trueboard.core.arrays import Array

RESIDUAL_SHARE = 0.1


def clipped_mean(rows: Array, norm: float) -> Array:
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return np.asarray(norm / np.maximum(lengths, norm) @ rows / len(rows))


class Plain:
    """A release is `mean(gradients) + σ · noise(rng)`, each gradient being clipped to norm 1."""

    cost = 1.0
    """Its sensitivity in standard deviations of its noise, over that of the plain form at the same σ."""

    def __init__(self, dimension: int) -> None:
        self.dimension = dimension
        self.noise_energy = float(dimension)  # the expected squared norm of `noise`

    def mean(self, gradients: Array) -> Array:
        return clipped_mean(gradients, 1)

    def noise(self, rng: np.random.Generator) -> Array:
        return rng.standard_normal(self.dimension)


class Projected:
    """Only the part in the span of a public basis P, whose rows are orthonormal."""

    cost = 1.0

    def __init__(self, basis: Array) -> None:
        self.basis = basis
        self.noise_energy = float(len(basis))

    def mean(self, gradients: Array) -> Array:
        return np.asarray(clipped_mean(gradients @ self.basis.T, 1) @ self.basis)

    def noise(self, rng: np.random.Generator) -> Array:
        return np.asarray(rng.standard_normal(len(self.basis)) @ self.basis)


class WithResidual:
    """The projection with noise 2σ, plus what it leaves out, clipped to a tenth, with noise σ/5."""

    cost = math.hypot(1 / 2, RESIDUAL_SHARE * 5)

    def __init__(self, basis: Array) -> None:
        self.basis = basis
        self._projected, self._plain = Projected(basis), Plain(basis.shape[1])
        self.noise_energy = 4 * self._projected.noise_energy + self._plain.noise_energy / 25

    def mean(self, gradients: Array) -> Array:
        residuals = gradients - gradients @ self.basis.T @ self.basis
        return np.asarray(self._projected.mean(gradients) + clipped_mean(residuals, RESIDUAL_SHARE))

    def noise(self, rng: np.random.Generator) -> Array:
        return np.asarray(2 * self._projected.noise(rng) + self._plain.noise(rng) / 5)


Form = Plain | Projected | WithResidual


@dataclass(frozen=True)
class Schedule:
    """Each epoch cuts the shuffled rows into batches of one size, so a row is in at most one step of it."""

    epochs: int
    batch_size: int
    learning_rate: float

    def mu(self, sigma: float) -> float:
        """The whole run's sensitivity in standard deviations. No credit is taken for the shuffling."""
        # Replacing a row can turn a clipped gradient into its opposite, which moves the sum by 2.
        return math.sqrt(self.epochs) * 2 / (self.batch_size * sigma)

    def sigma_for(self, epsilon: float) -> float:
        """The least σ at which a whole run of the plain form is (ε, 1e-6)-private."""
        return smallest(lambda sigma: gaussian_delta(self.mu(sigma), epsilon) <= DEFAULT_DELTA, 0.0, 1e9)


def logistic_gradients(weights: Array, features: Array, labels: Array) -> Array:
    """One row for each example. Labels are ±1."""
    return np.asarray(features * (-labels * expit(-labels * (features @ weights)))[:, None])


def train(
    features: Array,
    labels: Array,
    schedule: Schedule,
    release: Callable[[Array], Array],
    rng: np.random.Generator,
) -> Array:
    """Logistic regression that sees the rows only through `release`, applied to each batch's gradients."""
    weights = np.zeros(features.shape[1])
    steps = len(labels) // schedule.batch_size
    for _ in range(schedule.epochs):
        for batch in rng.permutation(len(labels))[: steps * schedule.batch_size].reshape(steps, -1):
            gradients = logistic_gradients(weights, features[batch], labels[batch])
            weights -= schedule.learning_rate * release(gradients)
    return weights


def noisy(form: Form, sigma: float, rng: np.random.Generator) -> Callable[[Array], Array]:
    return lambda gradients: form.mean(gradients) + sigma * form.noise(rng)


def error_rate(weights: Array, features: Array, labels: Array) -> float:
    return float(np.mean(labels * (features @ weights) <= 0))
