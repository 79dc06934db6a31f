"""The instructions whose results come from other threads of the warp."""

import numpy as np

from bench.kernels.sass import Instruction, is_predicate
from bench.kernels.threads import WARP_SIZE, Threads
from bench.kernels.word import ONES, PerThread, Word, signed

# Each with the value that stands in for a thread that is not active.
REDUCTIONS = {
    "AND": (np.bitwise_and, ONES),
    "OR": (np.bitwise_or, 0),
    "XOR": (np.bitwise_xor, 0),
    "SUM": (np.add, 0),
    "MIN": (np.minimum, 1 << 32),
    "MAX": (np.maximum, -1 << 32),
}


def unknown_in_warp(word: Word, threads: Threads, active: PerThread) -> PerThread:
    return threads.any_in_warp(active & (word.unknown != 0)) * ONES


def warp_reduce(modifiers: list[str], word: Word, threads: Threads, active: PerThread) -> list[Word]:
    function, identity = REDUCTIONS[modifiers[0] if modifiers else "AND"]
    values = np.where(active, signed(word.bits) if "S32" in modifiers else word.bits, identity)
    result = np.repeat(function.reduce(threads.by_warp(values), axis=1), WARP_SIZE)
    return [Word(result & ONES, unknown_in_warp(word, threads, active))]


def match_any(word: Word, threads: Threads, active: PerThread) -> list[Word]:
    values = threads.by_warp(np.where(active, word.bits, -1))
    peers = (values[:, :, None] == values[:, None, :]) << np.arange(WARP_SIZE)
    return [Word(peers.sum(axis=2).ravel(), unknown_in_warp(word, threads, active))]


def vote(instruction: Instruction, condition: Word, threads: Threads, active: PerThread) -> list[Word]:
    unknown = unknown_in_warp(condition, threads, active)
    ayes = active & (condition.bits != 0)
    ballot = np.repeat(threads.by_warp(ayes << threads.lane).sum(axis=1), WARP_SIZE)
    passed = ballot != 0 if "ANY" in instruction.modifiers else ~threads.any_in_warp(active & ~ayes)
    results = [Word(ballot, unknown), Word(passed * ONES, unknown)]
    return results[1:] if is_predicate(instruction.operands[0]) else results


def shuffle(mode: str, threads: Threads, value: Word, distance: Word, segment: Word) -> list[Word]:
    """As PTX defines shfl.sync."""
    lane, b, mask = threads.lane, distance.bits & 31, segment.bits >> 8 & 31
    bound = lane & mask | segment.bits & 31 & ~mask
    source = {"IDX": lane & mask | b & ~mask, "UP": lane - b, "DOWN": lane + b, "BFLY": lane ^ b}[mode]
    valid = source >= bound if mode == "UP" else source <= bound
    index = np.arange(lane.size) - lane + np.where(valid, source, lane)
    bits, unknown = (np.broadcast_to(part, lane.shape)[index] for part in (value.bits, value.unknown))
    unsure = ((distance.unknown | segment.unknown) != 0) * ONES
    return [Word(valid * ONES, unsure), Word(bits, unknown | unsure)]
