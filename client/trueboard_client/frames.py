"""Between a notebook's objects and the server's tables. pandas is needed only by those who use it."""

import csv
import io
import json
from collections.abc import Callable, Mapping
from typing import Any

from trueboard_client.errors import ModelError, TrueboardError
from trueboard_client.models import Competition

_LISTS = ("labels", "ranking")


def read_frame(content: bytes, name: str, competition: Competition) -> Any:
    """A data file as a data frame, indexed by id. An id `007` and a class `NA` stay as they are."""
    try:
        import pandas
    except ImportError as error:
        raise TrueboardError("Reading a table needs pandas: pip install pandas") from error
    id_column, classes = competition.id_column, competition.classes or []
    if name.endswith(".parquet"):
        frame = pandas.read_parquet(io.BytesIO(content))
    else:
        is_text = competition.takes in (*_LISTS, "text") or not all(map(_is_integer, classes))
        text = [id_column, *(competition.targets or [competition.target])] if is_text else [id_column]
        compression = {"gz": "gzip", "zip": "zip"}.get(name.rpartition(".")[2])
        frame = pandas.read_csv(
            io.BytesIO(content), converters=dict.fromkeys(text, str), compression=compression
        )
        if id_column in frame and all(map(_is_integer, frame[id_column])):
            frame[id_column] = frame[id_column].map(int)
    return frame.set_index(id_column) if id_column in frame else frame


def predict(model: Any, features: Any, competition: Competition, load_train: Callable[[], Any]) -> Any:
    """Run a fitted model on the test features, in the way that the competition's metric needs."""
    table = _predict(model, features, competition)
    if not competition.targets or set(table.columns) == set(competition.targets):
        return table
    train = load_train()
    if train is None or not {*competition.targets, *getattr(model, "feature_names_in_", features)} <= set(
        train
    ):
        raise ModelError(
            "model_targets",
            "A model does not keep its targets' names, and there is no train.csv to tell their order from. "
            f"Submit a data frame of its predictions, with the columns {competition.targets[:5]}.",
        )
    train = train.dropna(subset=competition.targets)[:2000]
    fitted = _predict(model, train[[name for name in features if name in train]], competition)
    return table.set_axis(_target_order(fitted, train, competition), axis="columns")[competition.targets]


def _target_order(fitted: Any, train: Any, competition: Competition) -> list[str]:
    """Which target each output is: they are in the competition's order, unless another clearly fits better."""
    import numpy
    from scipy.optimize import linear_sum_assignment

    outputs, labels = fitted.to_numpy(), train[competition.targets].to_numpy()
    if competition.takes != "number":
        outputs = _as_class_names(outputs) if competition.takes == "class" else outputs
        labels = _as_class_names(labels)
    if competition.takes in ("probabilities", "scores"):
        labels = labels == competition.positive_class

    def losses(predicted: Any, true: Any) -> Any:
        return (
            (predicted != true) * 1.0
            if competition.takes == "class"
            else (predicted - true.astype(float)) ** 2
        )

    _, best = linear_sum_assignment([losses(each[:, None], labels).sum(axis=0) for each in outputs.T])
    gains = (losses(outputs, labels) - losses(outputs, labels[:, best])).sum(axis=1)
    is_clear = gains.mean() > 3 * gains.std() / numpy.sqrt(len(gains))
    return [competition.targets[at] for at in best] if is_clear else competition.targets


def _as_class_names(values: Any) -> Any:
    return (values.astype(int) if values.dtype.kind == "f" else values).astype(str)


def _predict(model: Any, features: Any, competition: Competition) -> Any:
    import pandas

    if hasattr(model, "feature_names_in_"):
        if missing := [name for name in model.feature_names_in_ if name not in features]:
            raise TrueboardError(
                f"The model was fitted on columns that the test features lack: {missing[:5]}"
            )
        features = features[list(model.feature_names_in_)]
    if competition.targets or competition.takes in (*_LISTS, "text"):
        return _predict_several(model, features, competition)
    if competition.takes in ("class", "number"):
        values = model.predict(features)
    elif hasattr(model, "predict_proba"):
        values = model.predict_proba(features)
    elif competition.takes == "scores" and hasattr(model, "decision_function"):
        values = model.decision_function(features)
    else:
        values = model.predict(features)
    table = pandas.DataFrame(values).set_axis(features.index)
    classes = list(getattr(model, "classes_", competition.classes or []))
    if table.shape[1] == 1 and competition.takes == "scores" and hasattr(model, "decision_function"):
        table.insert(0, "first", -table.iloc[:, 0])  # it is about the model's last class, and turns at zero
    if competition.takes in ("class", "number") or table.shape[1] == 1:
        return table.set_axis([competition.target], axis="columns")
    if len(classes) != table.shape[1]:
        raise TrueboardError(f"The model gave {table.shape[1]} columns for {len(classes)} classes.")
    return table.set_axis(_headings(classes, competition), axis="columns")


