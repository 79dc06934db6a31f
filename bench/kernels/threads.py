"""The registers, constants and local memory of the threads of some blocks of a launch."""

import math
import re
import struct
from functools import cache

import numpy as np

from bench.kernels.cubin import Kernel
from bench.kernels.launches import Launch
from bench.kernels.sass import CannotFollowError, is_predicate
from bench.kernels.word import ONES, UNKNOWN, ZERO, PerThread, Word, constant, distinct, where

WARP_SIZE = 32

# Where the driver puts things in constant bank 0 on sm_90.
BLOCK_AND_GRID_OFFSET = 0x0
LOCAL_WINDOW_OFFSET = 0x20
STACK_POINTER_OFFSET = 0x28
PARAMETER_WINDOW_OFFSET = 0x198
PARAMETERS_OFFSET = 0x210

# Made-up generic addresses, 4 GiB each and below every buffer.
LOCAL_WINDOW = 1 << 32
PARAMETER_WINDOW = 2 << 32
STACK_TOP = 1 << 20

REGISTER = re.compile(r"(U?R)(\d+)")
CONSTANT = re.compile(r"c\[(\w+)\](\[.*\])")


def bank_zero(kernel: Kernel, launch: Launch) -> bytes:
    bank = bytearray(PARAMETERS_OFFSET)
    struct.pack_into("<6I", bank, BLOCK_AND_GRID_OFFSET, *launch.block, *launch.grid)
    struct.pack_into("<Q", bank, LOCAL_WINDOW_OFFSET, LOCAL_WINDOW)
    struct.pack_into("<I", bank, STACK_POINTER_OFFSET, STACK_TOP)
    struct.pack_into("<Q", bank, PARAMETER_WINDOW_OFFSET, PARAMETER_WINDOW)
    for (offset, _), parameter in zip(kernel.parameters, launch.parameters, strict=True):
        bank = bank.ljust(PARAMETERS_OFFSET + offset, b"\0") + bytes(parameter)
    return bytes(bank)


@cache
def nth_word(operand: str, n: int) -> str:
    """The operand that names word n of a 64-bit or 128-bit one."""
    if operand.endswith("]"):
        return f"{operand[:-1]}+{4 * n:#x}]"
    if re.fullmatch(r"-?0x\w+", operand):
        return hex(int(operand, 16) >> 32 * n)
    return REGISTER.sub(lambda match: f"{match[1]}{int(match[2]) + n}", operand)


