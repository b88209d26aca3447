"""`Holdout(items, grader=…)`, and the gain, history and versus that labels have too."""

import asyncio
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import PureWindowsPath

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from trueboard import Holdout, HoldoutError
from trueboard.holdout.on_disk import address_of

ITEMS = list(range(500))


class Bill:
    """A grader that counts what it is asked. A candidate passes the items below it."""

    def __init__(self):
        self.paid = Counter()

    def __call__(self, limit, item):
        self.paid[limit, item] += 1
        return item < limit


def below(limit, item):
    return item < limit


def code_of(call, *arguments, **settings):
    with pytest.raises(HoldoutError) as refusal:
        call(*arguments, **settings)
    return pickle.loads(pickle.dumps(refusal.value)).code


def test_only_what_an_answer_needs_is_graded_and_only_once():
    holdout = Holdout(ITEMS, grader=(bill := Bill()))
    live = holdout.live_items
    for limit in (100, 300, 400, 300):
        assert holdout.score(limit).score == pytest.approx(np.mean(np.array(live) < limit))
    assert holdout.grades(300) == [item < 300 for item in live]
    assert holdout.grades(7, at=[3, 3]) == [live[3] < 7] * 2
    assert {item for _, item in bill.paid} == set(live) and len(bill.paid) == 3 * 150 + 1
    checked = holdout.check(400)
    fresh = {item for _, item in bill.paid} - set(live)
    assert checked.gain == pytest.approx(np.mean([100 <= item < 400 for item in fresh]))
    final, rest = holdout.close(400), set(ITEMS) - fresh - set(live)
    assert final.gain == pytest.approx(np.mean([100 <= item < 400 for item in rest])) and final.gain_is_real
    assert "on 250 held-back items" in str(final) and str(final).endswith("which is real.")
    assert code_of(holdout.score, 5) == code_of(holdout.close, 300) == "closed"
    assert code_of(holdout.grades, 5, at=[0]) == "budget_spent"
    assert len(bill.paid) == 3 * 150 + 1 + 2 * 350 and set(bill.paid.values()) == {1}
    history = holdout.history()
    assert [each.candidate for each in history] == [100, 300, 400]
    assert (history[2].check, history[2].close) == (checked, final) and "<svg" in holdout._repr_svg_()


def test_a_refusal_is_free():
    holdout = Holdout(ITEMS, grader=(bill := Bill()), budget=2)
    holdout.score(1, name="a"), holdout.check(2)
    paid = len(bill.paid)
    assert code_of(holdout.score, 3) == "budget_spent"
    assert code_of(holdout.check, 1) == "checks_spent"
    assert code_of(holdout.score, 2, name="a") == "name_taken"
    assert code_of(holdout.score, object()) == "needs_name"
    assert code_of(holdout.grades, 1, at=[150]) == code_of(holdout.grades, 1, at=[-1]) == "not_live"
    assert len(bill.paid) == paid and len(holdout.history()) == 2


@pytest.mark.parametrize("concurrency", [1, 4])
@pytest.mark.parametrize("failure", [None, np.nan, np.inf, "1", -1, TimeoutError(), KeyboardInterrupt()])
def test_a_failed_grade_is_no_zero_and_loses_no_other(failure, concurrency):
    calls, lock = [], threading.Lock()

    def grader(_, item):
        with lock:
            calls.append(item)
            if len(calls) != 20:
                return 1
        if isinstance(failure, BaseException):
            raise failure
        return failure

    holdout = Holdout(ITEMS, grader=grader, concurrency=concurrency, grade_range=(0, 1))
    with pytest.raises(type(failure) if isinstance(failure, BaseException) else HoldoutError):
        holdout.score("a")
    assert holdout.history() == []
    assert holdout.score("a").score == 1 and len(calls) == 151


def test_an_async_grader_runs_so_many_at_once_on_one_loop_even_inside_another():
    running, most, loops = set(), [], set()

    async def grader(_, item):
        running.add(item), most.append(len(running)), loops.add(asyncio.get_running_loop())
        while len(most) < 5:
            await asyncio.sleep(0.001)
        await asyncio.sleep(0)
        running.remove(item)
        return 0.5

    async def notebook():
        holdout = Holdout(ITEMS[:100], grader=lambda *given: grader(*given), concurrency=5)
        return holdout.score("a").score, holdout.score("b").score

    assert asyncio.run(notebook()) == (0.5, 0.5) and max(most) == 5 and len(loops) == 1


