"""A NumPy array's file as text columns. Nothing is ever unpickled."""

import io
from tokenize import TokenError

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trueboard.errors import InvalidFile
from trueboard.files.bounds import Bounds
from trueboard.files.cells import Cells


def read_npy(content: bytes, bounds: Bounds) -> list[Cells]:
    try:
        array = np.load(io.BytesIO(content), allow_pickle=False)
        rows, width = (*array.shape, 1) if array.ndim == 1 else array.shape
        bounds.check_rows(rows)
        bounds.check_columns(width)
        bounds.check_size(array.size)
        columns = [pa.chunked_array([each]).cast(pa.string()) for each in array.reshape(rows, -1).T]
    except (
        ValueError,
        TypeError,
        SyntaxError,
        TokenError,
        MemoryError,
        OverflowError,
        pa.ArrowException,
    ) as error:
        raise InvalidFile(
            "The .npy file must be a whole array of numbers or text, with one or two dimensions. "
            "Convert an array of objects with astype(str) or astype(float).",
            reason="unfit_array",
        ) from error
    return [pc.utf8_trim_whitespace(each.fill_null("")) for each in columns]
