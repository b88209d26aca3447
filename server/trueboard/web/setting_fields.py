"""From what was typed in the fields of setting_fields.html to the settings that the API takes."""

import csv
import io
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from trueboard.declaring import Declared
from trueboard.errors import Invalid
from trueboard.web.forms import Fields, as_utc


def read(settings: Iterable[Declared], fields: Fields, prefix: str = "") -> dict[str, Any]:
    """Those that were filled in."""
    return {
        each.name: _value(each, fields[prefix + each.name])
        for each in settings
        if prefix + each.name in fields
    }


def changes(settings: Iterable[Declared], fields: Fields) -> dict[str, Any]:
    """What was not touched is not written back: another tab may have changed it, and a form shows whole minutes."""
    touched = [each for each in settings if fields.get(each.name) != fields.get(f"shown_{each.name}")]
    return {each.name: "" if each.type is str else None for each in touched} | read(touched, fields)


def as_typed(value: Any) -> str:
    """The other way: a setting's value as its field shows it."""
    if isinstance(value, list):
        if value and isinstance(value[0], datetime):
            return "\n".join(map(as_typed, value))
        line = io.StringIO()
        csv.writer(line, lineterminator="").writerow(value)
        return line.getvalue()
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%dT%H:%M}"
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _value(setting: Declared, typed: str) -> Any:
    if setting.is_time:
        times = [as_utc(line.strip()) for line in typed.splitlines() if line.strip()]
        return times if setting.is_list else times[0]
    if not setting.is_list:
        return typed
    try:
        return next(csv.reader([typed], skipinitialspace=True))
    except csv.Error as error:
        raise Invalid(f"{setting.name}: must be one line of short names, separated by commas.") from error
