import itertools
import math
import os
from fractions import Fraction

import numpy as np
import pytest
from scipy.stats import binom

from tests.commands import run_trueboard
from tests.pools import refused_for
from trueboard import BudgetSpent, Holdout, HoldoutError
from trueboard.core.gate import is_significant, log_level
from trueboard.core.mechanisms.registry import spec_from

LABELS = np.arange(1000) % 2


def wrong_on(rows):
    return LABELS ^ np.isin(np.arange(1000), rows)


def test_the_levels_of_all_histories_sum_to_under_five_percent():
    histories = (each for length in range(10) for each in itertools.product((0, 1), repeat=length))
    assert sum(math.exp(log_level(10, sum(each) + 1)) for each in histories) == pytest.approx(
        0.05 * (1 - 2**-10)
    )


@pytest.mark.parametrize(
    ("tests", "number", "size"), [(1, 1, 20), (100, 1, 12), (100, 2, 800), (2000, 400, 2500)]
)
def test_the_sign_test_agrees_with_whole_numbers(tests, number, size):
    level, tail = Fraction(1, 20 * 2**number * math.comb(tests, number)), 0
    verdicts = []
    for wins in range(size, -1, -1):
        tail += math.comb(size, wins)
        verdicts.append(is_significant(wins, size - wins, tests, number))
        assert verdicts[-1] == (tail <= level * 2**size)
    assert any(verdicts) and not all(verdicts)


@pytest.mark.parametrize("number", [1, 2])
def test_a_gain_of_two_points_passes_nine_times_in_ten(number):
    power, least = 0, 0
    for size in range(650, 951):
        least = next(wins for wins in range(least, size) if is_significant(wins, size - wins, 100, number))
        power += binom.pmf(size, 10_000, 0.08) * binom.sf(least - 1, size, 0.05 / 0.08)
    assert power > 0.99


def test_each_pass_replaces_the_champion_and_raises_the_bar(tmp_path):
    def beats(first_mistake):
        return Holdout(LABELS, mechanism="gate", path=tmp_path / "g.db").beats(
            wrong_on(range(first_mistake, 100))
        )

    # With no row lost, the first pass needs 12 rows won, and the second 19.
    assert [beats(each) for each in (0, 11, 12, 30, 31)] == [True, False, True, False, True]
    assert [beats(each) for each in (0, 11, 12, 30, 31)] == [True, False, True, False, True]
    gate = Holdout(LABELS, mechanism="gate", path=tmp_path / "g.db")
    assert gate.remaining == 96
    assert gate.is_champion(wrong_on(range(31, 100))) and not gate.is_champion(wrong_on(range(12, 100)))


def test_a_gate_releases_one_bit_and_counts_its_tests():
    gate = Holdout(LABELS, metric="accuracy", mechanism="gate", budget=1)
    for ask in (gate.score, gate.check, gate.close):
        with refused_for("not_offered", HoldoutError):
            ask(LABELS)
    assert (gate.remaining, gate.beats(wrong_on([0])), gate.remaining) == (1, True, 1)
    assert gate.beats(LABELS) is False
    with pytest.raises(BudgetSpent):
        gate.beats(wrong_on([1]))
    with refused_for("not_offered", HoldoutError):
        Holdout(LABELS).beats(LABELS)


def test_no_server_offers_it():
    with refused_for("unknown_mechanism", ValueError) as refusal:
        spec_from("gate")
    assert "gate" not in str(refusal.value)


def test_the_command_tells_a_failed_model_from_an_error(tmp_path):
    def write(name, values, order=1):
        rows = [f"r{row},{['cat', 'dog', 'eel'][value]}\n" for row, value in enumerate(values)]
        (tmp_path / name).write_text("id,pet\n" + "".join(rows[::order]))

    def gate(values, *more):
        write("model.csv", values, -1)
        done = run_trueboard(
            ["gate", "labels.csv", "model.csv", "--path", "g.db", *more], dict(os.environ), tmp_path
        )
        return done.returncode, done.stdout + done.stderr

    write("labels.csv", LABELS)
    assert gate(LABELS)[0] == 2 and not (tmp_path / "g.db").exists()
    (tmp_path / "g.db").touch()  # as a failed download leaves it
    assert gate(LABELS)[0] == 2
    assert gate(wrong_on(range(100)), "--init") == (
        0,
        "Passed untested: this is the first model in g.db, so it is the champion. Tests left: 100.\n",
    )
    assert gate(wrong_on(range(99)))[0] == 1
    assert gate(LABELS) == gate(LABELS) == (0, "Passed: this model is the champion. Tests left: 98.\n")
    for (status, words), (wanted, part) in [
        (gate(wrong_on(range(100))), (1, "beaten since")),
        (gate(LABELS * 2), (2, "eel")),
        (gate(LABELS, "--init"), (2, "has a champion")),
        (gate(LABELS, "--budget", "500"), (2, "budget 100, not 500")),
    ]:
        assert status == wanted and part in words
    (tmp_path / "other.csv").write_text((tmp_path / "labels.csv").read_text().replace("\nr", "\ns"))
    done = run_trueboard(["gate", "other.csv", "other.csv", "--path", "g.db"], dict(os.environ), tmp_path)
    assert done.returncode == 2 and "other ids" in done.stderr


@pytest.mark.parametrize("kind", [int, float])
def test_python_and_the_command_share_a_gate_of_numbers(tmp_path, kind):
    labels = (np.arange(120) % 12).astype(kind)  # as text, 10 would come before 2
    (tmp_path / "labels.csv").write_text("id,y\n" + "".join(f"{row},{row % 12}\n" for row in range(120)))
    holdout = Holdout(labels, metric="accuracy", mechanism="gate", path=tmp_path / "g.db")
    holdout.beats(np.roll(labels, 1))
    done = run_trueboard(["gate", "labels.csv", "labels.csv", "--path", "g.db"], dict(os.environ), tmp_path)
    assert done.stdout == "Passed: this model is the champion. Tests left: 99.\n", done.stderr
    assert holdout.is_champion(labels)
