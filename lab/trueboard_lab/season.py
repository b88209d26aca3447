"""An honest competition, played from time 0 to time 1, and how well its board ranks the teams."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
from scipy.stats import kendalltau

from trueboard_lab.board import LabBoard
from trueboard_lab.field import TOP, Entry
from trueboard_lab.report import Row

MOMENTS: list[float] = ((np.arange(40) + 0.5) / 40).tolist()


class Season:
    """Releases are evenly spaced, with the last at the close. Checks are evenly spaced before it."""

    def __init__(self, board: LabBoard, entries: list[Entry]) -> None:
        self.board = board
        self.latest: dict[int, Entry] = {}
        self._entries = entries
        self._by_id: dict[int, Entry] = {}

    def play(self, stops: Iterable[float] = ()) -> Iterator[float]:
        """Pauses at each of the stops, and at the end."""
        board, waiting, stops = self.board, self._entries[::-1], {*stops, 1.0}
        releases, time, count = set[float](), 0.0, board.releases_left
        for index in range(count):
            time = board.built.next_release(time, 1.0, index) or (index + 1) / count
            releases.add(round(time, 12))  # so that one which falls on a stop is not just after it
        for moment in sorted(releases | stops):
            while waiting and waiting[-1].time <= moment:
                entry = waiting.pop()
                self.latest[entry.team] = self._by_id[board.enter(entry.evaluation, entry.team).id] = entry
            if moment in releases and self.latest:
                board.release()
            if moment in stops:
                yield moment

    @property
    def on_show(self) -> dict[int, Entry]:
        """Each team's entry on the board."""
        lines = self.board.lines.items()
        return {team: self._by_id[line.shown_id] for team, line in lines if line.shown_id is not None}

    @property
    def marked(self) -> set[int]:
        """The teams that a check has marked, or that the close would mark now."""
        entries = self.on_show.items()
        at_close = {team for team, entry in entries if self.board.is_marked_at_close(team, entry.evaluation)}
        return self.board.marked | at_close


def ranking(board: LabBoard, entries: list[Entry]) -> Row:
    """Kendall's τ between the board and the true errors of the teams' latest models."""
    season, taus = Season(board, entries), []
    for _ in season.play(MOMENTS):
        truth = {team: entry.true_error for team, entry in season.latest.items()}
        top = {team: truth[team] for team in sorted(truth, key=truth.__getitem__)[:TOP]}
        standings = board.standings
        taus.append((_tau(standings, truth), _tau(standings, top)))
    *during, end = taus
    quarter = len(during) // 4
    (mid_all, mid_top), (time_all, time_top) = np.mean(during[quarter:-quarter], 0), np.mean(during, 0)
    heldback = {team: season.latest[team].evaluation.heldback_loss for team in top}
    return {
        "tau_all": end[0],
        "tau_top": end[1],
        "tau_top_heldback": _tau(standings, heldback),
        "mid_tau_all": mid_all,
        "mid_tau_top": mid_top,
        "time_tau_all": time_all,
        "time_tau_top": time_top,
    }


def _tau(standings: Mapping[int, float], truth: Mapping[int, float]) -> float:
    """Teams with no score tie for last place, and a board that orders nobody gets 0."""
    shown = [standings.get(team, 2.0) for team in truth]
    if len(set(shown)) < 2 or len(set(truth.values())) < 2:
        return 0.0
    return float(
        kendalltau(shown, list(truth.values()), method="asymptotic" if len(shown) > 2 else "auto").statistic
    )
