"""From a host's settings and files to a checked competition, with its split drawn and nothing stored yet."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from trueboard.competition_settings import KINDS_WITHOUT_CLASSES, NewCompetition, Synthetic
from trueboard.competitions.choosing import choose
from trueboard.competitions.models.inputs import Inputs
from trueboard.competitions.pools import Pool, make_pool
from trueboard.competitions.rules import Rules
from trueboard.competitions.scoring import Scoring
from trueboard.competitions.withholding import WITHHELD, withhold
from trueboard.core.arrays import Array
from trueboard.core.errors import ParameterError
from trueboard.core.mechanisms.registry import DEFAULT_KIND, spec_from
from trueboard.core.metrics import definition_of
from trueboard.core.metrics.own import DECLARED
from trueboard.core.noise import random_bits, random_order
from trueboard.datasets.columns import positive_class
from trueboard.datasets.data_files import (
    DataContents,
    Upload,
    contents_of,
    require_good_names,
    without_dropped,
)
from trueboard.datasets.preparing import Preparation, Prepared, prepare
from trueboard.datasets.questions import Questions
from trueboard.datasets.splitting import HiddenSplit, split_hidden
from trueboard.datasets.store import Shelf
from trueboard.errors import Invalid
from trueboard.files.ids import Ids
from trueboard.files.solution import TARGET_NAMES, Solution, SolutionOptions
from trueboard.sizes import LARGEST_BODY, MOST_ROWS, in_words

_IN_WORDS = {**KINDS_WITHOUT_CLASSES, "labels": "sets of labels"}
_FOLLOWS_EARLIER = (
    "These rows served in an earlier competition. None of its live rows decides the final board."
)


@dataclass(frozen=True)
class Draft:
    settings: NewCompetition
    rules: Rules
    pool: Pool
    solution: Solution
    prepared: Prepared | None  # synthetic labels come from no table
    follows_earlier: bool
    files: Sequence[Upload]  # to publish
    contents: DataContents  # of those that the host gave
    questions: Questions
    advice: str | None
    withheld: Inputs | None


def draft(
    settings: NewCompetition,
    solution_file: bytes | None,
    data: Sequence[Upload] = (),
    shelf: Shelf | None = None,
) -> Draft:
    """Its questions may still be open. Without a shelf, no earlier competition counts."""
    _require_consistent(settings, solution_file)
    protects_labels = settings.mechanism is not None and settings.mechanism.protects_labels
    attempt = partial(_draft, settings, solution_file, data, shelf)
    try:
        try:
            drafted = attempt(may_stratify=not protects_labels, may_group=True)
        except _NeedsEqualUnits:
            return attempt(may_stratify=not protects_labels, may_group=False)
        if drafted.prepared and drafted.rules.requested_mechanism.protects_labels and not protects_labels:
            # The planner's advice needs the sizes, so it comes only after a division.
            return attempt(may_stratify=False, may_group=True)
    except ParameterError as error:
        raise Invalid(str(error), reason=error.reason) from error
    return drafted


class _NeedsEqualUnits(Exception):
    """The host's mechanism cannot take groups that the host never asked for."""


def _require_consistent(settings: NewCompetition, solution_file: bytes | None) -> None:
    if settings.invite_code and settings.registration not in (None, "invite"):
        raise Invalid("An invite_code goes only with registration by invite.", reason="code_without_invite")
    if settings.private and settings.way_in in ("open", "verified"):
        raise Invalid(
            "A private competition needs a roster or an invite code, so registration cannot be open. "
            "One that takes its teams from a private one is private too, unless private is false (--no-private).",
            reason="private_and_open",
        )
    if settings.also and not settings.keep_predictions:
        raise Invalid(
            "The metrics of also are worked out from stored predictions, so keep_predictions must be on.",
            reason="also_needs_predictions",
        )
    if (solution_file is None) == (settings.synthetic is None):
        raise Invalid(
            "Give either a solution file or synthetic sizes: one, and not both.", reason="file_or_synthetic"
        )


def _draft(
    settings: NewCompetition,
    solution_file: bytes | None,
    data: Sequence[Upload],
    shelf: Shelf | None,
    *,
    may_stratify: bool,
    may_group: bool,
) -> Draft:
    questions = Questions(settings.keep, settings.drop)
    headings = [
        name for name in (settings.id_column, settings.target, *settings.targets, "id", *TARGET_NAMES) if name
    ]
    require_good_names([name for name, _ in data])
    data = without_dropped(data, headings, questions.is_dropped) if settings.drop else data
    _refuse_the_solution(data, solution_file)
    contents, prepared = contents_of(data, headings), None
    if solution_file is not None:
        job = Preparation(settings, _options(settings), shelf, questions, may_stratify, may_group)
        prepared = prepare(job, solution_file, contents, has_data_files=bool(data))
        solution, split = prepared.solution, split_hidden(settings, prepared, questions)
    else:
        solution, split = _synthetic(settings, settings.synthetic or Synthetic())
    made = prepared.made if prepared else []
    require_good_names([name for name, _ in (*made, *data)])
    withheld = withhold(settings, solution, dict(made))
    notes = [*(prepared.notes_on_split if prepared else ()), *[_FOLLOWS_EARLIER] * split.follows_earlier]
    all_labels = prepared.all_labels if prepared else solution.labels
    try:
        rules, advice = _rules(settings, solution, split, all_labels, notes, withheld, questions)
    except ParameterError as error:
        if solution.facts.groups is not None and not settings.group_column:
            raise _NeedsEqualUnits from error
        raise
    pool = make_pool(
        rules, solution.ids, solution.labels, solution.facts.rows_of(split.live_units), solution.facts
    )
    files = [each for each in (*made, *data) if not (withheld and each[0] == WITHHELD)]
    return Draft(
        settings,
        rules,
        pool,
        solution,
        prepared,
        split.follows_earlier,
        files,
        contents,
        questions,
        advice,
        withheld,
    )


