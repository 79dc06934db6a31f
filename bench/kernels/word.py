"""A register's contents in many threads at once, of which some bits may be unknown."""

from dataclasses import dataclass
from typing import Any

import numpy as np

# An int64 or a bool for each thread, or a NumPy scalar that stands for all of them.
PerThread = Any

ZERO = np.int64(0)
ONES = np.int64(0xFFFFFFFF)


@dataclass(slots=True)
class Word:
    """32 bits. A predicate is all ones or all zeros, so that one logic serves both.

    Knowledge is kept bit by bit, because `in_bounds && x > 0` is false past the bounds whatever x is, and because the
    compiler packs several predicates into one register.
    """

    bits: PerThread
    unknown: PerThread = ZERO

    def __invert__(self) -> "Word":
        return Word(self.bits ^ ONES, self.unknown)

    def __and__(self, other: "Word") -> "Word":
        maybe_set = (self.bits | self.unknown) & (other.bits | other.unknown)
        return Word(self.bits & other.bits, (self.unknown | other.unknown) & maybe_set)

    def __or__(self, other: "Word") -> "Word":
        return ~(~self & ~other)

    def __xor__(self, other: "Word") -> "Word":
        return Word(self.bits ^ other.bits, self.unknown | other.unknown)

    def is_nonzero(self) -> "Word":
        surely = self.bits & ~self.unknown != 0
        return Word(surely * ONES, (~surely & (self.unknown != 0)) * ONES)


UNKNOWN = Word(ZERO, ONES)


def constant(number: int) -> Word:
    return Word(np.int64(number & 0xFFFFFFFF))


def select(mask: Word, if_set: Word, if_clear: Word) -> Word:
    return mask & if_set | ~mask & if_clear


def where(threads: PerThread, theirs: Word, others: Word) -> Word:
    same_knowledge = theirs.unknown is others.unknown
    unknown = theirs.unknown if same_knowledge else np.where(threads, theirs.unknown, others.unknown)
    return Word(np.where(threads, theirs.bits, others.bits), unknown)


def of_threads(values: PerThread, threads: PerThread) -> PerThread:
    return np.broadcast_to(values, threads.shape)[threads]


def distinct(values: PerThread, threads: PerThread) -> PerThread:
    return np.unique(of_threads(values, threads))


def signed(bits: PerThread, width: PerThread = 32) -> PerThread:
    return bits << (64 - width) >> (64 - width)