def test_slow_grading_shows_progress(monkeypatch, capsys):
    clock = iter(range(0, 10_000, 10))
    monkeypatch.setattr("trueboard.holdout.calling.time", type("Time", (), {"monotonic": clock.__next__}))
    Holdout(ITEMS, grader=below).score(1)
    assert capsys.readouterr().err.endswith("Graded 150 of 150 items\n")


SEARCH = """
import itertools, os, sys, trueboard
path, calls, last = sys.argv[1], itertools.count(1), int(sys.argv[2])
def grader(limit, item):
    os.write(bill, f"{limit} {item}\\n".encode())
    if next(calls) == last:
        os.kill(os.getpid(), 9)
    return item < limit
bill = os.open(path + ".bill", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
holdout = trueboard.Holdout(range(60), grader=grader, path=path, concurrency=3)
print([holdout.score(limit) for limit in (10, 30, 50)], holdout.check(50), holdout.close(50))
"""


def test_a_search_that_is_killed_ends_the_same_and_pays_again_only_for_what_was_in_flight(tmp_path):
    def search(name, last):
        return subprocess.run([sys.executable, "-c", SEARCH, tmp_path / name, str(last)], capture_output=True)

    Holdout(range(60), grader=below, path=tmp_path / "killed")
    (tmp_path / "whole").write_bytes((tmp_path / "killed").read_bytes())
    for last in np.random.default_rng().integers(25, 45, size=2):
        assert search("killed", last).returncode == -signal.SIGKILL
    assert search("killed", 0).stdout == search("whole", 0).stdout != b""
    killed, whole = ((tmp_path / f"{name}.bill").read_text().splitlines() for name in ("killed", "whole"))
    assert set(killed) == set(whole) and len(whole) == len(set(whole)) and len(killed) <= len(whole) + 2 * 3


@dataclass
class Prompt:
    text: str


def test_candidates_are_told_apart_by_content():
    holdout = Holdout(ITEMS[:20], grader=lambda *_: 1)
    different = [
        None,
        1,
        1.0,
        True,
        "1",
        b"1",
        [1],
        (1,),
        {"a": 1, "b": 2},
        {"b": 2, "a": 1},  # such as a prompt's examples in another order
        Prompt("a"),
        Prompt("b"),
        np.ones(2),
    ]
    for each in [*different, {"a": 1, "b": 2}, Prompt("a"), np.ones(2)]:
        holdout.score(each)
    assert len(holdout.history()) == len(different) and holdout.close(1).gain == 0


class Program:
    def __init__(self, limit):
        self.limit = limit


@pytest.mark.parametrize("is_plain", [True, False])
def test_the_first_candidate_stays_as_it_was_when_a_search_changes_it_in_place(is_plain):
    candidate = {"limit": 0} if is_plain else Program(0)
    holdout = Holdout(ITEMS, grader=lambda each, item: item < (each if is_plain else vars(each))["limit"])
    holdout.score(candidate, name="first")
    (candidate if is_plain else vars(candidate))["limit"] = 500
    assert holdout.close(candidate, name="last").gain == 1


def test_a_first_candidate_that_cannot_be_kept_is_asked_for(tmp_path):
    def opened():
        return Holdout(ITEMS[:40], grader=lambda each, item: item < each.limit, path=tmp_path / "h.db")

    first, holdout = Program(0), opened()
    first.lock = threading.Lock()  # so that it cannot be copied
    holdout.score(first, name="first")
    assert code_of(holdout.score, first, name="changed") == "first_candidate_changed"
    holdout = opened()
    assert code_of(holdout.close, Program(40), name="best") == "needs_first_candidate"
    holdout.score(first, name="first")
    assert holdout.close(Program(40), name="best").gain == 1


def test_a_file_knows_its_items_and_its_first_candidate(tmp_path):
    holdout = Holdout(iter(ITEMS[:40]), grader=below, path=(path := tmp_path / "h.db"))
    holdout.score(0)
    assert pickle.loads(pickle.dumps(holdout)).close(40).gain == 1
    assert code_of(Holdout, ITEMS[1:41], grader=below, path=path) == "other_rows"
    assert code_of(Holdout, ITEMS[:40], grader=below, path=path, budget=3) == "other_settings"


