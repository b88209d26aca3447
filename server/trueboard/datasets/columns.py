"""Questions about a host's table: what was read, and columns that look like more than features."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow.compute as pc

from trueboard.competition_settings import NewCompetition
from trueboard.core.arrays import Array
from trueboard.core.statistics.shortcuts import Labels
from trueboard.datasets.questions import Questions, Reply, drop, keep
from trueboard.datasets.shortcuts import Targets
from trueboard.datasets.times import likely_times
from trueboard.errors import Invalid
from trueboard.files.cells import Cells, is_unique, matches, quoted, ranks_of, without_zero_fraction
from trueboard.files.classes import Classes
from trueboard.files.headings import names_an_id
from trueboard.files.layout import NUMBER, heading_key
from trueboard.files.reading_notes import swallowed_rows
from trueboard.files.tables import Table

_LOOKED_AT = 1000
_MANY_CLASSES = 20
_FEWEST_GROUPS = 10  # fewer values are categories
_TOTAL = re.compile(
    r"(grand |sub ?)?(totals?|sum|summe|gesamt|totaal|average|mean)( ?\(.*\))?:?", re.IGNORECASE
)
_COUNTER_NAME = re.compile(
    r"index|level_0|row|key|no\.?|nr\.?|idx|uu?id|#|(row|serial|sr|s)[._]*(no|num|number)\.?"
)
_WEIGHT_NAME = re.compile(r"(sample|row|case|instance|event|survey)_?(weights?|wgt|wt)")
_MAYBE_WEIGHT_NAME = re.compile(r"weights?|wgt|wt|w")  # as a feature, it may be a person's
_GROUP_NAME = re.compile(
    r"(group|patient|subject|participant|person|user|customer|speaker|author|writer|student|household|family"
    r"|doc|document|article|session|visit|query|video|recording|study|case|cluster)_?(no|nr|num|number|name|key|#)?"
)
_UNIT = re.compile(r"[-–—/%]+|\(.*\)|\[[^,]*\]")
_CODE = re.compile(r"[^\W\d_]+[-_ ]?\d{2,}|[\da-f-]{16,}")
_USUAL_POSITIVES = {
    *(("no", "yes"), ("n", "y"), ("false", "true"), ("f", "t"), ("negative", "positive"), ("neg", "pos")),
    *(("-", "+"), ("absent", "present"), ("nein", "ja"), ("non", "oui"), ("no", "si"), ("no", "sí")),
}


def without_totals(table: Table, questions: Questions) -> Table:
    """A spreadsheet's last rows may sum up the others."""
    footer = []
    for row in range(len(table) - 1, max(len(table) - 4, 1), -1):
        words = ((cells, cells[row].as_py()) for cells in table.columns)
        found = [
            word
            for cells, word in words
            if _TOTAL.fullmatch(word) and pc.sum(pc.equal(cells, word)).as_py() == 1
        ]
        if not found:
            break
        if questions.is_dropped(word := found[0]):
            footer.append(row)
        elif not questions.is_kept(word):
            finding = f"Row {row + 1:,} says {word!r}, and seems to sum up the other rows."
            questions.ask("totals_row", word, finding, drop(word), keep(word, "Count it as a row"))
            footer.append(row)  # so that its empty cells do not hide the other questions
    return table.take(np.delete(np.arange(len(table)), footer)) if footer else table


def is_named_as_ids(name: str) -> bool:
    return names_an_id(name) or bool(_COUNTER_NAME.fullmatch(heading_key(name)))


def is_counter(cells: Cells) -> bool:
    """Whole numbers, each once, that count up with a few gaps or in any order with hardly any."""
    if not all(matches(part, r"^\d{1,15}$").all() for part in (cells[:20], cells)) or not is_unique(cells):
        return False
    numbers = np.asarray(cells.cast("int64"))
    is_in_order = abs(np.sign(np.diff(numbers)).sum()) == len(numbers) - 1
    return bool(np.ptp(numbers) < len(numbers) * (2 if is_in_order else 1.1))


def ask_about_reading(
    table: Table, target: int, classes: list[str] | None, settings: NewCompetition, questions: Questions
) -> None:
    if swallowed := swallowed_rows(table, target, classes):
        column, finding = swallowed
        questions.ask("stray_quotes", column, finding, keep(column, "The cell is meant so"))
    if not classes or settings.classes:
        return
    name = table.names[target]
    first = table.columns[target][0].as_py()
    if _UNIT.fullmatch(first) and table.columns[target].index(first, 1).as_py() < 0:
        finding = f"Only the first row has the label {quoted([first])}. If that row holds units, take it out."
        questions.ask("units_row", name, finding, keep(name, "It is a class"))
    as_they_are = keep(name, "They are separate classes")
    are_numbers = all(NUMBER.fullmatch(each) for each in classes)
    are_codes = classes in ([str(first + at) for at in range(len(classes))] for first in (0, 1))
    if len(classes) > _MANY_CLASSES and (len(classes) > len(table) / 2 or (are_numbers and not are_codes)):
        metric, kind = ("rmse", "numbers") if are_numbers else ("exact_match", "text")
        questions.ask(
            "many_classes",
            name,
            f"The labels are read as {len(classes):,} classes ({quoted(classes, 3)}), whose list is public.",
            Reply(setting="metric", value=metric, meaning=f"Score them as {kind}"),
            as_they_are,
        )
    elif alike := _spelled_alike(classes):
        finding = f"The classes {quoted(alike, 8)} differ only in case or the like. If they are one, write them alike."
        questions.ask("classes_alike", name, finding, as_they_are)


