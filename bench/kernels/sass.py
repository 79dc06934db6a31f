"""Parses SASS as cuobjdump prints it."""

import re
from dataclasses import dataclass
from functools import cache, cached_property

INSTRUCTION_BYTES = 16
LINE = re.compile(r"^\s*/\*([0-9a-f]+)\*/\s+((?:@(\S+) )?([\w.]+) ?(.*?))\s*;", re.M)
PREDICATE = re.compile(r"!?U?P[0-6T]")

# Their first two operands are results. Other opcodes have one, and then perhaps carries.
TWO_RESULTS = re.compile(r".*SETP2?|PLOP3|SHFL|ATOMG?")


class CannotFollowError(Exception):
    """Going on would take a guess."""


@dataclass(frozen=True)
class Instruction:
    address: int
    text: str
    guard: str | None
    opcode: str  # That of a uniform instruction has lost its U, since it computes the same.
    modifiers: list[str]
    operands: list[str]

    @property
    def next_address(self) -> int:
        return self.address + INSTRUCTION_BYTES

    @cached_property
    def access_bytes(self) -> int:
        """What a load or a store moves for each thread."""
        bits = [word.lstrip("US") for word in self.modifiers if re.fullmatch(r"[US]?(8|16|64|128)", word)]
        return int(bits[0]) // 8 if bits else 4

    def split_operands(self) -> tuple[list[str], list[str]]:
        """Its results and its sources."""
        count = 1
        if TWO_RESULTS.fullmatch(self.opcode) or (self.opcode == "LOP3" and is_predicate(self.operands[0])):
            count = 2
        elif self.opcode in ("VOTE", "VOTEU"):
            count = len(self.operands) - 1
        else:
            while count < len(self.operands) - 1 and is_predicate(self.operands[count]):
                count += 1
        return self.operands[:count], self.operands[count:]


@cache
def is_predicate(operand: str) -> bool:
    return PREDICATE.fullmatch(operand) is not None


def parse_sass(listing: str) -> dict[int, Instruction]:
    """By address."""
    code = {}
    for address, text, guard, name, rest in LINE.findall(listing):
        opcode, *modifiers = name.split(".")
        operands = rest.replace(".reuse", "").replace(",", " ").split()
        code[int(address, 16)] = Instruction(
            int(address, 16), text, guard or None, opcode.removeprefix("U"), modifiers, operands
        )
    return code
