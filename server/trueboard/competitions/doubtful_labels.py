"""Labels that the metric can score, but probably not as the host means it to."""

import numpy as np

from trueboard.competitions.drafting import Draft
from trueboard.datasets.questions import Reply, keep
from trueboard.files.cells import quoted
from trueboard.files.reading_notes import like_several_labels


def ask_about_labels(draft: Draft) -> None:
    _ask_about_several_in_a_cell(draft)
    _ask_about_targets_apart(draft)
    _ask_about_zeros(draft)


def _ask_about_several_in_a_cell(draft: Draft) -> None:
    solution, metric = draft.solution, draft.rules.metric
    if draft.settings.classes or not (several := like_several_labels(solution.classes or [])):
        return
    finding = (
        f"Cells such as {quoted(several, 3)} look like several labels, but each would count as one class."
    )
    replies = [keep(solution.target, "Each is one class")]
    if metric.multilabel:
        finding += " If they are several, use one separator throughout."
    elif metric.definition.takes_label_sets and not solution.more_targets:
        replies.insert(0, Reply(setting="multilabel", value=True, meaning="Read them as sets"))
    draft.questions.ask("several_labels", solution.target, finding, *replies)


def _ask_about_targets_apart(draft: Draft) -> None:
    """Targets share one list of classes, so yes and no beside 0 and 1 would make F1 an average over four."""
    solution = draft.solution
    if not (solution.classes and solution.more_targets and draft.rules.metric.definition.averages):
        return
    first, *others = map(np.unique, solution.labels.T)
    for name, used in zip(solution.more_targets, others, strict=True):
        if len(first) == len(used) == 2 and not np.array_equal(first, used):
            ours, theirs = (quoted([solution.classes[at] for at in each]) for each in (first, used))
            finding = (
                f"{solution.target!r} has the classes {ours}, and {name!r} has {theirs}. Write them alike, or the "
                "score is not about the positive class."
            )
            draft.questions.ask("targets_differ", name, finding, keep(name, "Score them as they are"))


def _ask_about_zeros(draft: Draft) -> None:
    solution = draft.solution
    if draft.settings.metric != "mape" or draft.settings.loss_bound is not None:
        return
    if zeros := np.count_nonzero(solution.labels == 0):
        draft.questions.ask(
            "zero_labels",
            solution.target,
            f"MAPE divides by the label, so the labels that are 0 ({zeros:,} in all) would decide every score.",
            Reply(setting="metric", value="mae", meaning="Score by the absolute error"),
            keep(solution.target, "Go on all the same"),
        )
