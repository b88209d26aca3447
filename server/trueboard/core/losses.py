"""The arithmetic of each metric. Labels are class indices, or numbers for regression."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_SMALLEST_PROBABILITY = float(np.finfo(np.float64).eps)  # as in scikit-learn


def mistakes(predicted: Array, labels: Array) -> Array:
    return np.asarray(predicted != labels)


def top_k_mistakes(scores: Array, labels: Array, k: int) -> Array:
    """Among tied scores the later class ranks higher, as in scikit-learn."""
    own = _of_label(scores, labels)[:, None]
    later = np.arange(scores.shape[1]) > labels[:, None]
    return np.asarray(((scores > own) | ((scores == own) & later)).sum(axis=1) >= k)


def log_losses(probabilities: Array, labels: Array) -> Array:
    own = np.clip(_of_label(probabilities, labels), _SMALLEST_PROBABILITY, 1 - _SMALLEST_PROBABILITY)
    return np.asarray(-np.log(own))


def brier_losses(probabilities: Array, labels: Array) -> Array:
    """In [0, 1] for two classes and in [0, 2] for more, as in scikit-learn."""
    errors = probabilities.copy()
    errors[np.arange(len(labels)), labels] -= 1
    total = np.einsum("ij,ij->i", errors, errors)
    return np.asarray(total / 2 if probabilities.shape[1] == 2 else total)


def absolute_errors(predicted: Array, labels: Array) -> Array:
    return np.asarray(np.abs(predicted - labels))


def squared_errors(predicted: Array, labels: Array) -> Array:
    return np.asarray(np.square(predicted - labels))


def roc_auc(scores: Array, labels: Array, positive: int) -> float:
    """One class against the rest, averaged over the classes present. Rows of a single class score ½."""
    classes = [positive] if scores.shape[1] == 2 else np.unique(labels).tolist()
    return float(np.mean([_binary_auc(scores[:, index], labels == index) for index in classes]))


def f1(predicted: Array, labels: Array, class_count: int, positive: int) -> float:
    """Of the positive class when there are two, and the macro average otherwise."""
    hits = np.bincount(labels[predicted == labels], minlength=class_count)
    seen = np.bincount(labels, minlength=class_count) + np.bincount(predicted, minlength=class_count)
    each = 2 * hits / np.maximum(seen, 1)
    return float(each[positive] if class_count == 2 else each[seen > 0].mean())


def balanced_accuracy(predicted: Array, labels: Array) -> float:
    support = np.bincount(labels)
    hits = np.bincount(labels[predicted == labels], minlength=len(support))
    return float(np.mean(hits[support > 0] / support[support > 0]))


def _binary_auc(scores: Array, is_positive: Array) -> float:
    positives, negatives = np.sort(scores[is_positive]), np.sort(scores[~is_positive])
    if not len(positives) or not len(negatives):
        return 0.5
    beaten = np.searchsorted(negatives, positives, "left") + np.searchsorted(negatives, positives, "right")
    return float(beaten.sum() / (2 * len(positives) * len(negatives)))


def _of_label(columns: Array, labels: Array) -> Array:
    return np.asarray(columns[np.arange(len(labels)), labels])
