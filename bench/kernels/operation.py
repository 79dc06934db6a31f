"""ops::Operation and its parts, as kernel_launches.cpp reads them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

Attributes = Mapping[str, object]
ELEMENT_BYTES = {"float32": 4, "float16": 2, "bfloat16": 2, "uint16": 2}


@dataclass(frozen=True)
class Tensor:
    dtype: str
    shape: tuple[int, ...]
    channels_last: bool = False

    @property
    def bytes(self) -> int:
        return math.prod(self.shape) * ELEMENT_BYTES[self.dtype]


@dataclass(frozen=True)
class Step:
    type: str
    operand: Tensor | None = None
    attributes: Attributes = field(default_factory=dict)


@dataclass(frozen=True)
class Operation:
    type: str
    inputs: list[Tensor]
    outputs: list[Tensor]
    attributes: Attributes = field(default_factory=dict)
    epilogue: tuple[Step, ...] = ()

    # For each output that is state, the input that it updates in place.
    updates: Mapping[int, int] = field(default_factory=dict)

    @property
    def operands(self) -> list[Tensor]:
        """All that it reads, in the order of ops::Buffers::inputs."""
        return self.inputs + [step.operand for step in self.epilogue if step.operand]
