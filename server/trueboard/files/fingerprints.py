"""Text as 64-bit numbers, which sort and compare many times as fast."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_LOW_BYTES = np.array([2 ** (8 * count) - 1 for count in range(9)], np.uint64)
_ODD = np.uint64(0x9E3779B97F4A7C15)


def raw_text(chunk: Any) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """Where each string of an Arrow array starts, with the end of the last, and their bytes."""
    _, offsets, data = chunk.buffers()
    starts = np.frombuffer(offsets, np.int32, len(chunk) + 1, 4 * chunk.offset)
    return starts - starts[0], np.frombuffer(data or b"", np.uint8)[starts[0] : starts[-1]]


def fingerprints(cells: Any, longest: int) -> NDArray[np.uint64]:
    """Equal for equal strings, and rarely for others. It reads the first `longest` bytes of each."""
    return np.concatenate([_of_batch(batch, longest) for chunk in cells.chunks for batch in _batches(chunk)])


def _batches(chunk: Any, size: int = 2**15) -> list[Any]:
    """Small enough to stay in the processor's cache."""
    return [chunk[start : start + size] for start in range(0, len(chunk), size)]


def _of_batch(batch: Any, longest: int) -> NDArray[np.uint64]:
    offsets, text = raw_text(batch)
    padded = np.concatenate([text, np.zeros(longest + 8, np.uint8)])
    word_at = np.ndarray(len(padded) - 7, "<u8", padded.data, strides=1)
    starts, lengths = offsets[:-1].astype(np.intp), np.diff(offsets)
    mixed = np.zeros(len(batch), np.uint64)
    for done in range(0, longest, 8):
        mixed ^= word_at[starts + done] & _LOW_BYTES[np.clip(lengths - done, 0, 8)]
        mixed *= _ODD
        mixed ^= mixed >> np.uint64(32)
    return mixed
