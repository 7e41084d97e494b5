"""Definitions that the `kernel` decorator and the vector functions share."""

from typing import TypeAlias

#: A count that is passed as the length of a tuple. A tuple's length is part of its numba type, so
#: the kernel is compiled for that count, and short loops over it unroll.
Length: TypeAlias = tuple[int, ...]

#: All fastmath flags except those that assume no infinities or NaNs, since scores contain both.
FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}