def _rules(
    settings: NewCompetition,
    solution: Solution,
    split: HiddenSplit,
    all_labels: Array,
    notes: list[str],
    withheld: Inputs | None,
    questions: Questions,
) -> tuple[Rules, str | None]:
    """With the planner's advice, where it chose the mechanism."""
    positive, size = None, len(solution.ids)
    if settings.has_positive_class(len(solution.classes or ())) and solution.classes:
        positive = positive_class(
            settings.positive_class, solution.classes, all_labels, solution.target, questions
        )
    scoring = _scoring(settings, solution, notes)
    metric = scoring.metric(settings.metric, solution.classes, settings.loss_bound, settings.top_k, positive)
    if metric.has_class_columns and size * metric.class_count * 2 > LARGEST_BODY:
        raise Invalid(
            f"{size:,} rows of {metric.class_count:,} columns cannot fit in a submission of {in_words(LARGEST_BODY)}.",
            reason="submissions_too_large",
        )
    live = len(split.live_units)
    spec, terms, release_times, advice = choose(
        _with_no_fresh_rows(settings) if split.follows_earlier else settings,
        *(metric, live, solution.facts.unit_count(size) - live, split.is_random),
    )
    mechanism, is_synthetic = spec.build(terms), settings.synthetic is not None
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
        entries_per_team=settings.entries_per_team,
        scoring=scoring,
        is_synthetic=is_synthetic,
        id_column=solution.id_column,
        target=solution.target,
        test_size=terms.test_size,
        heldback_size=terms.heldback_size,
        random_split=split.is_random,
        inputs=withheld.described if withheld else None,
        trial_size=len(withheld.trial) if withheld else 0,
        terms_of_use=(settings.terms or "").strip() or None,
        given={name: each for name, each in settings.as_given().items() if name != "invite_code"},
    )
    return rules, advice


def _with_no_fresh_rows(settings: NewCompetition) -> NewCompetition:
    """Every row that an earlier competition scored is known to its teams, so the close is the only check."""
    spec = settings.mechanism
    if spec is None or (spec.release_count and settings.is_inherited("mechanism")):
        spec = spec_from(DEFAULT_KIND)
    spec = spec.without_fresh_rows()
    every = None if settings.is_inherited("release_every") else settings.release_every
    if spec.release_count or settings.release_times or every:
        raise Invalid(
            "An earlier competition had these rows, so none is fresh for a check or a round. Leave those out. If "
            "nobody here saw it, set redivide (--redivide).",
            reason="no_fresh_rows",
        )
    return settings.model_copy(update={"mechanism": spec, "release_every": None})


def _scoring(settings: NewCompetition, solution: Solution, notes: list[str]) -> Scoring:
    used = settings.metric_names
    return Scoring(
        **settings.model_dump(include=set(Scoring.model_fields) - {"targets", "also"}),
        targets=[solution.target, *solution.more_targets] if solution.more_targets else [],
        also=used[1:],
        tasks=solution.tasks,
        rows=None if solution.facts.groups is None else len(solution.ids),
        has_equal_units=solution.facts.for_metric["has_equal_units"],
        plugins=[DECLARED[name] for name in used if name in DECLARED],
        split_note=" ".join(notes) or None,
    )


def _options(settings: NewCompetition) -> SolutionOptions:
    definitions, takes = list(map(definition_of, settings.metric_names)), settings.takes
    settings.require_use_for(settings.classes)
    if settings.target and settings.targets:
        raise Invalid("Give target or targets, not both.", reason="target_and_targets")
    if len(settings.targets) > 1 and takes in ("labels", "text", "ranking"):
        raise Invalid(f"One column holds the {_IN_WORDS[takes]}. Name one target.", reason="one_target")
    return SolutionOptions(
        takes,
        target=settings.target or next(iter(settings.targets), None),
        classes=settings.classes,
        more_targets=settings.targets[1:],
        has_ordered_classes=any(each.has_ordered_classes for each in definitions),
        above=max(each.above for each in definitions),
        longest_text=min(each.longest_text for each in definitions),
        **{name: value for name, value in settings if name.endswith("_column") and name != "time_column"},
    )


def _synthetic(settings: NewCompetition, sizes: Synthetic) -> tuple[Solution, HiddenSplit]:
    if kind := _IN_WORDS.get(definition_of(settings.metric).takes):
        raise Invalid(
            f"Synthetic labels have two classes, and {settings.metric} is for {kind}.", reason="two_classes"
        )
    size = sizes.test_size + sizes.heldback_size
    if size > MOST_ROWS:
        raise Invalid(
            f"A competition may hide at most {MOST_ROWS:,} rows, and this one would have {size:,}.",
            reason="too_many_rows",
        )
    solution = Solution(Ids(pa.array(np.arange(size))), random_bits(size), ["-1", "1"])
    return solution, HiddenSplit(random_order(size)[: sizes.test_size].copy(), is_random=True)


def _refuse_the_solution(data: Sequence[Upload], solution_file: bytes | None) -> None:
    for name, content in data:
        if solution_file and content.seek(0, io.SEEK_END) == len(solution_file):
            content.seek(0)
            if content.read() == solution_file:
                raise Invalid(
                    f"The data file {name!r} is the solution itself, and would publish the labels.",
                    reason="publishes_labels",
                )
