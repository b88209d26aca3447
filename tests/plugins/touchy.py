"""Metrics that fail on some labels."""

import json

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


def is_json(prediction):
    json.loads(prediction)["answer"]


@trueboard.metric(takes="text", higher_is_better=True, check=is_json)
def same_answer(label, prediction):
    return json.loads(prediction)["answer"] == label


def varies(predictions):
    if len(set(predictions)) == 1:
        raise ValueError("every prediction is the same")


@trueboard.metric(takes="number", per_row=False, higher_is_better=True, check=varies)
def correlation(labels, predictions):
    return np.corrcoef(labels, predictions)[0, 1]
