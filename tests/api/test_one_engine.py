"""The server and the lab drive the same board."""

import numpy as np
import pytest

from tests import storage_view
from tests.servers import InProcessServer
from trueboard.core.mechanisms.registry import spec_from
from trueboard_lab.board import LabBoard, seeded_sampler

MECHANISMS = [
    {"kind": "exact"},
    {"kind": "split"},
    {"kind": "gaussian"},
    {"kind": "ladder"},
    {"kind": "ladder", "step": 0.01, "scope": "global"},
    {"kind": "rounds", "rounds": 3},
    {"kind": "checked", "rounds": 3},
]


@pytest.mark.parametrize("mechanism", MECHANISMS, ids=lambda each: "-".join(map(str, each.values())))
def test_with_the_same_sampler_they_agree_answer_for_answer(database_url, tmp_path, mechanism):
    rng = np.random.default_rng(0)
    with InProcessServer(tmp_path, database_url, sampler=seeded_sampler(np.random.default_rng(1))) as server:
        slug = server.create(
            mechanism=mechanism, max_submissions=30, synthetic={"test_size": 900, "heldback_size": 300}
        )
        key, teams = storage_view.holdout(server, slug), [server.team(slug, str(each)) for each in range(3)]
        lab = LabBoard(spec_from(mechanism), key, 30, np.random.default_rng(1))
        models = [key.labels ^ (rng.random(1200) < error) for error in np.linspace(0.45, 0.2, 20)]
        models[4][key.test_rows[:540]] = key.labels[key.test_rows[:540]]  # one that checked will mark
        for turn in range(1, 31):
            team, chosen = turn % 3, models[turn - 1 if turn <= 20 else rng.integers(20)]
            receipt = teams[team].submit(slug, np.packbits(chosen).tobytes())
            reply = lab.enter(key.evaluate(chosen), team)
            assert (receipt.id, receipt.score, receipt.improved) == (
                reply.id,
                reply.score,
                reply.improved,
            )
            assert receipt.remaining == lab.rules.remaining
            if turn % 9 == 0 and lab.releases_left:
                server.admin.release(slug)
                lab.release()
            shown = {
                int(each.team): (each.score, each.interval, each.checked_score, each.held_up is False)
                for each in server.admin.leaderboard(slug)
            }
            assert shown == {
                team: (
                    line.shown_score,
                    None if line.shown_low is None else (line.shown_low, line.shown_high),
                    line.checked_score,
                    line.held_up is False,
                )
                for team, line in lab.lines.items()
                if line.shown_id is not None
            }
