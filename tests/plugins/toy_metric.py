import numpy as np

from trueboard.core.metrics import Definition, register

register(
    Definition(
        name="far_misses",
        title="share of far misses",
        takes="number",
        row_loss=lambda metric, predicted, labels: np.abs(predicted - labels) > 2,
        is_zero_one=True,
    )
)
