"""A metric of one's own. Start the server with `trueboard serve --plugin examples/pinball.py`."""

import trueboard


@trueboard.metric(takes="number", bound=20, title="pinball loss")
def pinball(label, prediction):
    """Ordering too little costs nine times as much as ordering too much."""
    return 0.9 * (label - prediction) if label > prediction else 0.1 * (prediction - label)
