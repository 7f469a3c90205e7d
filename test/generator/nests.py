"""`!$cuf` nests whose iterations are independent, as far as device arrays go.

The body sees no device array as it is, but views: `a(i - 1, :, j)` is a variable of rank 1. All
views of a field that the nest writes have the same subscripts on the mapped axes, so whatever the
statements of statements.py do with them stays within one iteration's elements.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from math import prod

from calls import device_procedure
from designators import literal, part_of
from elementals import comparison, sum_of
from model import (
    COMPLEXES,
    INTEGER,
    INTEGERS,
    LOGICALS,
    NUMBERS,
    REALS,
    SMALL,
    Index,
    S,
    Shape,
    Type,
    Value,
    constant,
    listed,
    number,
    operation,
)
from ranges import fit, storable
from scope import Dimension, Loop, Scope, Statement, Variable, indented
from statements import (
    associate,
    block,
    call,
    condition,
    forall,
    plain,
    result,
    statement,
    where,
)
from storage import Field, Host, either, wait_for

STEPS = [*map(constant, [1] * 14 + [-1, -1, 2, -2, 3]), S]
# A statement runs at most this often for each trip of the loops that are known: DO WHILE is not.
HIDDEN_TRIPS = 16


@dataclass(eq=False)
class View(Variable):
    array: str = ""
    pattern: list[str] = field(default_factory=list)  # its subscripts, with ":" for each free one

    def subscripted(self, subscripts: Sequence[str]) -> str:
        rest = iter(subscripts)
        return f"{self.array}({listed(*(next(rest) if s == ':' else s for s in self.pattern))})"


@dataclass(frozen=True)
class Placement:
    """Where an iteration falls in a dimension: `offset + scale*position`, from either end."""

    scale: int
    offset: int
    is_backward: bool


@dataclass
class Reduction:
    operator: str
    variable: Variable


@dataclass
class Sweep:
    """A loop over an axis of the grid."""

    axis: int
    loop: Loop
    last: str
    spellings: list[tuple[str, int]]  # variables that hold the index plus a constant
    before: list[str] = field(default_factory=list)  # statements between it and the loop around it
    after: list[str] = field(default_factory=list)

    def limits(self, separator: str) -> str:
        step = f"{separator}{self.loop.step}" * (self.loop.step.text != "1")
        return f"{self.loop.index} = {self.loop.first}{separator}{self.last}{step}"


def plus(text: str, offset: Index) -> str:
    if offset.is_constant:
        return f"{text} {'-+'[offset.least > 0]} {abs(offset.least)}" if offset.least else text
    return f"{text} + {offset.operand}"


class Nest(Scope):
    def __init__(self, host: Host, before: "Nest | None", is_concurrent: bool) -> None:
        """`before` is the nest that it follows, whose loops it is likely to share."""
        super().__init__(host.program)
        self.host, self.declarations = host, host.declarations
        self.depth = self.pick([1, 1, 2])
        self.is_concurrent = is_concurrent
        self.sweeps: list[Sweep]  # the outermost is first
        self.mapped: int  # how many of them the directive shares out
        if before and self.chance(0.6):
            self.sweeps = [self.sweep(s.axis, s.loop.step) for s in before.sweeps]
            self.mapped = before.mapped
        else:
            axes = list(reversed(range(len(host.grid))))
            if self.chance(0.25):
                axes = self.random.sample(axes, self.random.randint(1, len(axes)))
            self.sweeps = [self.sweep(axis, self.pick(STEPS)) for axis in axes]
            self.mapped = self.pick([len(axes), len(axes), self.random.randint(1, len(axes))])
        self.loops = [sweep.loop for sweep in self.sweeps]
        self.mapped_axes = [sweep.axis for sweep in self.sweeps[: self.mapped]]
        self.reductions: list[Reduction] = []
        self.privates: list[Variable] = []
        self.assigned: list[Variable] = []
        self.locality: list[str] = []
        self.body: list[str] = []
        self.simple = [store] * 12 + [reduce] * 2 + [define] * 2
        if self.chance(0.1):
            self.simple = [store, reduce, plain, plain, result, where, forall, associate, block]
            # A DO CONCURRENT can call only pure procedures.
            self.simple += [call] * 3 * (not self.is_concurrent)
        for depth in range(len(self.sweeps)):
            if self.chance(0.1):
                self.add_neighbour(depth)
        self.choose_fields()

    def sweep(self, axis: int, step: Index) -> Sweep:
        interior, of = self.host.grid[axis], self.pick([INTEGER] * 9 + [INTEGERS[3]])
        low, high = interior.lower, interior.upper
        first, last = (low, high.text) if step.least > 0 else (high, low.text)
        if not step.is_constant:
            ends = zip(step.values, low.values, high.values, strict=True)
            first = Index(
                f"merge({low}, {high}, s > 0)", tuple(a if k > 0 else b for k, a, b in ends)
            )
            last = f"merge({high}, {low}, s > 0)"
        trips = interior.extent
        if step.text not in ("1", "-1"):
            counts = (-(-e // abs(k)) for e, k in zip(trips.values, step.values, strict=True))
            trips = Index(f"({trips} + abs({step}) - 1)/abs({step})", tuple(counts))
        name = self.host.temporary(of, "ijk"[axis])
        index = Value(name, of, max(high.most, -low.least, 1))
        return Sweep(axis, Loop(index, first, step, trips), last, [(name, 0)])

    def add_neighbour(self, depth: int) -> None:
        """A line such as `km = k - 1`, whose variable subscripts may then use."""
        sweep, inner = self.sweeps[depth], max(depth + 1, self.mapped * self.is_concurrent)
        place = self.sweeps[inner].before if inner < len(self.sweeps) else self.body
        name, offset = self.host.declare(INTEGER, "near"), self.pick([-1, 1])
        place.append(f"{name} = {plus(sweep.loop.index.text, constant(offset))}")
        sweep.spellings.append((name, offset))

    # ---- Views ----

    def placement(self, of: Field, dimension: int, is_central: bool) -> Placement:
        axis, room = of.axes[dimension], of.variable.shape[dimension]
        assert axis is not None
        extent = self.host.grid[axis].extent
        scale = (
            2
            if (room - extent * 2).least >= 0 and self.chance(0.3 if extent.most < 5 else 0.8)
            else 1
        )
        slack = min((room - extent * scale).least + scale - 1, 4)
        offset = slack // 2 if is_central and self.chance(0.8) else self.random.randint(0, slack)
        return Placement(scale, offset, self.chance(0.06))

    def subscript(self, sweep: Sweep, within: Dimension, at: Placement, is_mirrored: bool) -> str:
        index, ahead = self.pick(sweep.spellings)
        start = constant(at.offset) - (self.host.grid[sweep.axis].lower + ahead) * at.scale
        scaled = f"{at.scale}*{index}".removeprefix("1*")
        if at.is_backward != is_mirrored:
            return f"{(within.upper - start).operand} - {scaled}"
        return plus(scaled, within.lower + start)

    def view(self, of: Field, fixed: dict[int, Placement], is_definable: bool) -> View:
        """`fixed` has the placements that every view of the field must have in this nest."""
        name, sweeps = self.pick(of.names), {sweep.axis: sweep for sweep in self.sweeps}
        pattern, free = [], []
        for d, (axis, within) in enumerate(zip(of.axes, name.dimensions, strict=True)):
            if axis in sweeps:
                at = fixed.get(d) or self.placement(of, d, is_central=False)
                pattern.append(
                    self.subscript(sweeps[axis], within, at, d == 0 and name in of.mirrored)
                )
            else:
                pattern.append(":")
                free.append(within)
        made = View(f"{name.name}({listed(*pattern)})", name.type, free, name.bound)
        made.array, made.pattern = name.name, pattern
        made.is_definable, made.alias_of = is_definable, of.variable
        return made

    def own_placements(self, of: Field) -> dict[int, Placement]:
        mapped = (d for d, axis in enumerate(of.axes) if axis in self.mapped_axes)
        return {d: self.placement(of, d, is_central=True) for d in mapped}

    def own_views(self, of: Field, count: int) -> list[View]:
        fixed = self.own_placements(of)
        return [self.view(of, fixed, is_definable=True) for _ in range(count)]

    def write(self, of: Field) -> None:
        """Several views of it give recurrences along an inner loop, or use its pointers."""
        count = 2 if len(of.names) > 1 or self.mapped < len(self.sweeps) else 1
        self.visible[:0] = self.own_views(of, count)  # a designator prefers the last variable
        self.host.fields.remove(of)
        self.host.fields.append(of)

    def through_function(self, view: View) -> Variable:
        """Only the callee names the array, which is the module's."""
        subscripts = listed(*(f"k{d}" for d in range(len(view.pattern))))
        lines = [f"integer, value :: {subscripts}", f"{{name}} = {view.array}({subscripts})"]
        name = device_procedure(self, f"pure {view.type} function", subscripts, lines)
        return replace(view, name=f"{name}({listed(*(f'int({s})' for s in view.pattern))})")

    def read(self, of: Field) -> None:
        """The first view is often where a nest would write, so that the two could be fused."""
        for count in range(self.pick([1, 2, 3])):
            fixed = self.own_placements(of) if not count and self.chance(0.6) else {}
            view = self.view(of, fixed, is_definable=False)
            is_number = not view.dimensions and view.type in INTEGERS + REALS
            is_hidden = of.is_in_module and is_number and self.chance(0.5)
            self.visible.append(self.through_function(view) if is_hidden else view)
        if self.chance(0.15):
            whole = self.pick(of.names)
            self.visible.append(replace(whole, is_definable=False, alias_of=of.variable))

    def choose_fields(self) -> None:
        known = list(self.host.fields)
        for of in known[-3:]:
            if set(self.mapped_axes) <= set(of.axes) and self.chance(0.35):
                self.write(of)
            else:
                self.read(of)
        if not known:
            of_numbers = self.type(NUMBERS) if self.chance(0.7) else self.type()
            self.read(self.host.usable_field(of_numbers, range(len(self.host.grid))))
        scalars = (v for v in self.host.scalars[-2:] if self.chance(0.6))
        self.visible[:0] = [replace(v, is_definable=False) for v in scalars]

    def new_variable(self, of: Type, shape: Shape, component: str = "") -> Variable:
        return self.own_views(self.host.new_field(of, self.mapped_axes, shape), 1)[0]

    def variable_for(self, use: str, of: Type, shape: Shape) -> Variable:
        if use != "read":
            return self.own_views(self.host.usable_field(of, self.mapped_axes, shape), 1)[0]
        if not shape and self.chance(0.85):
            attribute = self.pick([""] * 7 + ["DEVICE", "CONSTANT"])
            scalar = self.host.any_scalar(of, attribute)
            self.host.scalars.append(self.host.filled(scalar))
            return replace(scalar, is_definable=False)
        axes = [s.axis for s in self.sweeps if self.chance(0.6)]
        made = self.host.new_field(of, axes or ([] if shape else self.mapped_axes), shape)
        return self.view(made, {}, is_definable=False)

    # ---- Scalars ----

    def value(self, of: Type, shape: Shape = ()) -> Value:
        """Its operands are seldom the same, and a condition mostly depends on the data."""
        if not shape and self.visible and self.chance(0.7):
            self.visible.insert(0, self.visible.pop())
        if of in LOGICALS and self.depth == 0 and self.chance(0.8):
            with self.nested(-1):
                return comparison(self, of, shape) or super().value(of, shape)
        return super().value(of, shape)

    def stored(self, target: Variable, kept: Sequence[Variable] = ()) -> str:
        """An assignment of an operation's result to the scalar. It also depends on `kept`."""
        of = target.type
        with self.nested(max(self.depth - 1, 0)):
            value = self.pick(self.program.rules[of.category])(self, of, ()) or self.value(of)
        for other in (v for v in kept if v.type == of and of in NUMBERS + LOGICALS):
            a, b = value, Value(other.name, of, other.bound, other.fraction)
            value = operation(f"{a} .neqv. {b}", of) if of in LOGICALS else sum_of(self, of, a, b)
        value = storable(self, value, of, target.bound)
        return f"{target.name} = {value.text}"

    def add_private(self) -> Variable:
        """A scalar that each iteration assigns before it uses it, and that is dead afterwards."""
        of = self.pick(self.visible).type if self.chance(0.8) else self.type()
        private = Variable(self.host.temporary(of, "t"), of, [], 256 if of.kind > 2 else SMALL)
        with self.nested(1):
            self.body.append(self.stored(private))
        self.visible.append(private)
        self.privates.append(private)
        self.assigned.append(private)
        if self.is_concurrent and self.chance(0.5):
            self.locality.append(f"local({private.name})")
        return private

    def add_accumulator(self, depth: int) -> None:
        """A scalar that the loop at this depth carries, and that is stored when the loop ends."""
        of, sweep = self.type(NUMBERS), self.sweeps[depth]
        total = Variable(self.host.temporary(of, "total"), of, [])
        totals = self.host.usable_field(of, [outer.axis for outer in self.sweeps[:depth]])
        sweep.before.append(f"{total.name} = {literal(self, of, 8)}")
        self.body.append(self.stored(total, [total]))
        sweep.after.append(f"{self.own_views(totals, 1)[0].name} = {total.name}")
        self.visible.append(replace(total, is_definable=False))

    def add_reduction(self) -> Reduction:
        """The variable is not visible in the body. Later nests may read it."""
        of = self.type([*INTEGERS[2:], *REALS, *COMPLEXES, LOGICALS[2]])
        attribute = self.pick([""] * 4 + ["DEVICE", "MANAGED"])
        made = Reduction(self.pick(OPERATORS[of.category]), self.host.any_scalar(of, attribute))
        name = made.variable.name
        self.prologue += [*wait_for(made.variable), f"{name} = {literal(self, of, 8)}"]
        self.epilogue += [*wait_for(made.variable), self.host.check(made.variable)]
        self.reductions.append(made)
        return made

    # ---- The text ----

    def launch(self) -> str:
        def shape(extents: Sequence[int]) -> str:
            items = [self.pick(["*", "*", *map(str, extents)]) for _ in range(self.mapped)]
            return f"({listed(*items)})" if self.mapped > 1 else items[0]

        if self.chance(0.5):
            return self.pick([" <<<*, *>>>", " <<<*, *>>>", ""])
        block = self.pick(["*", shape([1, 3, 4, 8] if self.mapped > 1 else [1, 7, 32, 64, 256])])
        if self.chance(0.15):
            sides = [self.pick(["2", "n", "8"]) if d < self.mapped else 1 for d in range(3)]
            block = f"dim3({listed(*sides)})"
        stream = self.pick(["", "", "0, stream", "stream=stream"])
        return f" <<<{listed(self.pick(['*', shape([1, 2, 5])]), block, stream)}>>>"

    def directive(self) -> str:
        count = f"({self.mapped})" if self.mapped > 1 or self.chance(0.3) else ""
        named = (r for r in self.reductions if r.variable.name.isidentifier() and self.chance(0.4))
        clauses = "".join(
            f" {self.pick(['reduce', 'reduction'])}({r.operator}:{r.variable.name})" for r in named
        )
        return f"!$cuf kernel do{count}{self.launch()}{clauses}"

    def text(self) -> list[str]:
        lines = self.body
        for depth, sweep in reversed(list(enumerate(self.sweeps))):
            if not self.is_concurrent or depth >= self.mapped:
                lines = [f"do {sweep.limits(', ')}", *indented(lines), "end do"]
                lines = sweep.before + lines + sweep.after
        if self.is_concurrent:
            mapped = self.sweeps[: self.mapped]
            mask = f"mod({self.pick(mapped).loop.index} + n, 3) /= 0" * self.chance(0.25)
            header = f"do concurrent ({listed(*(sweep.limits(':') for sweep in mapped), mask)})"
            opening = (
                either([" ".join([header, *self.locality])], [header])
                if self.locality
                else [header]
            )
            lines = [*opening, *indented(lines), "end do"]
        return [*self.prologue, self.directive(), *lines, *self.epilogue]


