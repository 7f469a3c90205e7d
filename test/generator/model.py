"""Types, and expressions together with what is known of their values.

Every real that a program may branch on, convert or read again is a small multiple of a power of
two. Arithmetic on those is exact, so neither FMA nor the order of a sum can change it.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from operator import add, mul, sub


class Stuck(Exception):
    """The choices made so far lead to no valid program."""


@dataclass(frozen=True)
class Type:
    category: str
    kind: int = 0

    def __str__(self) -> str:
        return f"{self.category}({self.kind or 'item'})"

    @property
    def tag(self) -> str:
        return f"{self.category[0]}{self.kind or ''}"

    @property
    def bits(self) -> int:
        return 8 * self.kind

    @property
    def is_float(self) -> bool:
        return self.category in ("real", "complex")

    @property
    def capacity(self) -> int:
        """It holds every whole number up to this one."""
        return 1 << {4: 24, 8: 53}[self.kind] if self.is_float else (1 << self.bits - 1) - 1


INTEGERS = [Type("integer", kind) for kind in (1, 2, 4, 8)]
LOGICALS = [Type("logical", kind) for kind in (1, 2, 4, 8)]
REALS = [Type("real", kind) for kind in (4, 8)]
COMPLEXES = [Type("complex", kind) for kind in (4, 8)]
NUMBERS = INTEGERS + REALS + COMPLEXES
ITEM = Type("type")
TYPES = [*NUMBERS, *LOGICALS, ITEM]
INTEGER, LOGICAL = Type("integer", 4), Type("logical", 4)

# What a variable holds between statements, unless it is a wide integer or is never read.
SMALL, FRACTION = 16, 2


@dataclass(frozen=True)
class Value:
    text: str
    type: Type
    bound: int = 0  # of its magnitude, or of each part of a complex
    fraction: int = 0  # bits after the binary point
    is_primary: bool = True

    def __str__(self) -> str:
        """As an operand."""
        return self.text if self.is_primary else f"({self.text})"


def operation(text: str, of: Type, bound: int = 0, fraction: int = 0) -> Value:
    return Value(text, of, bound, fraction, is_primary=False)


def one_of(text: str, *values: Value) -> Value:
    """An expression whose elements all come from `values`."""
    bound, fraction = max(v.bound for v in values), max(v.fraction for v in values)
    return Value(text, values[0].type, bound, fraction)


def number(value: float, of: Type) -> str:
    text = f"{float(value) if of.is_float else value}" + f"_{of.kind}" * (of.kind != 4)
    return f"({text})" if value < 0 else text


@dataclass(frozen=True)
class Index:
    """A bound, extent or stride, with its value in each of a program's runs."""

    text: str
    values: tuple[int, ...]

    def __str__(self) -> str:
        return self.text

    @property
    def operand(self) -> str:
        return self.text if self.text.isalnum() else f"({self.text})"

    @property
    def is_constant(self) -> bool:
        return self.least == self.most

    @property
    def least(self) -> int:
        return min(self.values)

    @property
    def most(self) -> int:
        return max(self.values)

    def combine(self, symbol: str, apply: Callable[[int, int], int], by: "Index | int") -> "Index":
        other = constant(by) if isinstance(by, int) else by
        values = tuple(map(apply, self.values, other.values))
        if len(set(values)) == 1:
            return constant(values[0])
        for base in (N, S, self, other):
            offsets = set(map(sub, values, base.values))
            if len(offsets) == 1:
                stem, tail = re.split(r"(?=[+-]\d+$)|$", base.text, maxsplit=1)
                return Index(f"{stem}{offsets.pop() + int(tail or 0):+}".removesuffix("+0"), values)
        return Index(f"{self.operand}{symbol}{other.operand}", values)

    def __add__(self, other: "Index | int") -> "Index":
        return self.combine("+", add, other)

    def __sub__(self, other: "Index | int") -> "Index":
        return self.combine("-", sub, other)

    def __mul__(self, other: "Index | int") -> "Index":
        return self.combine("*", mul, other)


# Each program runs once for each pair of these arguments.
N = Index("n", (2, 3, 4))
S = Index("s", (-2, 1, -1))
Shape = tuple[Index, ...]


def constant(value: int) -> Index:
    return Index(str(value), (value,) * len(N.values))


def size(shape: Shape) -> Index:
    return shape[0] * size(shape[1:]) if shape else constant(1)


def listed(*items: object) -> str:
    """An argument list, without the absent ones."""
    return ", ".join(i.text if isinstance(i, Value) else str(i) for i in items if i != "")
