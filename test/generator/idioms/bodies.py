"""The statements of one iteration of a nest, or of one thread of a kernel.

All references to an array that the body assigns have the same subscripts on the mapped axes, which
keeps the iterations independent. Along the other axes, which inner loops run, anything goes.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import ceil, log2

from model import INTEGER, Index, Type, listed, number
from nests import plus
from scope import Variable, indented

from .data import Array, Axis, Box, Data, Role, Scalar, Span, dimensions

# For each, 16 * (1 + x)**p is at least 0.0007 from a half for every x of an exact array.
POWERS = [0.5, 1.5, -0.5, -1.5, 0.25, 0.75, 2.0, -1.0, 1.25]
WHOLE = Span(0, 0)


@dataclass(frozen=True)
class Term:
    """Its gain is how much it can magnify values that may come round again through a loop."""

    text: str
    gain: float = 0

    def __str__(self) -> str:
        return self.text


class Body:
    """Of a `!$cuf` nest. The other forms differ in how they spell things."""

    has_sections = False

    def __init__(self, data: Data, mapped: Box) -> None:
        self.data, self.pick, self.chance = data, data.pick, data.chance
        self.real, self.mapped = data.real, mapped
        self.active = dict(mapped)  # the loops that enclose the statement in hand
        self.targets: dict[Array, dict[Axis, int]] = {}  # with their offsets on the mapped axes
        self.operands: list[Array] = []
        self.privates: list[Scalar] = []
        self.reach = self.pick([0, 0, 0.4, 0.8])  # the chance that a subscript has an offset
        self.reads_targets = True
        self.is_plain = self.chance(0.6)  # no odd subscripts, and few calls

    # ---- Names ----

    def declare(self, of: Type, prefix: str, suffix: str = "") -> str:
        return self.data.host.declare(of, prefix, suffix)

    def scalar(self, scalar: Scalar) -> Term:
        return Term(scalar.name, scalar.gain)

    def named(self, array: Array) -> Variable:
        return array.alias if array.alias and self.chance(0.5) else array.variable

    def subscript(self, axis: Axis, offset: Index) -> str:
        return plus(axis.index, offset)

    def index(self) -> str:
        return self.pick(list(self.active)).index

    # ---- References ----

    def element(self, array: Array, at: dict[Axis, int | str]) -> str:
        """A number is an offset from the axis's index, and a string is a whole subscript."""
        name, subscripts = self.named(array), []
        pairs = zip(name.dimensions, array.variable.dimensions, strict=True)
        for axis, (theirs, own) in zip(array.room, pairs, strict=True):
            where, shift = at.get(axis, 0), theirs.lower - own.lower
            is_offset = isinstance(where, int)
            subscripts.append(
                self.subscript(axis, shift + int(where)) if is_offset else plus(str(where), shift)
            )
        return name.subscripted(subscripts)

    def position(self, axis: Axis, within: Span) -> int | str:
        span = self.active.get(axis)
        is_odd = not self.is_plain and not self.has_sections and self.chance(0.12)
        if not span or (is_odd and min(within.before, within.after) >= 0 and self.chance(0.5)):
            return self.pick(["1", axis.extent.text])
        if is_odd and 0 in Span(span.after, span.before).offsets_within(within):
            return f"{(axis.extent + 1).operand} - {axis.index}"
        offsets = span.offsets_within(within)
        return 0 if 0 in offsets and not self.chance(self.reach) else self.pick(offsets)

    def can_read(self, array: Array) -> bool:
        if not array.defined or (array in self.targets and not self.reads_targets):
            return False
        fixed = self.targets.get(array, {})
        for axis, within in array.defined.items():
            offsets = self.active.get(axis, WHOLE).offsets_within(within)
            if (axis in fixed and fixed[axis] not in offsets) or not offsets:
                return False
            if axis not in self.active and 0 not in offsets:
                return False
        return not self.has_sections or self.conforms(array)

    def conforms(self, array: Array) -> bool:
        return list(array.room) == [axis for axis in self.data.axes if axis in self.active]

    def read(self, array: Array, along: dict[Axis, int | str] | None = None) -> Term:
        assert array.defined
        at = {axis: self.position(axis, within) for axis, within in array.defined.items()}
        text = self.element(array, {**at, **(along or {}), **self.targets.get(array, {})})
        if array.variable.type != self.real:
            text = f"real({text}, {self.real.kind})"
        is_variable = array.role not in (Role.EXACT, Role.INPUT)
        comes_round = self.data.is_repeated or array in self.targets or array.role == Role.LOCAL
        return Term(text, is_variable and comes_round)

    def input(self, role: Role, axes: list[Axis] | None = None) -> Array:
        """One that is never assigned, over these axes or mostly over all that are active."""
        if axes is None:
            axes = list(self.active)
            if not self.has_sections and self.chance(0.2):
                axes = [self.pick(axes)]
        known = [
            array
            for array in self.data.arrays
            if array.role == role and set(array.room) == set(axes) and self.can_read(array)
        ]
        if known and self.chance(0.75):
            return self.pick(known)
        more = self.pick([1, 1, 2]) * self.chance(self.reach)
        needed = {a: Span(self.active[a].before + more, self.active[a].after + more) for a in axes}
        return self.data.new_array(role, needed, not self.has_sections)

    def operand(self) -> Term:
        return self.read(self.operand_array())

    def operand_array(self) -> Array:
        """A body reads a few arrays, and first of all the one that was assigned last."""
        usable = [a for a in self.operands if self.can_read(a)]
        if usable and not self.chance(0.7 / len(usable)):
            return self.pick(usable)
        recent = [
            array
            for array in self.data.arrays[-4:]
            if array not in usable
            and self.can_read(array)
            and (array not in self.targets or self.chance(0.4))
            and (set(array.room) <= set(self.active) or self.chance(0.2))
        ]
        if recent and self.chance(0.8):
            self.operands.append(self.pick(recent) if usable else recent[-1])
        else:
            self.operands.append(self.input(Role.INPUT))
        return self.operands[-1]

    def stencil(self) -> Term:
        """The neighbours along one axis."""
        array = self.operand_array()
        assert array.defined
        axes = [a for a in array.room if a in self.active and a not in self.targets.get(array, {})]
        if not axes:
            return self.read(array)
        axis = self.pick([axes[-1], self.pick(axes)])
        centre = {a: 0 for a in axes if 0 in self.active[a].offsets_within(array.defined[a])}
        offsets = self.active[axis].offsets_within(array.defined[axis])[:5]
        terms = [self.read(array, {**centre, axis: offset}) for offset in offsets]
        return Term(f"({' - '.join(map(str, terms))})", sum(term.gain for term in terms))

    def target(self, role: Role, may_exist: bool = True) -> Array:
        """An array over all the active axes, which the body may then assign."""
        known = [
            array
            for array in self.data.arrays
            if array.role in (Role.STATE, Role.WORK)
            and set(array.room) == set(self.active)
            and self.can_read(array)
            and all(0 in self.active[a].offsets_within(s) for a, s in (array.defined or {}).items())
        ]
        if known and may_exist and self.chance(0.4):
            chosen = self.pick(known)
        else:
            chosen = self.data.new_array(role, self.active, not self.has_sections)
        # An array statement reads all before it assigns.
        self.targets[chosen] = {} if self.has_sections else dict.fromkeys(self.mapped, 0)
        return chosen

    # ---- Expressions ----

    def literal(self, value: float) -> str:
        return number(value, self.real)

    def exact(self, axes: list[Axis] | None = None) -> Term:
        return self.read(self.input(Role.EXACT, axes))

    def power(self) -> Term:
        if self.chance(0.3):
            return Term(f"{self.exact()}**{self.pick([2, 3])}")
        return Term(f"anint(16*(1 + abs({self.exact()}))**{self.literal(self.pick(POWERS))})")

    def counted(self) -> Term:
        """Of an index, which is often divided by an invariant."""
        index, by = self.index(), self.pick(["n", "s", "m", "(n + 5)", "3"])
        value = self.pick([index, f"{index}/{by}", f"mod(int({index}) - 4, {by})"])
        return Term(f"real({value}, {self.real.kind})")

    def leaf(self) -> Term:
        if self.privates and self.chance(0.3):
            return self.scalar(self.pick(self.privates))
        if self.data.results and self.chance(0.08):
            return self.scalar(self.data.results[-1])
        if self.chance(0.06):
            return Term(f"{self.exact()}*{self.exact()}")
        if not self.is_plain and self.chance(0.15):
            return self.power() if self.has_sections or self.chance(0.5) else self.counted()
        return self.stencil() if self.chance(self.reach / 3) else self.operand()

    def divisor(self) -> str:
        if self.chance(0.6):
            return self.scalar(self.data.scalar("divisor")).text
        if self.has_sections or self.chance(0.5):
            return self.pick([self.literal(3), self.literal(1.7), f"(1 + abs({self.operand()}))"])
        return f"(1 + abs({self.read(self.input(Role.INPUT, [self.pick(list(self.active))]))}))"

    def condition(self) -> str:
        if not self.has_sections and self.chance(0.3):
            return f"{self.index()} {self.pick(['>', '/=', '<='])} {self.pick(['1', 'n', 'm/2'])}"
        return f"{self.operand()} {self.pick(['>', '<='])} {self.literal(self.pick([0, 0.4, -1]))}"

    def term(self, depth: int = 2) -> Term:
        if depth == 0 or self.chance(0.1):
            return self.leaf()
        a, choice = self.term(depth - 1), self.data.host.random.random()
        if choice < 0.1:
            return Term(f"{self.scalar(self.data.scalar('factor'))}*({a})", a.gain)
        if choice < 0.22:
            return Term(f"({a})/{self.divisor()}", a.gain)
        if choice < 0.26:
            return Term(self.pick([f"abs({a})", f"sqrt(abs({a}))"]), a.gain)
        b = self.term(depth - 1)
        if b == a:
            b = self.read(self.input(Role.INPUT))
        if choice < 0.36:
            calls = [f"max({a}, {b})", f"min({a}, {b})", f"merge({a}, {b}, {self.condition()})"]
            return Term(self.pick(calls), max(a.gain, b.gain))
        return Term(f"({a} {self.pick('+-')} {b})", a.gain + b.gain)

    def storable(self, value: Term, of: Type) -> str:
        """What comes round again neither overflows, nor decays until halving it is inexact."""
        text = value.text
        if value.gain > 1:
            text = f"{self.literal(2.0 ** -ceil(log2(value.gain)))}*({text}) + {self.literal(0.1)}"
        elif value.gain and ("*" in text or "/" in text):
            text = f"({text}) + {self.literal(0.1)}"
        if of == INTEGER:
            return f"int(max(min({text}, {self.literal(999)}), {self.literal(-999)}))"
        return text

    # ---- Statements ----

    def store(self, array: Array, value: Term, at: dict[Axis, int | str] | None = None) -> str:
        return f"{self.element(array, at or {})} = {self.storable(value, array.variable.type)}"

    def private(self, value: Term) -> tuple[Scalar, str]:
        made = Scalar(self.declare(self.real, "t"), self.real, gain=1)
        return made, self.update(made, value)

    def update(self, scalar: Scalar, value: Term) -> str:
        return f"{scalar.name} = {self.storable(value, self.real)}"

    def temporary(self) -> list[str]:
        """Perhaps a private scalar, for the rest of the enclosing loop's body."""
        if self.has_sections or not self.chance(0.25):
            return []
        made, line = self.private(self.term(1))
        self.privates.append(made)
        return [line]

    @contextmanager
    def inside(self, axis: Axis, span: Span) -> Iterator[None]:
        privates = list(self.privates)
        self.active[axis] = span
        yield
        del self.active[axis]
        self.privates = privates

    def loop(
        self,
        axis: Axis,
        span: Span,
        lines: list[str],
        is_backward: bool = False,
        is_whole: bool = False,
    ) -> list[str]:
        """Now and then it takes only some of its trips, unless the body is plain."""
        first, last, step = str(1 - span.before), (axis.extent + span.after).text, 1
        if not self.is_plain and not is_whole and self.chance(0.3):
            outer = self.pick(list(self.mapped)).index
            match self.pick(["exit", "cycle", "triangle", "step"]):
                case "triangle":
                    last = f"min({last}, int({outer}) + 2)"
                case "step":
                    step = self.pick([2, 3])
                case jump:
                    with self.inside(axis, span):
                        lines = [f"if ({self.exact()} > 12) {jump}", *lines]
        if is_backward:
            first, last, step = last, first, -step
        limits = listed(first, last, str(step) * (step != 1))
        return [f"do {axis.index} = {limits}", *indented(lines), "end do"]