OPERATORS = {
    "integer": ["+", "+", "+", "*", "max", "min", "iand", "ior", "ieor"],
    "real": ["+", "+", "+", "*", "max", "min"],
    "complex": ["+", "+", "*"],
    "logical": [".and.", ".or.", ".eqv.", ".neqv."],
}


def in_nest(function: Callable[[Nest], list[str]]) -> Statement:
    def apply(c: Scope) -> list[str]:
        assert isinstance(c, Nest)
        return function(c)

    return apply


def update(c: Nest, reduction: Reduction) -> str:
    """One statement of the reduction, whose result no order of the iterations can change."""
    variable, operator = reduction.variable, reduction.operator
    name, of = variable.name, variable.type
    if of in LOGICALS:
        if operator in (".and.", ".or.") and c.chance(0.3):
            return f"if ({condition(c)}) {name} = {'.true.' if operator == '.or.' else '.false.'}"
        return f"{name} = {name} {operator} {c.value(of)}"
    if operator == "*":
        factor = f"merge({number(-1, of)}, {number(1, of)}, {condition(c)})"
        return f"{name} = {name}*{factor}"
    value = storable(c, c.value(of), of, 1 << 14)
    if operator == "+":
        times = HIDDEN_TRIPS * prod(max(loop.trips.most, 1) for loop in c.loops)
        value = fit(c, value, ((of.capacity >> variable.fraction) - variable.bound) // (2 * times))
        variable.bound += times * value.bound
        return f"{name} = " + c.pick(
            [f"{name} + {value}"] * 2 + [f"{value} + {name}", f"{name} - {value}"]
        )
    variable.bound = max(variable.bound, 2 * value.bound)
    if operator in ("max", "min") and c.chance(0.3):
        return f"if ({value} {'>' if operator == 'max' else '<'} {name}) {name} = {value.text}"
    return f"{name} = {operator}({listed(*c.random.sample([name, value.text], 2))})"


@in_nest
def reduce(c: Nest) -> list[str]:
    reduction = c.pick(c.reductions) if c.reductions and c.chance(0.4) else c.add_reduction()
    with c.nested(1):
        return [update(c, reduction)]


def assign(c: Nest, target: Variable, kept: list[Variable]) -> list[str]:
    """To one of its elements. What an earlier statement stored there is mostly not lost."""
    with c.nested(0):
        element = replace(target, name=str(part_of(c, target, target.type, (), "write")))
    if target.root in c.assigned and c.chance(0.8):
        kept = [*kept, element]
    c.assigned.append(target.root)
    with c.nested(max(c.depth, 1) + c.chance(0.2)):
        return [c.stored(element, kept)]


@in_nest
def store(c: Nest) -> list[str]:
    def targets() -> list[Variable]:
        return [v for v in c.visible if v.is_definable and v not in c.privates]

    if not targets():
        of = c.pick(c.privates or c.visible).type if c.chance(0.8) else c.type()
        c.write(c.host.usable_field(of, range(len(c.host.grid))))
    return assign(c, c.pick(targets()), c.privates)


@in_nest
def define(c: Nest) -> list[str]:
    return assign(c, c.pick(c.privates), []) if c.privates else store(c)


@dataclass(frozen=True)
class Hazard:
    add: Callable[[Nest], None]  # to the body; it may make more variables visible to the rest
    is_concurrent: bool = False


def nest(host: Host, before: Nest | None, special: Hazard | None = None) -> Nest:
    c = Nest(host, before, special.is_concurrent if special else host.chance(0.15))
    if c.chance(0.35):
        c.add_private()
    if c.mapped < len(c.sweeps) and c.chance(0.4):
        c.add_accumulator(c.mapped)
    elif not c.is_concurrent and c.mapped > 1 and c.chance(0.04):
        c.add_accumulator(1)
    if not c.is_concurrent and c.mapped > 1 and c.chance(0.05):
        outer, inner = c.sweeps[:2]
        if inner.loop.step.text == "1":
            inner.last = f"min({inner.last}, int({outer.loop.index}) + 2)"
    if c.chance(0.05):
        c.body.append(f"if ({condition(c)}) cycle")
    if special:
        special.add(c)
    for _ in range(c.pick([0, 0, 1] if special else [0, 0, 1, 1, 1, 2])):
        c.body += statement(c)
    if not (c.assigned[len(c.privates) :] or c.reductions or special) or c.chance(0.5):
        c.body += reduce(c) if c.chance(0.15) else store(c)
    host.scalars += [reduction.variable for reduction in c.reductions]
    return c
