"""The grid of a program, and the arrays and host scalars on it."""

from dataclasses import dataclass
from enum import Enum, auto
from math import prod

from model import INTEGER, REALS, Index, N, Type, constant
from scope import Dimension, Variable
from storage import Field, Host, M, bounds, deferred

LONG = [M, M, M, M - 5, M + N, M * 2, constant(64)]
MEDIUM = [N * 8, N * 13 - 7, N * 5 + 1, constant(33)]
SHORT = [N, N, N - 1, N + 5, constant(3), constant(5)]
CONTIGUOUS_FORMS = ["dummy"] * 8 + ["automatic", "allocatable", "module"] * 2
CONTIGUOUS_FORMS += ["component", "managed", "target"]


@dataclass(frozen=True)
class Axis:
    index: str
    extent: Index


@dataclass(frozen=True)
class Span:
    """The positions from `1 - before` to `extent + after`."""

    before: int
    after: int

    def offsets_within(self, other: "Span") -> range:
        return range(self.before - other.before, other.after - self.after + 1)


Box = dict[Axis, Span]  # in the order of an array's dimensions, or of a nest's loops


class Role(Enum):
    EXACT = auto()  # never assigned, and of so few bits that products are exact
    INPUT = auto()  # never assigned
    STATE = auto()  # filled at the start and compared at the end
    WORK = auto()  # neither, so its stores may be dropped
    LOCAL = auto()  # a thread's own


@dataclass(eq=False)
class Array:
    variable: Variable
    role: Role
    room: Box
    defined: Box | None  # the part that has values
    form: str = ""
    alias: Variable | None = None  # a pointer to it, with other bounds


@dataclass(eq=False)
class Scalar:
    name: str
    type: Type
    gain: float = 0  # see bodies.Term


def dimensions(room: Box) -> list[Dimension]:
    return [
        Dimension(constant(1 - span.before), axis.extent + (span.before + span.after))
        for axis, span in room.items()
    ]


class Data:
    def __init__(self, host: Host, rank: int, most_points: int, twist: float) -> None:
        self.host, self.pick, self.chance = host, host.pick, host.chance
        host.has_caller = True
        self.real = self.pick(REALS)
        self.axes = self.make_grid(rank, most_points)
        self.halo = self.pick([0, 0, 1, 1, 2, 3])
        self.twist = twist  # the chance that an array is transposed
        self.is_repeated = False  # within a time loop
        self.arrays: list[Array] = []  # the most recently assigned is last
        self.results: list[Scalar] = []  # of reductions
        self.scalars: dict[str, Scalar] = {}
        self.components: list[str] = []  # of a managed structure, which kernels take whole
        self.has_structure = self.chance(0.12)
        self.structure_type = host.program.global_name("mesh")
        host.declarations.append(f"integer({self.pick([4] * 9 + [8])}) :: i, j, k, l")

    def make_grid(self, rank: int, most_points: int) -> list[Axis]:
        while True:
            classes = [LONG, *(self.pick([LONG, MEDIUM, MEDIUM, SHORT]) for _ in range(rank - 1))]
            if self.chance(0.5):
                self.host.random.shuffle(classes)
            extents = [self.pick(each) for each in classes]
            if max(map(prod, zip(*(e.values for e in extents), strict=True))) <= most_points:
                return [Axis(*each) for each in zip("ijkl", extents, strict=False)]

    def scalar(self, use: str) -> Scalar:
        """A "factor" is a power of two, at most 1. A "divisor" is at least 1."""
        if use not in self.scalars:
            self.scalars[use] = Scalar(self.host.place_scalar(self.real).name, self.real)
            self.host.prologue.append(self.set_scalar(use, f"any_{self.real.tag}()"))
        return self.scalars[use]

    def set_scalar(self, use: str, source: str) -> str:
        value = f"1 + abs({source})/7" if use == "divisor" else f"merge(0.5, -1.0, {source} > 1)"
        return f"{self.scalars[use].name} = {value}"

    def new_array(self, role: Role, needed: Box, may_twist: bool = True) -> Array:
        """It has room for `needed`, and for the program's halo."""
        axes = [axis for axis in self.axes if axis in needed]
        if may_twist and self.chance(self.twist):
            axes = self.host.random.sample(axes, len(axes))
        halo = self.halo + self.chance(0.1)
        room = {a: Span(max(needed[a].before, halo), max(needed[a].after, halo)) for a in axes}
        is_odd = role in (Role.STATE, Role.WORK) and self.chance(0.12)
        of = self.pick([*REALS, INTEGER]) if is_odd else self.real
        variable = Variable(self.host.program.name("a"), of, dimensions(room))
        made = Array(variable, role, room, None if role == Role.WORK else room)
        if role == Role.WORK:
            self.place_work(made)
        else:
            self.place(made)
        self.arrays.insert(0, made)
        return made

    def place(self, array: Array) -> None:
        host, variable = self.host, array.variable
        fill = "fill_device" if array.role == Role.EXACT else "fill_rough"
        if self.has_structure and self.chance(0.8):
            array.form, of = "structure", variable.type
            colons = deferred(len(array.room))
            self.components.append(f"{of} MANAGED, allocatable :: {variable.name}({colons})")
            variable.name = f"mesh%{variable.name}"
            host.prologue += ["SYNCHRONIZE", f"allocate ({self.explicit(array)})"]
            host.fill_and_check(variable, fill)
            return
        array.form = self.pick(CONTIGUOUS_FORMS * 2 + ["strided", "strided dummy"])
        field = Field([variable], [None] * len(array.room))
        host.place_field(field, array.form, fill)
        if len(field.names) > 1 and not field.mirrored:
            array.alias = field.names[1]

    def explicit(self, array: Array, name: str = "") -> str:
        return f"{name or array.variable.name}({bounds(array.variable.dimensions)})"

    def place_work(self, array: Array) -> None:
        host, variable = self.host, array.variable
        array.form = self.pick(["automatic", "automatic", "allocatable", "module"])
        attributes, colons = f"{variable.type} DEVICE", deferred(len(array.room))
        if array.form == "automatic":
            host.declarations.append(f"{attributes} :: {self.explicit(array)}")
            return
        if array.form == "module":
            variable.name = host.program.global_name("w")
            declaration = f"{attributes}, allocatable, private :: {variable.name}({colons})"
            host.specification.append(declaration)
        else:
            host.declarations.append(f"{attributes}, allocatable :: {variable.name}({colons})")
        host.prologue.append(f"allocate ({self.explicit(array)})")
        if array.form == "module" or self.chance(0.5):
            host.epilogue.append(f"deallocate ({variable.name})")

    def assigned(self, array: Array, box: Box) -> None:
        """Notes that all of `box` now has values."""
        array.defined = array.defined or box
        self.arrays.remove(array)
        self.arrays.append(array)

    def peek(self, array: Array) -> list[str]:
        """Host code that reads one element, so that a work array is live after all."""
        assert array.defined
        if any(span.before < 0 or span.after < 0 for span in array.defined.values()):
            return []
        element = array.variable.subscripted([self.pick(["1", a.extent.text]) for a in array.room])
        copy = self.host.new_variable(array.variable.type, ())
        return ["SYNCHRONIZE"] * (array.form in ("managed", "structure")) + [
            f"{copy.name} = {element}"
        ]

    def finish(self) -> None:
        if self.components:
            lines = [f"type {self.structure_type}", *self.components, "end type"]
            self.host.specification += lines
            self.host.declarations.append(
                f"type({self.structure_type}) MANAGED, allocatable :: mesh"
            )
            self.host.prologue.insert(0, "allocate (mesh)")
