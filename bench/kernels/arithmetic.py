"""What the opcodes that compute addresses and conditions do.

Each function takes the modifiers and the sources' bits, and returns the results in the order of the operands. They need
not be cut to 32 bits. Among the sources, a 64-bit operand is its low word and then its high one.
"""

import operator
from collections.abc import Callable

import numpy as np

from bench.kernels.word import ONES, ZERO, PerThread, signed

Modifiers = list[str]
Results = list[PerThread]

COMPARISONS = {name.upper(): getattr(operator, name) for name in ("lt", "le", "gt", "ge", "eq", "ne")}


def number(modifiers: Modifiers, bits: PerThread) -> PerThread:
    return bits if "U32" in modifiers else signed(bits)


def as_float(bits: PerThread) -> PerThread:
    return bits.astype(np.uint32).view(np.float32)


def float_bits(value: PerThread) -> PerThread:
    return value.astype(np.float32).view(np.uint32).astype(np.int64)


def add(_: Modifiers, a: PerThread, b: PerThread, c: PerThread = ZERO, *carries: PerThread) -> Results:
    total = a + b + c + sum(carry & 1 for carry in carries)
    return [total, total >> 32 >= 1, total >> 32 >= 2]


def multiply_add(modifiers: Modifiers, a: PerThread, b: PerThread, *rest: PerThread) -> Results:
    product = number(modifiers, a) * number(modifiers, b)
    if "WIDE" not in modifiers and "HI" not in modifiers:
        return add([], product & ONES, rest[0], ZERO, *rest[1:])
    low, carry, _ = add([], product & ONES, rest[0], ZERO, *rest[2:])
    high, carry, _ = add([], product >> 32 & ONES, rest[1], carry)
    return [high, carry] if "HI" in modifiers else [low, high, carry]


def shift_add(modifiers: Modifiers, a: PerThread, b: PerThread, *rest: PerThread) -> Results:
    if "HI" not in modifiers:
        distance, *carries = rest
        # Bit 32 of `a` is set for -0, which carries as in a subtraction.
        shifted = a << distance & ONES | a & 1 << 32
    elif "SX32" in modifiers:
        distance, *carries = rest
        shifted = signed(a) << distance >> 32 & ONES
    else:
        high, distance, *carries = rest
        shifted = (high << 32 | a & ONES) << distance >> 32 & ONES
    return add([], shifted, b, ZERO, *carries)


def funnel_shift(modifiers: Modifiers, low: PerThread, distance: PerThread, high: PerThread) -> Results:
    width = 64 if "U64" in modifiers or "S64" in modifiers else 32
    distance = distance % width if "W" in modifiers else np.minimum(distance, width)
    pair = high << 32 | low
    if "L" in modifiers:
        pair = pair << distance
    elif "S32" in modifiers or "S64" in modifiers:
        pair = pair >> distance
    else:
        pair = (pair.astype(np.uint64) >> distance.astype(np.uint64)).astype(np.int64)
    return [pair >> 32 if "HI" in modifiers else pair]


def compare_integers(modifiers: Modifiers, a: PerThread, b: PerThread, of_low_words: PerThread = ZERO) -> Results:
    result = COMPARISONS[modifiers[0]](number(modifiers, a), number(modifiers, b))
    return [np.where(a == b, of_low_words != 0, result) if "EX" in modifiers else result]


def compare_floats(modifiers: Modifiers, a: PerThread, b: PerThread) -> Results:
    """For branches on parameters, such as a weight decay of zero."""
    x, y = as_float(a), as_float(b)
    unordered = np.isnan(x) | np.isnan(y)
    if modifiers[0] in ("NAN", "NUM"):
        return [unordered == (modifiers[0] == "NAN")]
    return [np.where(unordered, modifiers[0].endswith("U"), COMPARISONS[modifiers[0][:2]](x, y))]


def min_max(modifiers: Modifiers, *sources: PerThread) -> Results:
    numbers = np.broadcast_arrays(*(number(modifiers, bits) for bits in sources[:-1]))
    return [np.where(sources[-1], np.min(numbers, axis=0), np.max(numbers, axis=0))]


def add_min_max(modifiers: Modifiers, a: PerThread, b: PerThread, c: PerThread, wants_min: PerThread) -> Results:
    return min_max(modifiers, a + b & ONES, c, wants_min)


def permute_bytes(_: Modifiers, low: PerThread, selectors: PerThread, high: PerThread) -> Results:
    result = ZERO
    for n in range(4):
        selector = selectors >> 4 * n
        byte = (high << 32 | low) >> 8 * (selector & 7) & 0xFF
        result = result | np.where(selector & 8, (byte >> 7) * 0xFF, byte) << 8 * n
    return [result]


def find_leading_one(modifiers: Modifiers, a: PerThread) -> Results:
    place = np.frexp(a.astype(np.float64))[1].astype(np.int64) - 1
    return [np.where(place >= 0, 31 - place, place) if "SH" in modifiers else place]


def extend(modifiers: Modifiers, a: PerThread, width: PerThread) -> Results:
    return [a & (1 << width) - 1 if "U32" in modifiers else signed(a, width)]


def integer_to_float(modifiers: Modifiers, low: PerThread, high: PerThread = None) -> Results:
    exact = (number(modifiers, low) if high is None else high << 32 | low).astype(np.float64)
    nearest = exact.astype(np.float32)
    return [float_bits(nearest) + ("RP" in modifiers and nearest < exact)]


def float_to_integer(_: Modifiers, a: PerThread) -> Results:
    whole = as_float(a).astype(np.uint64).astype(np.int64)
    return [whole, whole >> 32]


# Each with the modifiers that it takes into account or that make no difference. The last three are how the compiler
# divides integers: it corrects an estimate from a float reciprocal.
OPCODES: dict[str, tuple[Callable[..., Results], str]] = {
    "IADD3": (add, "X"),
    "VIADD": (add, ""),
    "IMAD": (multiply_add, "U32 X WIDE HI MOV IADD SHL"),
    "LEA": (shift_add, "HI X SX32"),
    "SHF": (funnel_shift, "L R W U32 S32 U64 S64 HI"),
    "ISETP": (compare_integers, "LT LE GT GE EQ NE U32 EX AND OR XOR"),
    "FSETP": (compare_floats, "LT LE GT GE EQ NE LTU LEU GTU GEU EQU NEU NAN NUM FTZ AND OR XOR"),
    "VIMNMX": (min_max, "U32"),
    "VIMNMX3": (min_max, "U32"),
    "VIADDMNMX": (add_min_max, "U32"),
    "IABS": (lambda _, a: [abs(signed(a))], ""),
    "PRMT": (permute_bytes, ""),
    "FLO": (find_leading_one, "U32 SH"),
    "POPC": (lambda _, a: [sum(a >> n & 1 for n in range(32))], ""),
    "BREV": (lambda _, a: [sum((a >> n & 1) << 31 - n for n in range(32))], ""),
    "BMSK": (lambda _, first, width: [(1 << width) - 1 << first], ""),
    "SGXT": (extend, "U32"),
    "I2F": (integer_to_float, "U32 U64 RP"),
    "MUFU": (lambda _, a: [float_bits(1 / as_float(a))], "RCP"),
    "F2I": (float_to_integer, "U32 U64 FTZ TRUNC NTZ"),
}