def _predict_several(model: Any, features: Any, competition: Competition) -> Any:
    """Several targets, a set of labels, a ranked list or text."""
    import numpy
    import pandas

    if competition.takes == "ranking" and hasattr(model, "predict_proba"):
        best_first = numpy.argsort(-numpy.asarray(model.predict_proba(features)), kind="stable")
        values = numpy.asarray(model.classes_)[best_first[:, : competition.top_k]]
    elif competition.takes in ("probabilities", "scores") and hasattr(model, "predict_proba"):
        positive = (competition.classes or []).index(competition.positive_class or "")
        values = model.predict_proba(features)
        if isinstance(values, list):  # a table for each target
            values = numpy.column_stack([each[:, positive] for each in values])
        elif not positive:
            values = 1 - values
    elif competition.takes == "scores" and hasattr(model, "decision_function"):
        is_last = competition.positive_class == (competition.classes or [])[-1]
        values = numpy.asarray(model.decision_function(features)) * (1 if is_last else -1)
    else:
        values = model.predict(features)
    values = values.toarray() if hasattr(values, "toarray") else values
    if competition.takes in _LISTS and not hasattr(values, "to_csv"):
        return pandas.Series(list(values), features.index)
    table = pandas.DataFrame(values).set_axis(features.index)
    if not competition.targets or set(table.columns) == set(competition.targets):
        return table.set_axis([competition.target], axis="columns") if table.shape[1] == 1 else table
    if table.shape[1] != len(competition.targets):
        raise TrueboardError(
            f"The model gave {table.shape[1]} columns for {len(competition.targets)} targets."
        )
    return table.set_axis(range(table.shape[1]), axis="columns")


def _as_list(cell: Any) -> Any:
    """As JSON, since NumPy would leave out the middle of a long array."""
    if isinstance(cell, str) or not hasattr(cell, "__iter__"):
        return cell
    items = [each.item() if hasattr(each, "item") else each for each in cell]
    return json.dumps(items, ensure_ascii=False)


def to_csv(predictions: Any, competition: Competition) -> bytes:
    """A mapping, a Series or a data frame. The ids are the keys, the id column, or else the index."""
    id_column = competition.id_column
    if isinstance(predictions, Mapping):
        return _mapping_to_csv(predictions, competition)
    if predictions.ndim == 1:
        named_for_class = competition.takes in ("probabilities", "scores") and str(predictions.name) in (
            competition.classes or []
        )
        predictions = predictions.to_frame(predictions.name if named_for_class else competition.target)
    if competition.takes in _LISTS:
        predictions = predictions.apply(lambda column: column.map(_as_list))
    has_ids = {id_column.casefold(), "id"} & {str(name).strip().casefold() for name in predictions.columns}
    label = id_column if has_own_index(predictions) else ""
    text: str = predictions.to_csv(index=not has_ids, index_label=label)
    return text.encode()


def has_own_index(table: Any) -> bool:
    """The numbers that pandas gives rows are no ids, even where the pool's ids are those numbers."""
    return table.index.name is not None or table.index.tolist() != list(range(len(table)))


def _headings(classes: list[Any], competition: Competition) -> list[Any]:
    taken = {"id", "prediction", competition.id_column.casefold(), competition.target.casefold()}
    return (
        [f"prob_{name}" for name in classes]
        if taken & {str(name).casefold() for name in classes}
        else classes
    )


def _mapping_to_csv(predictions: Mapping[Any, Any], competition: Competition) -> bytes:
    first: Any = next(iter(predictions.values()), None)
    for_each_class = hasattr(first, "__len__") and not isinstance(first, str)
    text = io.StringIO()
    writer = csv.writer(text)
    if for_each_class and competition.id_column in predictions and len(first) >= competition.pool_size:
        whole_columns = (map(_as_list, column) for column in predictions.values())
        writer.writerows([predictions.keys(), *zip(*whole_columns, strict=True)])
    elif competition.takes in _LISTS and not isinstance(first, Mapping):
        writer.writerow([competition.id_column, competition.target])
        writer.writerows((key, _as_list(cell)) for key, cell in predictions.items())
    elif for_each_class:
        classes = competition.targets or competition.classes or []
        columns = list(first) if isinstance(first, Mapping) else classes
        writer.writerow(
            [competition.id_column, *(columns if competition.targets else _headings(columns, competition))]
        )
        for key, row in predictions.items():
            writer.writerow([key, *(map(row.get, columns) if isinstance(row, Mapping) else row)])
    else:
        writer.writerow([competition.id_column, competition.target])
        writer.writerows(predictions.items())
    return text.getvalue().encode()


def _is_integer(text: str) -> bool:
    return text.isascii() and text.removeprefix("-").isdigit() and str(int(text)) == text
