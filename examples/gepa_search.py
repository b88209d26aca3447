"""GEPA improves a prompt on the live items, and the held-back ones say whether that was real. It needs gepa.

Both models are scripted, so it runs with no key. Put your own in place of `solve` and `reflect`.
"""

import re

import gepa

import trueboard

FACTORS = {"km": 1000, "kg": 1000, "hours": 60, "weeks": 7, "feet": 12}
ITEMS = [{"amount": amount, "unit": unit} for amount in range(2, 82) for unit in FACTORS]


def solve(prompt, item):
    """It converts only the units that its prompt names."""
    return item["amount"] * FACTORS[item["unit"]] if item["unit"] in prompt else item["amount"]


def reflect(request):
    """It adds one of the hints that it is shown."""
    prompt = re.search(r"Convert\.[^\n]*", request)[0]
    hint = re.search(r"Feedback\s+(Mind the \w+\.)", request)[1]
    return f"```\n{prompt} {hint}\n```"


def grader(candidate, item):
    return solve(candidate["prompt"], item) == item["amount"] * FACTORS[item["unit"]]


holdout = trueboard.Holdout(ITEMS, grader=grader)
live = holdout.live_items


class Adapter:
    """GEPA's data are positions among the live items. It never sees another item."""

    propose_new_texts = None

    def evaluate(self, batch, candidate, capture_traces=False):
        grades = holdout.grades(candidate, at=batch)
        return gepa.EvaluationBatch(outputs=grades, scores=grades, trajectories=batch)

    def make_reflective_dataset(self, candidate, graded, components):
        wrong = [live[at] for at, grade in zip(graded.trajectories, graded.scores, strict=True) if not grade]
        return {"prompt": [{"Input": item, "Feedback": f"Mind the {item['unit']}."} for item in wrong]}


first = {"prompt": "Convert."}
print(holdout.score(first))
result = gepa.optimize(
    first, list(range(len(live))), adapter=Adapter(), reflection_lm=reflect, max_metric_calls=600
)
answer = holdout.close(result.best_candidate)
print(result.best_candidate["prompt"])
print(answer)
