"""From a host's settings and files to a checked competition, with its split drawn and nothing stored yet."""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from trueboard.competition_settings import NewCompetition, Synthetic
from trueboard.competitions.choosing import choose
from trueboard.competitions.pools import Pool, make_pool
from trueboard.competitions.rules import Rules
from trueboard.competitions.schemas import DataFile
from trueboard.competitions.scoring import Scoring
from trueboard.competitions.withholding import WITHHELD, Withheld, withhold
from trueboard.core.errors import ParameterError
from trueboard.core.metrics import definition_of
from trueboard.core.metrics.own import DECLARED
from trueboard.core.noise import random_bits, random_order
from trueboard.errors import Invalid
from trueboard.files.cells import quoted
from trueboard.files.classes import Classes
from trueboard.files.ids import Ids
from trueboard.files.labelled import Divider, at_random, read_labelled_table
from trueboard.files.solution import Solution, SolutionOptions, read_solution
from trueboard.sizes import LARGEST_BODY, MOST_DATA_FILES, MOST_ROWS, in_words

Upload = tuple[str, IO[bytes]]
"""A data file's name and content."""

_FILE_NAME = re.compile(r"\w[\w .,()+=@-]{0,199}")
_IN_WORDS = {"number": "numbers", "text": "text", "ranking": "ranked lists", "labels": "sets of labels"}


@dataclass(frozen=True)
class Draft:
    settings: NewCompetition
    rules: Rules
    pool: Pool
    solution: Solution
    files: Sequence[Upload]  # `rules.files` are those to publish
    advice: str | None
    withheld: Withheld | None


def draft(
    settings: NewCompetition,
    solution_file: bytes | None,
    data: Sequence[Upload] = (),
    divide: Divider = at_random,
) -> Draft:
    try:
        return _draft(settings, solution_file, data, divide)
    except ParameterError as error:
        raise Invalid(str(error)) from error


def _draft(
    settings: NewCompetition, solution_file: bytes | None, data: Sequence[Upload], divide: Divider
) -> Draft:
    if settings.invite_code and settings.registration not in (None, "invite"):
        raise Invalid("An invite_code goes only with registration by invite.")
    if settings.private and settings.way_in == "open":
        raise Invalid(
            "A private competition needs a roster or an invite code, so registration cannot be open."
        )
    if settings.redivide and settings.train_fraction is None:
        raise Invalid("redivide goes only with train_fraction.")
    if settings.also and not settings.keep_predictions:
        raise Invalid(
            "The metrics of also are worked out from stored predictions, so keep_predictions must be on."
        )
    solution = _solution(settings, solution_file, divide)
    files = [*((name, io.BytesIO(content)) for name, content in solution.files.items()), *data]
    _check_files(files, solution_file)
    withheld = withhold(settings, solution)
    published = [each for each in files if not (withheld and each[0] == WITHHELD)]
    test_units, random_split = _split(settings, solution)
    positive = _positive_class(settings, solution.classes)
    scoring = _scoring(settings, solution)
    metric = scoring.metric(settings.metric, solution.classes, settings.loss_bound, settings.top_k, positive)
    size = len(solution.ids)
    if metric.has_class_columns and size * metric.class_count * 2 > LARGEST_BODY:
        raise Invalid(
            f"{size:,} rows of {metric.class_count:,} columns cannot fit in a submission of {in_words(LARGEST_BODY)}."
        )
    spec, terms, release_times, advice = choose(
        settings, metric, len(test_units), solution.facts.unit_count(size) - len(test_units), random_split
    )
    mechanism = spec.build(terms)
    is_synthetic = settings.synthetic is not None
    rules = Rules(
        metric_name=settings.metric,
        top_k=settings.top_k,
        loss_bound=settings.loss_bound,
        classes=solution.classes,
        positive_class=positive,
        requested_mechanism=spec,
        pinned_mechanism=mechanism.spec,
        max_submissions=terms.budget,
        rank_by=settings.rank_by or mechanism.default_rank_by,
        publish_results=is_synthetic if settings.publish_results is None else settings.publish_results,
        release_times=release_times,
        keep_predictions=settings.keep_predictions,
        limits_storage=True,
        scoring=scoring,
        is_synthetic=is_synthetic,
        id_column=solution.id_column,
        target=solution.target,
        test_size=terms.test_size,
        heldback_size=terms.heldback_size,
        random_split=random_split,
        files=[DataFile(name=name, size=content.seek(0, io.SEEK_END)) for name, content in published],
        inputs=withheld.inputs.described if withheld else None,
        trial_size=len(withheld.inputs.trial) if withheld else 0,
    )
    pool = make_pool(rules, solution.ids, solution.labels, solution.facts.rows_of(test_units), solution.facts)
    return Draft(settings, rules, pool, solution, files, advice, withheld)