InnerLoop = Callable[[Body, Axis], list[str]]


def clamped(b: Body, value: Term) -> str:
    """A small whole number, so that any order of a sum gives the same."""
    return f"aint(max(min({value}, {b.literal(50)}), {b.literal(-50)}))"


def pointwise(b: Body, role: Role) -> list[str]:
    """Assigns every element, so it can give a work array its values."""
    targets = [b.target(role) for _ in range(b.pick([1] if b.has_sections else [1, 1, 1, 2]))]
    lines = b.temporary()
    for array in targets:
        if len(targets) == 1 and b.chance(0.08):
            # The store rounds it, so no later addition may fuse with it.
            value = Term("*".join(b.read(b.input(Role.INPUT)).text for _ in range(2)))
        else:
            value = b.term(b.pick([1, 2, 2, 3]))
        line = b.store(array, value)
        if array.defined and b.chance(0.1):
            line = f"{'where' if b.has_sections else 'if'} ({b.condition()}) {line}"
        lines.append(line)
    for array in targets:
        b.data.assigned(array, {axis: b.active[axis] for axis in array.room})
    return lines


def independent(b: Body, axis: Axis) -> list[str]:
    """A near miss reads what it assigns, or uses a scalar from another trip or after the loop."""
    span, miss = b.pick([WHOLE, WHOLE, Span(-1, -1), Span(1, 0)]), b.pick([""] * 7 + ["yes"] * 3)
    miss = miss and b.pick(["array", "array", "carried", "last", "index", "element"])
    result = b.target(Role.STATE, may_exist=False) if miss in ("last", "index", "element") else None
    before, after, kept = b.temporary(), [], None
    if miss in ("carried", "last"):
        kept, line = b.private(b.term(1))
        before.append(line)
    with b.inside(axis, span):
        array = b.target(Role.STATE, may_exist=False)
        b.reads_targets = False
        lines = b.temporary()
        value = b.term()
        if miss == "array" or b.chance(0.2):
            b.reach = 0.9 if miss == "array" else b.reach
            own = b.read(array, None if miss == "array" else {axis: 0})
            value = Term(f"{own} + {value}", 1 + value.gain)
        if kept:
            lines.append(f"if ({b.condition()}) " * (miss == "carried") + b.update(kept, b.term(1)))
            value = Term(f"{kept.name} - {value}", 1 + value.gain)
        lines.append(b.store(array, value))
        if result and miss == "element":
            lines.append(b.store(result, b.term(1)))
    if result and miss != "element":
        after = [b.store(result, Term(kept.name if kept else f"real({axis.index}, {b.real.kind})"))]
    b.data.assigned(array, array.room)
    return [*before, *b.loop(axis, span, lines, b.chance(0.1)), *after]


