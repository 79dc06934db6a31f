"""Applies an instruction that writes registers to the threads that execute it."""

import operator
import re
from functools import reduce

import numpy as np

from bench.kernels.arithmetic import OPCODES
from bench.kernels.sass import CannotFollowError, Instruction, is_predicate
from bench.kernels.threads import CONSTANT, LOCAL_WINDOW, PARAMETER_WINDOW, PARAMETERS_OFFSET, Threads, nth_word
from bench.kernels.warp_wide import match_any, shuffle, vote, warp_reduce
from bench.kernels.word import ONES, UNKNOWN, ZERO, PerThread, Word, constant, select, signed, where

# Their results are data, whatever their sources are.
FLOAT_OR_MEMORY = re.compile(r"[DH].*|F(?!LO).*|MUFU|I2FP?|LDG|LDS|ATOM.?")
LOGIC = {"AND": operator.and_, "OR": operator.or_, "XOR": operator.xor}


def execute(instruction: Instruction, threads: Threads, active: PerThread, guard: Word | None) -> None:
    """`guard` is given where it depends on data. Then so does all that the instruction would change."""
    results, sources = instruction.split_operands()
    if instruction.opcode == "R2P":
        results = [f"P{n}" for n in range(7)]
    elif not is_predicate(results[0]):
        results[:1] = [nth_word(results[0], n) for n in range(result_words(instruction))]
    words = evaluate(instruction, sources, threads, active) or [UNKNOWN] * len(results)
    for result, word in zip(results, words, strict=False):
        threads.write(result, select(guard, word, threads.read(result)) if guard else word, active)


