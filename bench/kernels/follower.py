"""Follows the warps of some blocks through a kernel's machine code, and counts what they issue and store.

Integers that follow from the launch are computed. Floats and loaded data are unknown. At a branch on them, a side that
calls a subroutine is a slow path, such as division's, and is not taken; otherwise the warp diverges and issues both.
"""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from bench.kernels.cubin import Kernel
from bench.kernels.execute import execute
from bench.kernels.launches import Launch
from bench.kernels.sass import CannotFollowError, Instruction, is_predicate
from bench.kernels.threads import LOCAL_WINDOW, Threads, nth_word
from bench.kernels.word import ONES, PerThread, Word, distinct, of_threads, select, signed

CONTROL = {"BRA", "BRX", "BRXU", "CALL", "RET", "EXIT", "BSYNC", "BREAK"}
STORES = {"ST", "STG", "STL", "RED", "REDG"}

# Warps do not affect each other's paths, as shared memory holds only data, so a barrier is just one more instruction.
NO_EFFECT = {"NOP", "BAR", "WARPSYNC", "YIELD", "STS", "MEMBAR", "ERRBAR", "CGAERRBAR", "CCTL", "DEPBAR"}

MAX_CALL_SETUP = 8
MAX_STEPS = 500_000


@dataclass
class Path:
    warps: int
    issued: Counter[int] = field(default_factory=Counter)  # By address, summed over the warps.
    data_branches: dict[int, str] = field(default_factory=dict)  # By address, what was assumed.
    stores: list[tuple[PerThread, int]] = field(default_factory=list)  # To global memory: addresses, and bytes at each.