class Threads:
    """Uniform registers are kept for each thread too, and a block is padded to whole warps."""

    def __init__(self, kernel: Kernel, launch: Launch, blocks: list[int]) -> None:
        block_size = math.prod(launch.block)
        padded = math.ceil(block_size / WARP_SIZE) * WARP_SIZE
        thread = np.tile(np.arange(padded), len(blocks))
        self.alive = thread < block_size
        self.lane = thread % WARP_SIZE
        self.banks = {**kernel.constant_banks, 0: bank_zero(kernel, launch)}
        self.local: dict[int, Word] = {}
        self.fixed = {"SR_LANEID": Word(self.lane), "PT": Word(ONES), "UPT": Word(ONES)}
        self.fixed.update(dict.fromkeys(["RZ", "URZ", "SRZ", "SR_CgaCtaId"], Word(ZERO)))
        for name, index, sizes in (("TID", thread, launch.block), ("CTAID", np.repeat(blocks, padded), launch.grid)):
            for axis, size in zip("XYZ", sizes, strict=True):
                self.fixed[f"SR_{name}.{axis}"] = Word(index % size)
                index = index // size
        self.registers = dict(self.fixed)

    def read(self, operand: str) -> Word:
        """Leaves a register's minus sign to the caller, as only the opcode says whether it is a float's."""
        if operand in self.registers:
            return self.registers[operand]
        word = self.decode(operand)
        if "R" not in operand and not is_predicate(operand):
            self.registers[operand] = word  # An immediate or a parameter.
        return word

    def decode(self, operand: str) -> Word:
        if operand[0] in "!~":
            return ~self.read(operand[1:])
        if re.fullmatch(r"-?0x\w+", operand):
            return constant(int(operand, 16))
        if re.fullmatch(r"[-+]?(\d[\d.e+-]*|INF)", operand):
            return constant(int(np.float32(operand).view(np.uint32)))
        if operand[0] == "-":
            return self.read(operand[1:])
        if operand.endswith(".SIGN"):
            return (self.read(operand.removesuffix(".SIGN")) & constant(1 << 31)).is_nonzero()
        if match := CONSTANT.fullmatch(operand):
            return self.load_constant(int(match[1], 16), *self.address(match[2]))
        if operand.startswith("SR_"):
            raise CannotFollowError(f"the special register {operand} is not modelled")
        # A register that nothing has written, or a form that only floats have, such as |R0| or R0.H1_H1.
        return UNKNOWN

    def write(self, operand: str, word: Word, threads: PerThread) -> None:
        if operand in self.fixed:
            return
        if not is_predicate(operand) and not REGISTER.fullmatch(operand):
            raise CannotFollowError(f"{operand} is not a register")
        # Threads that have exited need no old value, and without one a uniform value stays a scalar, which is quick.
        is_everywhere = np.count_nonzero(threads) == np.count_nonzero(self.alive)
        self.registers[operand] = word if is_everywhere else where(threads, word, self.read(operand))

    def address(self, operand: str) -> tuple[PerThread, PerThread]:
        """The sum in the last brackets of one such as desc[UR4][R2.64+0x10], and where it is unknown."""
        total = unknown = ZERO
        for term in operand[operand.rindex("[") + 1 : -1].split("+"):
            if "0x" in term:
                total = total + int(term, 16)
                continue
            register, _, form = term.partition(".")
            is_pair = form == "64" or (register.startswith("UR") and ".U32" in operand)
            for n in range(2 if is_pair else 1):
                word = self.read(nth_word(register, n))
                total, unknown = total + (word.bits << 32 * n), unknown | word.unknown
        return total, unknown != 0

    def load_constant(self, bank: int, offset: PerThread, unknown: PerThread) -> Word:
        """Bank 4 is absent. It holds the addresses of tables in global memory, which are data like any other."""
        data = np.frombuffer(self.banks.get(bank, b"") + bytes(4), np.uint8)
        outside = (offset < 0) | (offset >= len(data) - 4)
        bits = sum(data.take(offset + n, mode="clip").astype(np.int64) << 8 * n for n in range(4))
        return Word(bits, (unknown | outside) * ONES)

    def load_local(self, address: PerThread, threads: PerThread) -> Word:
        result = UNKNOWN
        for place in distinct(address, threads):
            word = self.local.get(place & ~3, UNKNOWN)
            shift = place % 4 * 8
            result = where(address == place, Word(word.bits >> shift, word.unknown >> shift), result)
        return result

    def store_local(self, address: PerThread, word: Word, size: int, threads: PerThread) -> None:
        for place in distinct(address, threads):
            old = self.local.get(place & ~3, UNKNOWN)
            shift = place % 4 * 8
            mask = constant((1 << 8 * size) - 1 << int(shift))
            new = mask & Word(word.bits << shift, word.unknown << shift) | ~mask & old
            self.local[place & ~3] = where(threads & (address == place), new, old)

    def by_warp(self, values: PerThread) -> PerThread:
        return np.broadcast_to(values, self.lane.shape).reshape(-1, WARP_SIZE)

    def count_warps(self, threads: PerThread) -> int:
        """The warps that have any of these threads."""
        return int(np.count_nonzero(np.packbits(threads).view(np.uint32)))

    def any_in_warp(self, values: PerThread) -> PerThread:
        return np.repeat(self.by_warp(values).any(axis=1), WARP_SIZE)