def sweep(b: Body, array: Array, axis: Axis, is_backward: bool) -> list[str]:
    """A recurrence through the array's own elements, or through a scalar."""
    distance = b.pick([1, 1, 1, 2])
    span, before = Span(0, -distance) if is_backward else Span(-distance, 0), []
    carried = None
    if b.chance(0.3):
        carried, line = b.private(b.term(0))
        span, before = WHOLE, [line]
    elif b.chance(0.5):
        before = [b.store(array, b.term(0), {axis: axis.extent.text if is_backward else "1"})]
    with b.inside(axis, span):
        b.reads_targets = not b.is_plain
        value = b.read(array, {axis: 0}) if is_backward or b.chance(0.2) else b.term(1)
        last = b.scalar(carried) if carried else None
        last = last or b.read(array, {axis: distance if is_backward else -distance})
        value = Term(f"{last} {b.pick('+-')} {value}", 1 + value.gain)
        if b.chance(0.3):
            value = Term(f"({value})/{b.divisor()}", value.gain)
        if carried:
            lines = [b.update(carried, value), b.store(array, b.scalar(carried))]
        else:
            lines = [b.store(array, value)]
    return [*before, *b.loop(axis, span, lines, is_backward)]


def recurrence(b: Body, axis: Axis) -> list[str]:
    with b.inside(axis, WHOLE):
        array = b.target(Role.STATE, may_exist=False)
    directions = b.pick([[False], [False], [True], [False, True]])
    lines = [line for is_backward in directions for line in sweep(b, array, axis, is_backward)]
    b.data.assigned(array, array.room)
    return lines


