"""Between a notebook's objects and the server's tables. pandas is needed only by those who use it."""

import csv
import io
from collections.abc import Mapping
from typing import Any

from trueboard_client.errors import TrueboardError
from trueboard_client.models import Competition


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
        text = [id_column] if all(map(_is_integer, classes)) else [id_column, competition.target]
        compression = {"gz": "gzip", "zip": "zip"}.get(name.rpartition(".")[2])
        frame = pandas.read_csv(
            io.BytesIO(content), converters=dict.fromkeys(text, str), compression=compression
        )
        if id_column in frame and all(map(_is_integer, frame[id_column])):
            frame[id_column] = frame[id_column].map(int)
    return frame.set_index(id_column) if id_column in frame else frame


def predict(model: Any, features: Any, competition: Competition) -> Any:
    """Run a fitted model on the test features, in the way that the competition's metric needs."""
    import pandas

    if hasattr(model, "feature_names_in_"):
        if missing := [name for name in model.feature_names_in_ if name not in features]:
            raise TrueboardError(
                f"The model was fitted on columns that the test features lack: {missing[:5]}"
            )
        features = features[list(model.feature_names_in_)]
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


def to_csv(predictions: Any, competition: Competition) -> bytes:
    """A mapping, a Series or a data frame. The ids are the keys, the id column, or else the index."""
    id_column = competition.id_column
    if isinstance(predictions, Mapping):
        return _mapping_to_csv(predictions, competition)
    if predictions.ndim == 1:
        named_for_class = competition.takes != "class" and str(predictions.name) in (
            competition.classes or []
        )
        predictions = predictions.to_frame(predictions.name if named_for_class else competition.target)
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
        writer.writerows([predictions.keys(), *zip(*predictions.values(), strict=True)])  # whole columns
    elif for_each_class:
        classes = competition.classes or []
        columns = list(first) if isinstance(first, Mapping) else classes
        writer.writerow([competition.id_column, *_headings(columns, competition)])
        for key, row in predictions.items():
            writer.writerow([key, *(map(row.get, columns) if isinstance(row, Mapping) else row)])
    else:
        writer.writerow([competition.id_column, competition.target])
        writer.writerows(predictions.items())
    return text.getvalue().encode()


def _is_integer(text: str) -> bool:
    return text.isascii() and text.removeprefix("-").isdigit() and str(int(text)) == text