@pytest.mark.parametrize(
    "settings",
    [{"metric": "f1"}, {"mechanism": "ladder"}, {"concurrency": 0}, {"grade_range": (1, 0)}, {"grader": 1}],
)
def test_bad_settings(settings):
    assert code_of(Holdout, ITEMS, **{"grader": below} | settings) == "invalid_settings"


def test_copies_of_an_item_stay_on_one_side():
    holdout = Holdout(
        pd.DataFrame({"n": ITEMS[:200] * 2 + [0]}), grader=lambda limit, item: item["n"] < limit
    )
    copies = Counter(item["n"] for item in holdout.live_items)
    assert len(copies) == 60 and min(copies.values()) == 2
    holdout.score(0)
    assert holdout.check(200).gain == 1 and holdout.close(200).gain_is_real


@pytest.mark.parametrize("top", [1, 5, -3])
def test_scores_are_in_the_graders_own_units(top):
    holdout = Holdout(ITEMS, grader=lambda limit, item: top - (item % 10 >= limit) * 0.5)
    holdout.score(3)
    answer = holdout.close(7)
    rest = np.flatnonzero(holdout._key.is_heldback) % 10
    assert answer.score == pytest.approx(top - np.mean(rest >= 7) * 0.5)
    assert answer.gain == pytest.approx(np.isin(rest, (3, 4, 5, 6)).mean() * 0.5) and answer.gain_is_real
    assert answer.interval is None and (top == 1 or answer.held_up is not True)


def test_a_long_tail_gets_no_interval_until_its_range_is_stated():
    def closed(**settings):
        holdout = Holdout(ITEMS, grader=lambda more, item: 100 * (item % 25 == 0) + more, **settings)
        holdout.score(0)
        return holdout.close(10)

    assert closed().gain_interval is None and not closed().gain_is_real and "grade_range" in str(closed())
    assert closed(grade_range=(0, 110)).gain_is_real


@pytest.mark.parametrize("metric", ["accuracy", "error", "rmse", "f1"])
def test_with_labels_a_gain_is_positive_when_it_is_better(metric, tmp_path):
    labels, luck = np.arange(1000) % 2, np.random.default_rng(0).random(1000)
    first, best = (labels ^ (luck < wrong) for wrong in (0.4, 0.1))
    Holdout(labels, metric=metric, path=tmp_path / "h.db").score(first, name="first")
    holdout = Holdout(labels, metric=metric, path=tmp_path / "h.db")
    found = holdout.versus(best, "first")
    assert [each.score for each in holdout.history()] == [
        found.score_b,
        found.score_a,
    ] and "if neither" in str(found)
    if metric == "accuracy":
        differ = round(found.difference * 300)
        assert found.p_value == pytest.approx(binomtest(differ, differ).pvalue)
    assert holdout.check(best).gain_is_real and holdout.close(best).gain_is_real


def test_versus_tells_no_more_than_the_mechanism():
    labels = np.arange(1000) % 2
    for kind in ("gaussian", "ladder", "rounds", "gate"):
        assert code_of(Holdout(labels, mechanism=kind).versus, labels, 1 - labels) == "not_offered"
    assert code_of(Holdout(labels).score, labels[1:]) == "invalid_predictions"


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_that_is_forked_during_a_call_can_ask(tmp_path):
    holdout, inside = Holdout([0, 1] * 50, path=tmp_path / "h.db"), threading.Event()

    def slow_call():
        with holdout._session():
            inside.set(), time.sleep(0.3)

    threading.Thread(target=slow_call).start()
    inside.wait()
    if not (child := os.fork()):
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL), signal.alarm(30)
            os._exit(int(holdout.score([0, 1] * 50).score))
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0


def test_a_windows_share_has_no_host_in_its_address():
    assert address_of(PureWindowsPath(r"\\host\share\a b.db")) == "file:////host/share/a%20b.db"
    assert address_of(PureWindowsPath(r"C:\h.db")) == "file:///C:/h.db"


def test_a_range_may_lie_below_zero():
    holdout = Holdout(ITEMS, grader=lambda limit, item: -9 + (item < limit), grade_range=(-9, -8))
    holdout.score(0)
    answer = holdout.close(500)
    assert (answer.score, answer.gain, answer.gain_is_real) == (-8, 1, True)
