"""The only source of a served competition's noise, split and synthetic labels. Nothing here takes a seed."""

import os
import secrets
import threading
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Sampler = Callable[[float, int], NDArray[np.int64]]
"""Draws `count` independent integers from a centred Gaussian of the given scale."""

_DRAWN_AHEAD = 128


class _Stock:
    """Discrete Gaussian values of one scale, each handed out once.

    Drawing ahead is several times as fast as drawing singly. It also keeps the sampler's running time,
    which depends on the value drawn, apart from the request that receives the value.
    """

    def __init__(self, scale: float) -> None:
        # Imported late: loading OpenDP is slow, and only `gaussian` needs it.
        from opendp.domains import atom_domain, vector_domain
        from opendp.measurements import make_gaussian
        from opendp.metrics import l2_distance
        from opendp.mod import enable_features

        enable_features("contrib")
        # OpenDP's default integer has 32 bits, and would saturate at these scales.
        self._add_noise = make_gaussian(vector_domain(atom_domain(T="i64")), l2_distance(T="i64"), scale)
        self._values: list[int] = []
        self._lock = threading.Lock()

    def take(self, count: int) -> NDArray[np.int64]:
        with self._lock:
            if len(self._values) < count:
                self._values += self._add_noise(np.zeros(count + _DRAWN_AHEAD, np.int64))
            taken, self._values = self._values[:count], self._values[count:]
        return np.array(taken, np.int64)


_stock = lru_cache(maxsize=256)(_Stock)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_stock.cache_clear)  # two processes must never share values


def discrete_gaussian(scale: float, count: int) -> NDArray[np.int64]:
    """The server's `Sampler`: OpenDP's exact discrete Gaussian."""
    return _stock(scale).take(count)


def random_order(size: int) -> NDArray[np.uint32]:
    """A uniformly random permutation of range(size), from the operating system's randomness."""
    while True:
        keys = np.frombuffer(os.urandom(8 * size), np.uint64)
        order = np.argsort(keys)
        ranked = keys[order]
        if not np.any(ranked[1:] == ranked[:-1]):  # a tie would favour one order
            return order.astype(np.uint32)


def random_bits(size: int) -> NDArray[np.uint8]:
    return np.unpackbits(np.frombuffer(os.urandom((size + 7) // 8), np.uint8), count=size)


def random_fraction() -> float:
    return secrets.randbits(52) / 2**52