def _scoring(settings: NewCompetition, solution: Solution) -> Scoring:
    used = settings.metric_names
    return Scoring(
        **settings.model_dump(include=set(Scoring.model_fields) - {"targets", "also"}),
        targets=[solution.target, *solution.more_targets] if solution.more_targets else [],
        also=used[1:],
        tasks=solution.tasks,
        rows=len(solution.ids) if settings.group_column else None,
        has_equal_units=solution.facts.for_metric["has_equal_units"],
        plugins=[DECLARED[name] for name in used if name in DECLARED],
    )


def _options(settings: NewCompetition) -> SolutionOptions:
    definitions, takes = list(map(definition_of, settings.metric_names)), settings.takes
    settings.require_use_for(settings.classes)
    if settings.target and settings.targets:
        raise Invalid("Give target or targets, not both.")
    if len(settings.targets) > 1 and takes in ("labels", "text", "ranking"):
        raise Invalid(f"One column holds the {_IN_WORDS[takes]}. Name one target.")
    return SolutionOptions(
        takes,
        target=settings.target or next(iter(settings.targets), None),
        classes=settings.classes,
        more_targets=settings.targets[1:],
        has_ordered_classes=any(each.has_ordered_classes for each in definitions),
        above=max(each.above for each in definitions),
        longest_text=min(each.longest_text for each in definitions),
        **{name: value for name, value in settings if name.endswith("_column")},
    )


def _solution(settings: NewCompetition, content: bytes | None, divide: Divider) -> Solution:
    if content is not None and settings.synthetic is None:
        options = _options(settings)
        if settings.train_fraction is None:
            return read_solution(content, options)
        return read_labelled_table(content, options, settings.train_fraction, divide)
    if content is not None or settings.synthetic is None:
        raise Invalid("Give either a solution file or synthetic sizes: one, and not both.")
    if kind := _IN_WORDS.get(definition_of(settings.metric).takes):
        raise Invalid(f"A synthetic pool has two classes, and {settings.metric} is for {kind}.")
    return _synthetic(settings.synthetic)


def _synthetic(sizes: Synthetic) -> Solution:
    size = sizes.test_size + sizes.heldback_size
    if size > MOST_ROWS:
        raise Invalid(f"A pool may have at most {MOST_ROWS:,} rows, and this one would have {size:,}.")
    return Solution(Ids(pa.array(np.arange(size))), random_bits(size), ["-1", "1"])


def _split(settings: NewCompetition, solution: Solution) -> tuple[NDArray[Any], bool]:
    """The test set's units in a secret random order, and whether the server chose them."""
    size, groups = solution.facts.unit_count(len(solution.ids)), solution.facts.groups
    if size < 2:
        raise Invalid("The pool has only one group, and needs one to test on and one to hold back.")
    if solution.is_public is not None and not (settings.resplit or solution.is_public.all()):
        if settings.test_fraction is not None:
            raise Invalid(
                "The Usage column sets the split. To use test_fraction, also set resplit (--resplit)."
            )
        chosen = np.flatnonzero(solution.is_public).astype(np.uint32)
        if groups is not None:
            chosen = np.unique(groups[chosen])
            if np.isin(groups[~solution.is_public], chosen).any():
                raise Invalid(
                    "A group has both Public and Private rows. Put each on one side, or set resplit (--resplit)."
                )
        if not 0 < len(chosen) < size:
            raise Invalid("The Usage column needs both Public and Private rows. Or set resplit (--resplit).")
        return chosen[random_order(len(chosen))], False
    test_size = (
        settings.synthetic.test_size if settings.synthetic else round(size * (settings.test_fraction or 0.5))
    )
    if not 0 < test_size < size:
        raise Invalid(f"test_fraction leaves no test rows or no held-back rows in a pool of {size:,}.")
    return random_order(size)[:test_size].copy(), True


def _positive_class(settings: NewCompetition, classes: list[str] | None) -> str | None:
    if not settings.has_positive_class(len(classes or ())) or classes is None:
        return None
    index = Classes(classes).index(settings.positive_class) if settings.positive_class else 1
    if index is None:
        raise Invalid(f"positive_class must be one of {quoted(classes)}.")
    return classes[index]


def _check_files(files: Sequence[Upload], solution_file: bytes | None) -> None:
    names = [name for name, _ in files]
    if len(names) > MOST_DATA_FILES:
        raise Invalid(
            f"A competition may have at most {MOST_DATA_FILES} data files. Put them in one archive."
        )
    for name, content in files:
        if not _FILE_NAME.fullmatch(name):
            raise Invalid(f"Rename the data file {name[:100]!r}: use letters, digits, spaces and . _ - only.")
        if names.count(name) > 1:
            raise Invalid(f"Two data files are called {name!r}.")
        if solution_file and content.seek(0, io.SEEK_END) == len(solution_file):
            content.seek(0)
            if content.read() == solution_file:
                raise Invalid(f"The data file {name!r} is the solution itself, and would publish the labels.")
