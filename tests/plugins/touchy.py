"""Metrics that fail on some labels."""

import numpy as np

import trueboard


@trueboard.metric(takes="number", bound=2)
def touchy(label, prediction):
    if label == 4242:
        raise ValueError(f"cannot take {label}")
    return abs(label - prediction)


@trueboard.metric(takes="number", per_row=False, higher_is_better=True, worst=-9)
def touchy_median(labels, predictions):
    assert 4242 not in labels, labels
    return -np.median(np.abs(labels - predictions))


@trueboard.metric(takes="number", higher_is_better=True)
def percent_right(label, prediction):
    return 100 * (label == prediction)