def inner_sum(b: Body, axis: Axis) -> list[str]:
    """Into a scalar or an element. A product's factors each lack a mapped axis, if they can."""
    array, mapped = b.target(Role.STATE, may_exist=False), list(b.mapped)
    b.reads_targets = False
    is_in_place = array.variable.type == b.real and b.chance(0.3)
    start = b.pick([Term(b.literal(0)), Term(b.literal(0.1)), b.term(0)])
    if is_in_place:
        total, before = Scalar(b.element(array, {}), b.real, gain=1), b.store(array, start)
    else:
        total, before = b.private(start)
    with b.inside(axis, WHOLE):
        if len(mapped) > 1 and b.chance(0.75):
            lacking = b.data.host.random.sample(mapped, 2)
            x, y = ([a for a in b.active if a != left] for left in lacking)
            value = Term(f"{b.exact(x)}*{b.exact(y)}")
            if b.chance(0.3):
                value = Term(f"abs({b.read(b.input(Role.INPUT, x))} - {b.exact(y)})")
        else:
            value = b.term(b.pick([0, 1]))
        text = b.pick([f"{total.name} + {value}"] * 5 + [f"max({total.name}, {value})"])
        line = (
            b.update(total, Term(text, 1 + value.gain)) if value.gain else f"{total.name} = {text}"
        )
        lines = [f"if ({b.condition()}) " * b.chance(0.1) + line]
    after = [] if is_in_place else [b.store(array, b.scalar(total))]
    b.data.assigned(array, array.room)
    return [before, *b.loop(axis, WHOLE, lines, b.chance(0.1)), *after]