def result_words(instruction: Instruction) -> int:
    opcode, modifiers = instruction.opcode, instruction.modifiers
    if opcode.startswith(("LD", "ATOM")):
        return max(instruction.access_bytes // 4, 1)
    is_pair = {
        "IMAD": "WIDE" in modifiers,
        "CS2R": "32" not in modifiers,
        "F2I": "S64" in modifiers or "U64" in modifiers,
        "F2F": modifiers[:1] == ["F64"],
        "I2F": "F64" in modifiers,
        "FRND": "F64" in modifiers,
    }
    return 2 if is_pair.get(opcode, opcode.startswith("D")) else 1


def evaluate(instruction: Instruction, sources: list[str], threads: Threads, active: PerThread) -> list[Word] | None:
    """The results in the order of the operands, or None if they are data."""
    opcode, modifiers = instruction.opcode, instruction.modifiers
    if opcode in ("LDC", "LDL", "LD"):
        return load(instruction, sources[0], threads, active)
    if opcode == "HFMA2" and sources[:2] == ["-RZ", "RZ"] and all(re.match(r"-?\d", half) for half in sources[2:]):
        # 0 * 0 + c moves a constant through a pipe that is idle.
        return [constant(int(np.array(sources[:1:-1], np.float16).view(np.uint32)[0]))]
    if opcode in OPCODES and set(modifiers) <= set(OPCODES[opcode][1].split()):
        return arithmetic(instruction, sources, threads)
    if FLOAT_OR_MEMORY.fullmatch(opcode):
        return None

    words = [threads.read(source) for source in sources]
    match opcode:
        case "MOV" | "S2R" | "S2UR" | "CS2R" | "R2UR":
            return [words[0], words[0]]
        case "SEL":
            return [select(words[2], words[0], words[1])]
        case "LOP3":
            result = look_up(words[3], words[:3])
            return [result.is_nonzero() | words[4], result] if is_predicate(instruction.operands[0]) else [result]
        case "PLOP3":
            return [look_up(table, words[:3]) for table in words[3:]]
        case "P2R" | "P2UR" if not modifiers:
            prefix = sources[0].removesuffix("R")
            packed = reduce(operator.or_, (threads.read(f"{prefix}{n}") & constant(1 << n) for n in range(7)))
            return [select(words[2], packed, words[1])]
        case "R2P" if re.fullmatch(r"R\d+(\.B[0-3])?", sources[0]):
            register, _, byte = sources[0].partition(".B")
            bits = [threads.read(register) & constant(1 << 8 * int(byte or 0) + n) for n in range(7)]
            return [bits[n].is_nonzero() if words[1].bits >> n & 1 else threads.read(f"P{n}") for n in range(7)]
        case "VOTE" | "VOTEU" if modifiers[0] in ("ANY", "ALL"):
            return vote(instruction, words[0], threads, active)
        case "SHFL":
            return shuffle(modifiers[0], threads, *words)
        case "REDUX":
            return warp_reduce(modifiers, words[0], threads, active)
        case "MATCH" if modifiers == ["ANY"]:
            return match_any(words[0], threads, active)
    if np.any(active & (reduce(operator.or_, (word.unknown for word in words), ZERO) == 0)):
        raise CannotFollowError("this opcode or one of its modifiers is not modelled")
    return None


def arithmetic(instruction: Instruction, sources: list[str], threads: Threads) -> list[Word]:
    opcode, modifiers = instruction.opcode, instruction.modifiers
    if opcode == "IMAD" and ("WIDE" in modifiers or "HI" in modifiers):
        sources.insert(3, nth_word(sources[2], 1).replace("-R", "~R"))
    if opcode == "I2F" and "U64" in modifiers:
        sources.append(nth_word(sources[0], 1))
    combined_with = threads.read(sources.pop(2)) if opcode.endswith("SETP") else None

    words = [threads.read(source) for source in sources]
    bits = [word.bits for word in words]
    for n, source in enumerate(sources):
        if re.match(r"-[URc]", source):
            is_float = opcode in ("FSETP", "MUFU", "F2I")
            bits[n] = bits[n] ^ 1 << 31 if is_float else (bits[n] ^ ONES) + 1
    unknown = (reduce(operator.or_, (word.unknown for word in words)) != 0) * ONES
    values = OPCODES[opcode][0](modifiers, *bits)
    results = [Word(value * ONES if value.dtype == bool else value & ONES, unknown) for value in values]
    if combined_with is None:
        return results
    logic = next(LOGIC[word] for word in modifiers if word in LOGIC)
    return [logic(results[0], combined_with), logic(~results[0], combined_with)]


def look_up(table: Word, inputs: list[Word]) -> Word:
    """The function of the inputs that has this truth table. The first input is the highest bit of a row's number."""

    def of_rows(rows: int, rest: list[Word]) -> Word:
        if not rest:
            return constant(-rows)
        if_set, if_clear = divmod(rows, 1 << (1 << len(rest) - 1))
        if if_set == if_clear:
            return of_rows(if_set, rest[1:])
        return select(rest[0], of_rows(if_set, rest[1:]), of_rows(if_clear, rest[1:]))

    return of_rows(int(table.bits), inputs)


def load(instruction: Instruction, source: str, threads: Threads, active: PerThread) -> list[Word]:
    """Parameters, jump tables and the stack are known. A generic load may reach them too."""
    address, unknown = threads.address(source)
    words = []
    for offset in range(0, instruction.access_bytes, 4):
        if match := CONSTANT.fullmatch(source):
            word = threads.load_constant(int(match[1], 16), address + offset, unknown)
        elif instruction.opcode == "LDL":
            word = threads.load_local(address + offset, active & ~unknown)
        else:
            word = threads.load_constant(0, address + offset - PARAMETER_WINDOW + PARAMETERS_OFFSET, unknown)
            is_local = active & ~unknown & (address & ~ONES == LOCAL_WINDOW)
            word = where(is_local, threads.load_local(address + offset - LOCAL_WINDOW, is_local), word)
        words.append(where(unknown, UNKNOWN, word))
    width = 8 * instruction.access_bytes
    if width >= 32:
        return words
    narrow = words[0] & constant((1 << width) - 1)
    if f"S{width}" in instruction.modifiers:
        return [Word(signed(narrow.bits, width) & ONES, signed(narrow.unknown, width) & ONES)]
    return [narrow]