def _spelled_alike(names: Iterable[str]) -> list[str]:
    spellings = defaultdict(list)
    for name in names:
        spellings[heading_key(unicodedata.normalize("NFKC", name)).rstrip(".")].append(name)
    return [name for each in spellings.values() if len(each) > 1 for name in each]


def ask_about_group_spellings(table: Table, group: int | None, questions: Questions) -> None:
    """`P7` and `p7`, or `007` and `7`, may be one patient or two. Only the host knows."""
    if group is None:
        return
    names = pc.unique(without_zero_fraction(table.columns[group]))
    plain = pc.replace_substring_regex(pc.utf8_lower(names), r"^0+(\d+)$", r"\1")
    counts = pc.value_counts(plain)
    if len(repeated := counts.field("values").filter(pc.greater(counts.field("counts"), 1))):
        alike, name = names.filter(pc.equal(plain, repeated[0]))[:2].to_pylist(), table.names[group]
        finding = f"The groups {quoted(alike)} differ only in case or leading zeros. If they are one, write them alike."
        questions.ask("groups_alike", name, finding, keep(name, "They are separate groups"))


def ask_about_weights(table: Table, among: Iterable[int], are_features: bool, questions: Questions) -> None:
    for at in among:
        name, key = table.names[at], heading_key(table.names[at])
        is_named = _WEIGHT_NAME.fullmatch(key) or (not are_features and _MAYBE_WEIGHT_NAME.fullmatch(key))
        if is_named and matches(table.columns[at][:_LOOKED_AT], r"^[\d.,]+([eE][+-]?\d+)?$").all():
            questions.ask(
                "looks_like_weights",
                name,
                f"The column {name!r} looks like weights.",
                Reply(setting="weight_column", value=name, meaning="Weigh the rows by it"),
                keep(name, "Count every row the same"),
                drop(name),
            )


def ask_about_relations(table: Table, among: Sequence[int], targets: Targets, questions: Questions) -> None:
    labels = targets.labels()
    _ask_about_groups(table, among, labels, questions)
    _ask_about_time(table, among, labels, questions)


def _ask_about_groups(
    table: Table, among: Iterable[int], labels: Sequence[Labels], questions: Questions
) -> None:
    """The statistic cannot tell a patient from a country, so it takes an id's name or form too."""
    for at in among:
        name, cells = table.names[at], table.columns[at]
        is_named = names_an_id(name) or _GROUP_NAME.fullmatch(heading_key(name))
        if not (is_named or all(_CODE.fullmatch(each.as_py()) for each in cells[:_LOOKED_AT])):
            continue
        if is_unique(cells):  # far quicker to find than the ranks
            continue
        keys = ranks_of(cells)
        if keys.max() >= _FEWEST_GROUPS * (1 if is_named else 3) and any(
            each.within_ties(keys).predicts for each in labels
        ):
            questions.ask(
                "looks_like_groups",
                name,
                f"Rows that share their {name[:60]!r} have like labels. If the rows are split at random, a model "
                "scores well by recognising the group, and will do worse on new ones.",
                Reply(setting="group_column", value=name, meaning="Keep each group on one side"),
                keep(name, "Split them as single rows"),
            )


def _ask_about_time(
    table: Table, among: Sequence[int], labels: Sequence[Labels], questions: Questions
) -> None:
    for columns, times in likely_times(table, among):
        if any(each.sorted_by(times).predicts for each in labels):
            names = [table.names[at] for at in columns]
            subject = ",".join(names)
            return questions.ask(
                "looks_like_time",
                subject,
                f"Rows that are close in time ({quoted(names, 8)}) have like labels. If the rows are split at random, "
                "a model can fill in the gaps, which is far easier than a forecast.",
                Reply(setting="time_column", value=subject, meaning="Publish the past and hide the future"),
                keep(names[0], "Split them at random"),
            )
    return None


def positive_class(
    given: str | None, classes: list[str], labels: Array, target: str, questions: Questions
) -> str:
    """Of two classes. A wrong guess would turn the score around."""
    if given:
        if (index := Classes(classes).index(given)) is None:
            raise Invalid(
                f"positive_class must be one of {quoted(classes)}.", reason="unknown_positive_class"
            )
        return classes[index]
    if all(map(NUMBER.fullmatch, classes)):
        return classes[1]
    for negative, positive in (classes, classes[::-1]):
        words = heading_key(negative), heading_key(positive)
        if words in _USUAL_POSITIVES or re.fullmatch(rf"no[nt]?[-_]?{re.escape(words[1])}", words[0]):
            return positive
    counts = np.bincount(labels.ravel(), minlength=2)
    if 3 * counts.min() < counts.sum():
        return classes[int(counts.argmin())]
    questions.ask(
        "positive_class",
        target,
        "The metric needs to know which class is the one to find.",
        *(Reply(setting="positive_class", value=name, meaning=f"It is {name!r}") for name in classes),
    )
    return classes[1]
