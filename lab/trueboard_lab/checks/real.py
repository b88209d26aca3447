"""False marks among real scikit-learn models, for teams that ignore their live scores and teams that tune on them."""

from importlib.util import find_spec
from itertools import product
from pathlib import Path

import numpy as np

from trueboard.core.answer_key import AnswerKey, Evaluation, Packed
from trueboard.core.mechanisms import CheckedSpec
from trueboard.core.metrics import Metric
from trueboard_attacker.board import Array
from trueboard_lab.board import LabBoard
from trueboard_lab.checks import Sizes
from trueboard_lab.checks.honest import false_marks
from trueboard_lab.report import Row, progress

_RATES, _LEAVES, _LEAST_IN_A_LEAF = (0.05, 0.1, 0.2), (4, 8, 16, 32), (5, 40)
_TREES = range(10, 101, 10)
_THRESHOLDS = np.linspace(0.4, 0.6, 9)
_GRID = len(_RATES), len(_LEAVES), len(_LEAST_IN_A_LEAF), len(_TREES), len(_THRESHOLDS)
_LEAST_TO_TRAIN_ON = 200
_TUNERS, _TUNING_STEPS = 10, 50


def compete(
    rng: np.random.Generator, sizes: Sizes, competitions: int, data: Path, target: str
) -> dict[str, list[Row]]:
    if not (find_spec("sklearn") and find_spec("pandas")):
        raise ValueError("--data needs two more packages: pip install scikit-learn pandas")
    features, labels = _read(data, target)
    pool_size = sizes.test + sizes.heldback
    if len(labels) < pool_size + _LEAST_TO_TRAIN_ON:
        raise ValueError(
            f"{data} has {len(labels):,} rows, and these sizes need {pool_size + _LEAST_TO_TRAIN_ON:,}. "
            "Lower --test-size and --heldback-size."
        )
    pool, train = np.split(rng.permutation(len(labels)), [pool_size])
    task = features[train], labels[train], features[pool]
    grid, others = _boosted(*task), _other_models(*task, rng)
    models = np.concatenate(
        [others, rng.choice(grid.reshape(-1, grid.shape[-1]), len(others), replace=False)]
    )
    each = min(sizes.submissions // sizes.teams, len(models))
    plain, tuned = [], []
    for _ in progress(range(competitions), "Competing"):
        key = AnswerKey(Metric(), labels[pool], rng.permutation(pool_size)[: sizes.test])
        plain.append(_enter_blindly(key, models, sizes.teams, each, rng))
        tuned.append(_tune(key, grid, rng))
    rows = [
        false_marks(f"{len(models)} real models", sizes.teams, each, plain),
        false_marks("real models, tuned on live scores", _TUNERS, _TUNING_STEPS, tuned),
    ]
    return {"false_marks": rows}


def _read(data: Path, target: str) -> tuple[Array, Array]:
    import pandas

    table = pandas.read_csv(data, skipinitialspace=True)
    if target not in table or table[target].nunique(dropna=False) != 2:
        raise ValueError(f"--target must name a column of {data} with two classes, and {target!r} does not.")
    labels = pandas.factorize(table.pop(target), use_na_sentinel=False)[0].astype(np.uint16)
    table = table.loc[:, ~table.columns.str.startswith("Unnamed")]  # a saved index
    features = pandas.get_dummies(table).fillna(0).to_numpy(np.float32)
    return (features - features.mean(axis=0)) / np.maximum(features.std(axis=0), 1e-9), labels


def _boosted(features: Array, labels: Array, pool: Array) -> Array:
    """Packed predictions for every point of the grid. One fit gives every number of trees and threshold."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    found = []
    for rate, leaves, least in progress(product(_RATES, _LEAVES, _LEAST_IN_A_LEAF), "Boosting"):
        model = HistGradientBoostingClassifier(
            learning_rate=rate,
            max_leaf_nodes=leaves,
            min_samples_leaf=least,
            max_iter=_TREES[-1],
            early_stopping=False,
            random_state=0,
        )
        stages = enumerate(model.fit(features, labels).staged_predict_proba(pool), 1)
        found += [
            np.packbits(chances[:, 1] > _THRESHOLDS[:, None], axis=1)
            for at, chances in stages
            if at in _TREES
        ]
    return np.reshape(found, (*_GRID, -1))


def _other_models(features: Array, labels: Array, pool: Array, rng: np.random.Generator) -> Array:
    """Each is trained on its own third of the training rows."""
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.tree import DecisionTreeClassifier

    models = [
        *(LogisticRegression(C=strength, max_iter=1000) for strength in np.geomspace(1e-3, 1, 30)),
        *(DecisionTreeClassifier(max_depth=2 + at % 15, random_state=at) for at in range(45)),
        *(RandomForestClassifier(20, min_samples_leaf=1 + at % 5, random_state=at) for at in range(25)),
    ]
    found = []
    for model in progress(models, "Training"):
        rows = rng.permutation(len(labels))[: len(labels) // 3]
        found.append(np.packbits(model.fit(features[rows], labels[rows]).predict(pool)))
    return np.array(found)


def _enter_blindly(key: AnswerKey, models: Array, teams: int, each: int, rng: np.random.Generator) -> int:
    """Each team submits models picked at random. Gives the number of teams marked."""
    evaluations = [key.evaluate(Packed(bits)) for bits in models]
    board, sent = LabBoard(CheckedSpec(), key, teams * each, rng), {}
    picks = [rng.choice(len(models), each, replace=False) for _ in range(teams)]
    for step in range(each):
        for team, own in enumerate(picks):
            sent[board.enter(evaluations[own[step]], team).id] = evaluations[own[step]]
        _check_if_due(board, (step + 1) / each)
    return _count_marks(board, sent)


def _tune(key: AnswerKey, grid: Array, rng: np.random.Generator) -> int:
    """Each team changes one setting of its best model at a time, and the live score says which is best."""
    board, sent, points = LabBoard(CheckedSpec(), key, _TUNERS * _TUNING_STEPS, rng), {}, dict[int, Array]()
    for step in range(_TUNING_STEPS):
        for team in range(_TUNERS):
            best = board.store.line(team).best_id
            point = rng.integers(_GRID) if best is None else points[best].copy()
            axis = rng.integers(len(_GRID))
            point[axis] = (point[axis] + rng.integers(1, _GRID[axis])) % _GRID[axis]
            evaluation = key.evaluate(Packed(grid[tuple(point)]))
            submission = board.enter(evaluation, team).id
            sent[submission], points[submission] = evaluation, point
        _check_if_due(board, (step + 1) / _TUNING_STEPS)
    return _count_marks(board, sent)


def _check_if_due(board: LabBoard, moment: float) -> None:
    checks = len(board.built.folds)
    while board.releases_left and moment >= (checks - board.releases_left + 1) / (checks + 1):
        board.release()


def _count_marks(board: LabBoard, sent: dict[int, Evaluation]) -> int:
    entries = {team: sent[line.shown_id] for team, line in board.lines.items() if line.shown_id is not None}
    return len(
        board.marked | {team for team, entry in entries.items() if board.is_marked_at_close(team, entry)}
    )
