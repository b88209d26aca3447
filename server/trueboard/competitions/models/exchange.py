"""What passes between the server and the child process. It needs NumPy alone, so that the child starts quickly."""

import io
import json
from dataclasses import dataclass
from typing import IO

import numpy as np
from numpy.typing import NDArray

ROWS_AT_ONCE = 2048
READY, REFUSED, PREDICTED = b"S", b"R", b"P"  # the first byte of each of the child's messages
LONGEST_REASON = 1000

_LENGTH_BYTES = 8
_BYTES_OF_A_STR = 80


class Refused(Exception):
    """Why a model cannot be scored, in words for its team."""


@dataclass(frozen=True)
class Features:
    """Some rows of a table. Text is kept as positions in `words`."""

    names: list[str]
    is_text: list[bool]
    numbers: NDArray[np.float64]  # a row for each numeric column
    codes: NDArray[np.int32]  # a row for each column of text
    words: list[str]

    def __len__(self) -> int:
        return int(self.numbers.shape[1])

    @property
    def memory_to_load(self) -> int:
        """Roughly, in bytes: `from_bytes` holds the arrays twice, and the text five times."""
        text = sum(5 * len(word) + _BYTES_OF_A_STR for word in self.words)
        return 2 * (self.numbers.nbytes + self.codes.nbytes) + text

    def to_bytes(self) -> bytes:
        """Stored competitions have this form, so it never changes."""
        content, about = io.BytesIO(), json.dumps([self.names, self.is_text, self.words]).encode()
        for array in (np.frombuffer(about, np.uint8), self.numbers, self.codes):
            np.save(content, array)
        return content.getvalue()

    @classmethod
    def from_bytes(cls, stored: bytes) -> "Features":
        content = io.BytesIO(stored)
        about, numbers, codes = (np.load(content) for _ in range(3))
        names, is_text, words = json.loads(about.tobytes())
        return cls(names, is_text, numbers, codes, words)


def send(pipe: IO[bytes], *messages: bytes) -> None:
    for message in messages:
        pipe.write(len(message).to_bytes(_LENGTH_BYTES))
        pipe.write(message)
    pipe.flush()


def receive(pipe: IO[bytes], most_bytes: float = float("inf")) -> bytes:
    """Raises EOFError if the other side has gone, or sends more than it should."""
    header = pipe.read(_LENGTH_BYTES)
    size = int.from_bytes(header)
    if len(header) < _LENGTH_BYTES or size > most_bytes or len(message := pipe.read(size)) < size:
        raise EOFError
    return message
