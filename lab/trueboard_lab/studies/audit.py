"""A lower bound on ε from one competition, by guessing planted labels (Steinke, Nasr and Jagielski, 2023)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import numpy as np
import typer
from scipy.linalg import hadamard
from scipy.special import bdtrc, expit

from trueboard.core.accounting import DEFAULT_DELTA, sigma_for, smallest
from trueboard.core.arrays import Array
from trueboard.core.certificate import BETA
from trueboard.core.mechanisms import ExactSpec, GaussianSpec
from trueboard.core.mechanisms.base import Mechanism, Terms, Turn
from trueboard_lab.board import seeded_sampler
from trueboard_lab.iid import coin_holdout
from trueboard_lab.report import Report, Row, progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_RETRIES = 32


@dataclass(frozen=True)
class Suspect:
    mechanism: Mechanism
    noise_share: float = 1.0
    draws: int = 1  # for each submission: a retry that gets the stored answer adds none


COLUMNS = {
    "audits": {
        "Mechanism": "{mechanism}",
        "Correct guesses, on average": "{correct_mean:.1f}",
        "Median lower bound on ε": "{lower_bound_median:.2f}",
        "Audits that refute the claim": "{refuted_in} of {audits}",
    },
}


def run(
    rng: np.random.Generator,
    test_size: Annotated[int, typer.Option(min=2, help="n")] = 2000,
    submissions: Annotated[
        int, typer.Option(min=2, max=8192, help="k, a power of two. As many labels are planted.")
    ] = 1024,
    epsilon: Annotated[float, typer.Option(help="The claimed ε, at δ = 1e-6.")] = 1.0,
    guesses: Annotated[int, typer.Option(min=1, help="How many of the planted labels to guess.")] = 100,
    trials: Annotated[int, typer.Option(min=1, help="Independent audits of each mechanism.")] = 50,
) -> Report:
    """Try to refute a claimed ε, for the gaussian mechanism and for three broken ones."""
    if submissions.bit_count() != 1 or not guesses <= submissions <= test_size:
        raise ValueError("--submissions must be a power of two, from --guesses to --test-size.")
    if not 0.01 <= epsilon <= 10:
        raise ValueError("--epsilon must lie from 0.01 to 10.")
    setting = Terms(test_size, 1, submissions)
    gaussian = GaussianSpec(sigma=sigma_for(epsilon, test_size, submissions)).build(setting)
    suspects = {
        "gaussian": Suspect(gaussian),
        "a quarter of the noise": Suspect(gaussian, noise_share=0.25),
        "redrawn on a retry": Suspect(gaussian, draws=_RETRIES),
        "exact": Suspect(ExactSpec().build(setting)),
    }
    rows, bounds = [], {}
    for name, suspect in progress(suspects.items(), "audit"):
        correct = [_correct_guesses(suspect, submissions, guesses, rng) for _ in range(trials)]
        bounds[name] = np.array([_least_epsilon(submissions, guesses, count) for count in correct])
        rows.append({"mechanism": name, "correct_mean": np.mean(correct), **_summary(bounds[name], epsilon)})
    notes = [
        "Each audit gives a lower bound on ε at 95% confidence, so up to 5% of audits may refute a true claim.",
        "An audit can refute a claim and never prove one.",
    ]
    parameters = {
        "test_size": test_size,
        "submissions": submissions,
        "epsilon": epsilon,
        "delta": DEFAULT_DELTA,
        "guesses": guesses,
        "trials": trials,
    }
    return Report(parameters, {"audits": rows}, lambda figure: _draw(figure, bounds, epsilon), notes)


def _correct_guesses(suspect: Suspect, planted: int, guesses: int, rng: np.random.Generator) -> int:
    """Hadamard models are orthogonal, so each planted label is read free of the others. The surest are guessed."""
    holdout = coin_holdout(rng, suspect.mechanism.terms.test_size)
    signs = hadamard(planted, dtype=np.int8)
    models = np.zeros((planted, len(holdout.labels)), np.uint8)
    models[:, :planted] = signs > 0
    evaluations = [holdout.evaluate(model) for model in models]
    sampler = seeded_sampler(rng)
    turn = Turn(0, 0, lambda scale, count: sampler(scale * suspect.noise_share, count))
    answers = [suspect.mechanism.answer(evaluations, turn) for _ in range(suspect.draws)]
    scores = np.array([[answer.loss for answer in each] for each in answers]).mean(axis=0)
    evidence = (scores.mean() - scores) @ signs  # centring removes the rows that were not planted
    surest = np.argsort(-np.abs(evidence))[:guesses]
    return int(np.sum((evidence[surest] > 0) == holdout.labels[surest]))


def _least_epsilon(planted: int, guesses: int, correct: int, delta: float = DEFAULT_DELTA) -> float:
    """Every smaller ε makes this many correct guesses less likely than 5%."""

    def plausible(epsilon: float) -> bool:
        # tails[i] is the chance that ε-private randomised response gets at least `correct` − i right.
        tails = bdtrc(np.arange(correct - 1, -2, -1), guesses, expit(epsilon))
        steepest = np.max((tails[1:] - tails[0]) / np.arange(1, correct + 1), initial=0)
        return bool(tails[0] + 2 * planted * delta * steepest >= BETA)

    return 0.0 if plausible(0) else smallest(plausible, 0.0, 50.0)


def _summary(bounds: Array, claim: float) -> Row:
    return {
        "lower_bound_median": np.median(bounds),
        "lowest": bounds.min(),
        "highest": bounds.max(),
        "claim": claim,
        "audits": len(bounds),
        "refuted_in": np.sum(bounds > claim),
    }


def _draw(figure: "Figure", bounds: dict[str, Array], claim: float) -> None:
    axes = figure.subplots()
    for index, found in enumerate(bounds.values()):
        axes.plot(index + np.linspace(-0.3, 0.3, len(found)), found, "C0.")
    axes.axhline(claim, color="k", linestyle="--", label=f"claimed ε = {claim:g}")
    axes.set_xticks(range(len(bounds)), list(bounds))
    axes.set(
        ylabel="lower bound on ε, 95% confidence", title="One dot for each audit: above the line refutes"
    )
    axes.legend(loc="upper left", frameon=False)