def local_array(b: Body, axis: Axis, is_backward: bool) -> tuple[Array, list[str]]:
    """A new one, with a level to spare at each end, and the statements that give it values."""
    room = {axis: Span(1, 1)}
    name = b.declare(b.real, "w", f"(0:{axis.extent.most + 1})")
    local = Array(Variable(name, b.real, dimensions(room)), Role.LOCAL, room, room)
    is_filled, span = b.chance(0.3), WHOLE
    if is_filled:
        before = [f"{name} = {b.literal(b.pick([0, 0, 0.7]))}"]
        span = b.pick([WHOLE, Span(-1, 0), Span(0, -1), Span(-2, -1)])
    else:
        before = [b.store(local, b.term(0), {axis: end}) for end in ("0", (axis.extent + 1).text)]
    with b.inside(axis, span):
        value = b.term(1)
        if b.chance(0.4):
            other = b.pick([-1, 1]) if is_filled else 1 if is_backward else -1
            value = Term(f"{b.read(local, {axis: other})} + {value}", 1 + value.gain)
        line = f"if ({b.condition()}) " * (is_filled and b.chance(0.3)) + b.store(local, value)
    return local, [*before, *b.loop(axis, span, [line], is_backward, is_whole=not is_filled)]


def column(b: Body, axis: Axis) -> list[str]:
    """Loops that pass their results on in arrays, of which a few levels or all may be live."""
    lines, is_backward = [], b.chance(0.2)
    b.reach = b.pick([0, 0.4, 0.4])
    for _ in range(b.pick([1, 1, 2, 3])):
        local, defining = local_array(b, axis, is_backward != b.chance(0.08))
        b.operands += [local] * 2
        lines += [*defining, *b.temporary()]
        if b.chance(0.15):
            with b.inside(axis, WHOLE):
                passed = b.target(Role.STATE, may_exist=False)
                line = b.store(passed, b.term(1))
            lines += b.loop(axis, WHOLE, [line], is_backward)
            b.operands.append(passed)
    span = b.pick([WHOLE, WHOLE, Span(-1, 0), Span(0, 1)])
    with b.inside(axis, span):
        array = b.target(Role.STATE, may_exist=False)
        last, rest = b.read(local), b.term(1)
        line = b.store(array, Term(f"{last} - {rest}", 1 + rest.gain))
    lines += b.loop(axis, span, [line], is_backward != b.chance(0.08))
    if b.chance(0.25):
        lines.append(b.store(b.target(Role.STATE, may_exist=False), b.read(local)))
    b.data.assigned(array, array.room)
    return lines


def two_deep(b: Body, outer: Axis, inner: Axis, write: InnerLoop) -> list[str]:
    """A loop around an inner one. It is mostly independent, since that treats it as mapped."""
    with b.inside(outer, WHOLE):
        if b.chance(0.7):
            b.mapped[outer] = WHOLE
        lines = write(b, inner)
        b.mapped.pop(outer, None)
    return b.loop(outer, WHOLE, lines)


INNER_LOOPS: list[InnerLoop] = [independent] * 3
INNER_LOOPS += [recurrence, recurrence, inner_sum, inner_sum, column, column]
