"""A procedure under construction. Its variables are made when an expression first needs them."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from random import Random
from typing import TypeVar

from model import (
    FRACTION,
    INTEGERS,
    SMALL,
    TYPES,
    Index,
    N,
    Shape,
    Stuck,
    Type,
    Value,
    constant,
    listed,
    size,
)

T = TypeVar("T")

# For each type the pool has SLOTS cubes with sides of SIDE. Even slots of integers are wide.
SIDE, SLOTS = 6, 12


@dataclass(frozen=True)
class Dimension:
    lower: Index
    extent: Index

    @property
    def upper(self) -> Index:
        return self.lower + self.extent - 1


@dataclass(eq=False)
class Variable:
    name: str
    type: Type
    dimensions: list[Dimension]
    bound: int = SMALL
    form: str = "explicit"  # or "assumed shape", "assumed size"
    attributes: list[str] = field(default_factory=list)
    is_definable: bool = True
    alias_of: "Variable | None" = None

    @property
    def shape(self) -> Shape:
        return tuple(d.extent for d in self.dimensions)

    @property
    def fraction(self) -> int:
        return FRACTION if self.type.is_float else 0

    @property
    def root(self) -> "Variable":
        return self.alias_of.root if self.alias_of else self

    def subscripted(self, subscripts: Sequence[str]) -> str:
        return f"{self.name}({listed(*subscripts)})"

    def declaration(self) -> str:
        bounds = [f"{d.lower}:{d.upper}".removeprefix("1:") for d in self.dimensions]
        if self.form == "assumed shape":
            bounds = [f"{d.lower}:" for d in self.dimensions]
        elif self.form == "assumed size":
            bounds[-1] = f"{self.dimensions[-1].lower}:*"
        array = f"({listed(*bounds)})" if bounds else ""
        return f"{listed(self.type, *self.attributes)} :: {self.name}{array}"


@dataclass(frozen=True)
class Loop:
    index: Value
    first: Index
    step: Index
    trips: Index
    label: str = ""  # if EXIT and CYCLE may name it

    @property
    def position(self) -> str:
        """Counts the iterations from 0."""
        offset = f"({self.index} - {self.first.operand})"
        return offset if self.step.text == "1" else f"({offset}/{self.step.operand})"


class Program:
    """What the procedures of one seed share."""

    def __init__(self, seed: int, random: Random) -> None:
        self.seed = seed
        self.random = random
        # Few types, so that statements meet in the same variables.
        self.favourites = random.sample(TYPES, 2)
        self.loyalty = 0.7  # the chance that a type is one of those
        self.uniformity = 0.5  # that operands have their result's type
        self.thrift = 0.85  # that a designator looks for a variable before it makes one
        self.rules = RULES
        self.procedures: list[str] = []
        self.counts: Counter[str] = Counter()

    def name(self, prefix: str) -> str:
        self.counts[prefix] += 1
        return f"{prefix}{self.counts[prefix]}"

    def global_name(self, prefix: str) -> str:
        return f"{self.name(prefix)}_{self.seed}"

    def slot(self, component: str, parity: int) -> int:
        self.counts[f"{component}/{parity}"] += 1
        slot = 2 * self.counts[f"{component}/{parity}"] - parity
        if slot > SLOTS:
            raise Stuck
        return slot


Rule = Callable[["Scope", Type, Shape], Value | None]
LEAVES: dict[str, list[Rule]] = {}
RULES: dict[str, list[Rule]] = {}
Statement = Callable[["Scope"], list[str]]


def rule(
    categories: str = "integer real complex logical type",
    weight: int = 1,
    table: dict[str, list[Rule]] = RULES,
) -> Callable[[Rule], Rule]:
    """Registers a way to write an expression. It returns None if the shape does not suit it."""

    def register(function: Rule) -> Rule:
        for category in categories.split():
            table.setdefault(category, []).extend([function] * weight)
        return function

    return register


class Scope:
    highest_rank = 3  # of a reduction's operand
    most_unpacked = 12  # elements in a result of UNPACK
    forall_target_depth = 0  # at -1 its subscripts do not depend on data

    def __init__(self, program: Program, caller: "Scope | None" = None) -> None:
        self.program = program
        self.random = program.random
        self.caller = caller
        self.rules: dict[str, list[Rule]] | None = None  # if not the program's
        self.depth: int = caller.depth if caller else 0  # how much deeper expressions may nest
        self.is_pure = self.is_elemental = False
        self.simple: list[Statement] = []  # the statements to choose from, if not the usual ones
        self.visible: list[Variable] = []
        self.loops: list[Loop] = []
        self.dummies: list[Variable] = []
        self.actuals: list[str] = []
        self.locals: list[Variable] = []
        self.declarations: list[str] = []
        self.prologue: list[str] = []
        self.epilogue: list[str] = []

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def pick(self, choices: Sequence[T]) -> T:
        return self.random.choice(choices)

    def type(self, among: Sequence[Type] = TYPES) -> Type:
        favourites = [t for t in self.program.favourites if t in among]
        is_loyal = favourites and self.chance(self.program.loyalty)
        return self.pick(favourites if is_loyal else among)

    def extent(self) -> Index:
        if self.chance(0.5):
            return N + self.pick([0, 0, 0, 1, -1, -2])
        return constant(self.pick([1, 2, 2, 3, 3, 4]))

    def shape(self, ranks: Sequence[int] = (0, 0, 1, 1, 1, 1, 2, 2, 3)) -> Shape:
        return tuple(self.extent() for _ in range(self.pick(ranks)))

    def lower_bound(self) -> Index:
        return self.pick([*map(constant, (1, 1, 1, 0, -3, 2)), N, constant(0) - N])

    def spelled(self, subscript: Index) -> str:
        return subscript.text

    def value(self, of: Type, shape: Shape = ()) -> Value:
        is_leaf = self.depth <= 0 or not self.chance(0.8)
        rules = LEAVES if is_leaf else self.rules or self.program.rules
        with self.nested(self.depth - 1):
            for _ in range(200):
                if value := self.pick(rules[of.category])(self, of, shape):
                    return value
        raise Stuck

    def conformable(self, of: Type, shape: Shape) -> Value:
        return self.value(of, () if self.chance(0.3) else shape)

    @contextmanager
    def nested(self, depth: int) -> Iterator[None]:
        outer, self.depth = self.depth, depth
        yield
        self.depth = outer

    @contextmanager
    def inside(self, *loops: Loop) -> Iterator[None]:
        outer, self.loops = self.loops, [*self.loops, *loops]
        yield
        self.loops = outer

    @contextmanager
    def seeing(self, variable: Variable, hidden: Sequence[Variable] = ()) -> Iterator[None]:
        self.visible = [v for v in self.visible if v not in hidden] + [variable]
        yield
        self.visible = [v for v in self.visible if v is not variable] + list(hidden)

    def loop(self, trips: Index, step: Index, of: Type, label: str = "") -> tuple[Loop, str]:
        """A loop over a new index, and its limits with `{0}` between them."""
        name, first = self.program.name("i"), self.lower_bound()
        self.declarations.append(f"{of} :: {name}")
        limits = f"{name} = {first}{{0}}{first + (trips - 1) * step}"
        limits += f"{{0}}{step}" * (step.text != "1")
        bound = max(40, trips.most * max(map(abs, step.values)) + 4)
        return Loop(Value(name, of, bound), first, step, trips, label), limits

    def new_variable(self, of: Type, shape: Shape, component: str = "") -> Variable:
        """One with defined contents, which are compared at the end. It is not yet visible."""
        if size(shape).most > SIDE**3 or (shape and self.is_elemental):
            raise Stuck
        dimensions = [Dimension(self.lower_bound(), extent) for extent in shape]
        variable = Variable(self.program.name("v"), of, dimensions)
        if shape and all(e.most <= SIDE for e in shape) and self.chance(0.3):
            variable.form = "assumed shape"
        if self.caller:
            source = self.caller.new_variable(of, shape, component)
            variable.bound, actual = source.bound, source.name
        else:
            actual = self.place_in_pool(variable, component or of.tag)
        self.actuals.append(actual)
        if self.is_pure:
            variable.attributes.append("intent(in)")
        elif self.chance(0.2):
            dummy = replace(variable, name=f"{variable.name}_in", attributes=[])
            variable.form = "explicit"
            self.dummies.append(dummy)
            self.locals.append(variable)
            self.prologue.append(f"{variable.name} = {dummy.name}")
            self.epilogue.append(f"{dummy.name} = {variable.name}")
            return variable
        self.dummies.append(variable)
        return variable

    def variable_for(self, use: str, of: Type, shape: Shape) -> Variable:
        """A new one, which will be visible, for a designator with this use."""
        return self.new_variable(of, shape)

    def place_in_pool(self, variable: Variable, component: str) -> str:
        is_wide = self.chance(0.5)
        if is_wide and variable.type in INTEGERS:
            variable.bound = variable.type.capacity + 1
        subscripts = ["1", "1", "1"]
        if variable.form == "assumed shape":
            axes = sorted(self.random.sample(range(3), len(variable.shape)))
            for axis, extent in zip(axes, variable.shape, strict=True):
                subscripts[axis] = self.pick([f"1:{extent}", f"{extent}:1:-1"])
        elif not variable.shape:
            subscripts = [str(self.random.randint(1, SIDE)) for _ in subscripts]
        return f"d%{component}({listed(*subscripts, self.program.slot(component, not is_wide))})"

    def finish(self, kind: str, body: list[str], suffix: str = "") -> str:
        """Adds the procedure to the program, and returns a reference to it."""
        name = self.program.global_name("p")
        dummies = listed("n", "s", *(v.name for v in self.dummies))
        lines = [
            f"DEVICE_TOO {kind} {name}({dummies}){suffix}",
            f"integer, {'intent(in)' if self.is_pure else 'value'} :: n, s",
            *self.declarations,
            *(v.declaration() for v in self.dummies + self.locals),
            *self.prologue,
            *body,
            *self.epilogue,
        ]
        self.program.procedures += [lines[0], *indented(lines[1:]), f"end {kind.split()[-1]}"]
        return f"{name}({listed('n', 's', *self.actuals)})"


def indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]