class Follower:
    """Threads at the same address go together, whatever their warp, and the lowest address goes first."""

    def __init__(self, kernel: Kernel, launch: Launch, blocks: list[int]) -> None:
        self.code = kernel.code
        self.threads = Threads(kernel, launch, blocks)
        self.path = Path(warps=self.threads.count_warps(self.threads.alive))
        self.ready: dict[int, PerThread] = {0: self.threads.alive}  # By address.
        self.waiting: dict[int, PerThread] = {}  # By the address of their BSYNC.
        self.expected: dict[str, PerThread] = {}  # By convergence barrier, the threads that it waits for.

    # Threads that are not active compute too, with whatever their registers hold.
    @np.errstate(all="ignore")
    def run(self) -> Path:
        for _ in range(MAX_STEPS):
            if not self.ready:
                if self.waiting:
                    raise CannotFollowError(f"threads wait for ever at {min(self.waiting):#x}")
                return self.path
            instruction = self.code[min(self.ready)]
            active = self.ready.pop(instruction.address)
            self.path.issued[instruction.address] += self.threads.count_warps(active)
            try:
                self.step(instruction, active)
            except CannotFollowError as error:
                raise CannotFollowError(f"{instruction.address:#x} {instruction.text}: {error}") from None
        raise CannotFollowError(f"the kernel has not ended after {MAX_STEPS} instructions")

    def step(self, instruction: Instruction, active: PerThread) -> None:
        guard = self.threads.read(instruction.guard or "PT")
        if instruction.opcode in CONTROL:
            if instruction.operands and is_predicate(instruction.operands[0]):
                guard &= self.threads.read(instruction.operands[0])
            taken = self.decide(instruction, guard, active)
            self.go_to(instruction.next_address, active & ~taken)
            if taken.any():
                self.transfer(instruction, taken)
            return

        self.go_to(instruction.next_address, active)
        if instruction.guard:
            active = active & (guard.bits | guard.unknown != 0)
        if instruction.opcode in NO_EFFECT or not np.count_nonzero(active):
            return
        if instruction.opcode == "BSSY":
            self.expected[instruction.operands[0]] = self.expected.get(instruction.operands[0], False) | active
        elif instruction.opcode in STORES:
            self.store(instruction, guard, active)
        elif not instruction.operands:
            raise CannotFollowError("this opcode is not modelled")
        else:
            execute(instruction, self.threads, active, guard if np.count_nonzero(guard.unknown) else None)

    def go_to(self, address: int, threads: PerThread) -> None:
        if np.count_nonzero(threads):
            self.ready[address] = self.ready[address] | threads if address in self.ready else threads

    def decide(self, instruction: Instruction, condition: Word, active: PerThread) -> PerThread:
        """The threads that take a branch."""
        if "DIV" in instruction.modifiers or "CONV" in instruction.modifiers:
            # They ask whether the warp has diverged before a shuffle. Each way that it can has been reconverged.
            return active & ("CONV" in instruction.modifiers)
        unsure = active & (condition.unknown != 0)
        taken = active & ~unsure & (condition.bits != 0)
        if not unsure.any():
            return taken
        target = int(instruction.operands[-1], 16) if instruction.opcode == "BRA" else None
        if instruction.opcode != "CALL" and self.leads_to_call(instruction.next_address):
            assumption = "taken, as it skips a slow path"
            taken |= unsure
        elif instruction.opcode == "CALL" or (target is not None and self.leads_to_call(target)):
            assumption = "not taken, as it leads to a slow path"
        elif target is not None and self.closes_loop(instruction, target):
            raise CannotFollowError("the number of times round this loop depends on data")
        else:
            assumption = "both sides are issued"
            rank = self.threads.by_warp(unsure).cumsum(axis=1).ravel()
            taken |= unsure & (rank % 2 == 0)
        self.path.data_branches[instruction.address] = assumption
        return taken

    def leads_to_call(self, address: int) -> bool:
        """Whether the block there is a call, after the few instructions that put its arguments in place."""
        for _ in range(MAX_CALL_SETUP):
            if self.code[address].opcode in CONTROL:
                break
            address = self.code[address].next_address
        return self.code[address].opcode == "CALL" and self.code[address].guard is None

    def closes_loop(self, branch: Instruction, target: int) -> bool:
        """A branch back to a BSYNC only returns from a block that was moved out of line."""
        return target <= branch.address and self.code[target].opcode != "BSYNC"

    def transfer(self, instruction: Instruction, taken: PerThread) -> None:
        opcode, operands = instruction.opcode, instruction.operands
        if opcode in ("BRA", "CALL"):
            if "ABS" in instruction.modifiers:
                raise CannotFollowError("the function that it calls is not part of the kernel")
            self.go_to(int(operands[-1], 16), taken)
        elif opcode in ("BRX", "BRXU", "RET"):
            offset = self.threads.read(operands[-2])
            if np.any(taken & (offset.unknown != 0)):
                raise CannotFollowError("its target depends on data")
            targets = signed(offset.bits) + int(operands[-1], 16) + (0 if opcode == "RET" else instruction.next_address)
            for target in distinct(targets, taken):
                self.go_to(int(target), taken & (targets == target))
        else:
            if opcode == "BSYNC":
                self.waiting[instruction.address] = self.waiting.get(instruction.address, False) | taken
            elif opcode == "BREAK":
                self.go_to(instruction.next_address, taken)
            else:
                self.threads.alive = self.threads.alive & ~taken
            # In each case these threads no longer hold the others up.
            for barrier in self.expected if opcode == "EXIT" else operands[-1:]:
                self.expected[barrier] = self.expected.get(barrier, False) & ~taken
            self.reconverge()

    def reconverge(self) -> None:
        for address, threads in list(self.waiting.items()):
            bsync = self.code[address]
            held = threads & self.threads.any_in_warp(self.expected[bsync.operands[-1]])
            self.go_to(bsync.next_address, threads & ~held)
            self.waiting[address] = held
            if not held.any():
                del self.waiting[address]

    def store(self, instruction: Instruction, guard: Word, active: PerThread) -> None:
        place, source = instruction.operands
        address, unknown = self.threads.address(place)
        if np.any(active & unknown):
            raise CannotFollowError("its address depends on data")
        size = instruction.access_bytes
        is_local = active & ((address & ~ONES == LOCAL_WINDOW) | (instruction.opcode == "STL"))
        if is_local.any():
            for offset in range(0, size, 4):
                slot = address + offset & ONES
                word = self.threads.read(nth_word(source, offset // 4))
                word = select(guard, word, self.threads.load_local(slot, is_local))
                self.threads.store_local(slot, word, min(size, 4), is_local)
        self.path.stores.append((of_threads(address, active & ~is_local), size))
