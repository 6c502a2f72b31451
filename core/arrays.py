"""Names for the array types in signatures, and what NumPy lacks for them."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def occurrences(keys: Ints) -> Ints:
    """(n,) how many equal keys come before each."""
    order, earlier = np.argsort(keys, kind="stable"), np.empty(len(keys), dtype=np.int64)
    earlier[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return earlier
