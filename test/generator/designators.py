"""Variables, elements, sections, components and constants: the leaves of expressions."""

from collections.abc import Sequence
from dataclasses import dataclass

from model import (
    FRACTION,
    INTEGER,
    INTEGERS,
    ITEM,
    SMALL,
    Index,
    S,
    Shape,
    Type,
    Value,
    constant,
    listed,
    number,
    size,
)
from ranges import convertible, fit
from scope import LEAVES, Dimension, Loop, Scope, Variable, rule

# The components of type(item), by their type.
COMPONENTS = {
    Type("integer", 2): ("k", []),
    Type("real", 8): ("x", []),
    Type("integer", 4): ("w", [Dimension(constant(0), constant(4))]),
    Type("complex", 4): ("part%z", []),
    Type("logical", 1): ("part%l", []),
}
STRIDES = [*map(constant, (1, 1, 1, -1, -1, 2, -2, 3)), S, S, constant(0) - S]

# What a subscript must range over: an extent of the result, or the iterations of a loop.
Axis = Index | Loop


@dataclass(frozen=True)
class Designator:
    value: Value
    variable: Variable
    is_component: bool


def extent_of(axis: Axis) -> Index:
    return axis.trips if isinstance(axis, Loop) else axis


def progression(c: Scope, within: Dimension, count: Index) -> tuple[Index, Index] | None:
    """The first and the stride of `count` subscripts that stay in bounds."""
    for stride in [*c.random.sample(STRIDES, 3), constant(1)]:
        span = (count - 1) * stride
        low, high, gap = within.lower, within.upper, c.pick([0, 1, 1, 2])
        starts = [low + gap, high - gap, low - span, high - span]
        if not stride.is_constant:
            behind = tuple(min(0, value) for value in span.values)
            starts.append(low - Index(f"min(0, {span})", behind))
        for first in [*c.random.sample(starts, len(starts)), low]:
            ends = (first - low).values, (first + span - low).values
            runs = zip(count.values, within.extent.values, *ends, strict=True)
            if all(not k or (0 <= a < room and 0 <= b < room) for k, room, a, b in runs):
                return first, stride
    return None


def wrapped(c: Scope, within: Dimension, shape: Shape) -> str:
    """Subscripts that depend on the data."""
    of = c.type([t for t in INTEGERS if t.capacity > within.extent.most + SMALL])
    text = f"modulo({c.value(of, shape).text}, int({within.extent}, {of.kind}))"
    return text if within.lower.text == "0" else f"{within.lower} + {text}"


def distinct(c: Scope, within: Dimension, count: Index) -> str:
    """A vector subscript that names no element twice."""
    loop, limits = c.loop(count, c.pick([constant(1), constant(-1)]), INTEGER)
    turn = fit(c, c.value(INTEGER), 1000)
    indices = f"[({loop.index}, {limits.format(', ')})]"
    return f"{within.lower} + modulo({indices} + {turn}, {within.extent})"


def subscript(c: Scope, within: Dimension, axis: Axis | None, use: str, is_open: bool) -> str:
    if axis is None:
        loops = [k for k in c.loops if (within.extent - k.trips).least >= 0]
        if loops and c.chance(0.8):
            axis = c.pick(loops)
        elif c.depth >= 0 and c.chance(0.2):
            return wrapped(c, within, ())
        else:
            offset = c.random.randrange(within.extent.least)
            return c.spelled(c.pick([within.lower + offset, within.upper - offset]))
    if isinstance(axis, Index) and use != "alias" and c.depth >= 0 and c.chance(0.15):
        return wrapped(c, within, (axis,)) if use == "read" else distinct(c, within, axis)
    found = progression(c, within, extent_of(axis))
    assert found, "the caller checks that there is room"
    first, stride = found
    if isinstance(axis, Loop):
        if stride.values == axis.step.values:
            return f"{axis.index} + {(first - axis.first).operand}".removesuffix(" + 0")
        return f"{first} + {axis.position}*{stride.operand}".removesuffix("*1")
    last = first + (axis - 1) * stride
    if stride.is_constant and abs(stride.least) > 1 and c.chance(0.5):
        last += 1 if stride.least > 0 else -1
    start = "" if first.values == within.lower.values and c.chance(0.7) else c.spelled(first)
    end = (
        ""
        if last.values == within.upper.values and not is_open and c.chance(0.7)
        else c.spelled(last)
    )
    return f"{start}:{end}" + f":{stride}" * (stride.text != "1")


def arrange(
    c: Scope, dimensions: list[Dimension], axes: Sequence[Axis]
) -> list[Axis | None] | None:
    """Gives each axis a dimension with room for it."""
    if len(axes) > len(dimensions):
        return None
    layout: list[Axis | None] = [None] * len(dimensions)
    chosen = sorted(c.random.sample(range(len(dimensions)), len(axes)))
    for d, axis in zip(chosen, axes, strict=True):
        if (dimensions[d].extent - extent_of(axis)).least < 0:
            return None
        layout[d] = axis
    return layout


def part_of(c: Scope, variable: Variable, of: Type, axes: Sequence[Axis], use: str) -> str | None:
    parts = [(variable.name, variable.dimensions)]
    if variable.type != of:
        parts.append(COMPONENTS[of])
    ranked = c.pick([i for i, (_, dimensions) in enumerate(parts) if dimensions] or [0])
    layouts = [arrange(c, d, axes if i == ranked else []) for i, (_, d) in enumerate(parts)]
    if None in layouts:
        return None
    is_open = variable.form == "assumed size"
    texts = []
    for (name, dimensions), layout in zip(parts, layouts, strict=True):
        pairs = list(zip(dimensions, layout or [], strict=True))
        is_whole = all(isinstance(a, Index) and a.values == d.extent.values for d, a in pairs)
        if not pairs or (is_whole and not is_open and c.chance(0.6)):
            texts.append(name)
        else:
            subscripts = [subscript(c, d, a, use, is_open) for d, a in pairs]
            texts.append(
                f"{name}({listed(*subscripts)})" if texts else variable.subscripted(subscripts)
            )
    return "%".join(texts)


def roomy_shape(c: Scope, axes: Sequence[Axis]) -> Shape:
    shape = []
    for extent in map(extent_of, axes):
        choices = [extent + 1, extent * 2 + 1, constant(extent.most + 2)]
        shape.append(c.pick(choices + [extent] * 2 * (extent.least > 0)))
    if len(shape) < 3 and not c.is_elemental and c.chance(0.25):
        shape.insert(c.random.randint(0, len(shape)), c.extent() + 1)
    return tuple(shape)


def designator(c: Scope, of: Type, axes: Sequence[Axis], use: str = "read") -> Designator:
    """`use` is "read", "write", or "alias" for one that has no vector subscript."""
    holders = [of, ITEM] if of in COMPONENTS else [of]
    known = [v for v in c.visible if v.type in holders and (use == "read" or v.is_definable)]
    candidates = c.random.sample(known, len(known)) * 2 if c.chance(c.program.thrift) else []
    if candidates and c.chance(0.5):
        candidates.insert(0, known[-1])
    while True:
        if not candidates:
            holder = holders[-1] if c.chance(0.2) else of
            c.visible.append(c.variable_for(use, holder, roomy_shape(c, axes)))
            candidates = [c.visible[-1]] * 10
        variable = candidates.pop(0)
        if text := part_of(c, variable, of, axes, use):
            bound = variable.bound if of.category not in ("logical", "type") else 0
            value = Value(text, of, bound, FRACTION * of.is_float)
            return Designator(value, variable, variable.type != of)


@rule(weight=12, table=LEAVES)
def reference(c: Scope, of: Type, shape: Shape) -> Value:
    return designator(c, of, shape).value


@rule("real", table=LEAVES)
def complex_part(c: Scope, of: Type, shape: Shape) -> Value | None:
    # gfortran 12 takes the wrong stride for %RE and %IM of an array.
    if shape:
        return None
    whole = designator(c, Type("complex", of.kind), ()).value
    return Value(f"{whole}%{c.pick(['re', 'im'])}", of, whole.bound, whole.fraction)


@rule("integer", weight=3, table=LEAVES)
def loop_index(c: Scope, of: Type, shape: Shape) -> Value | None:
    if shape or not c.loops:
        return None
    index = convertible(c, c.pick(c.loops).index, of)
    return index if index.type == of else Value(f"int({index}, {of.kind})", of, index.bound)


def literal(c: Scope, of: Type, bound: int) -> str:
    if of.category == "logical":
        return f".{c.pick(['true', 'false'])}._{of.kind}"
    if of.category == "integer":
        return number(c.random.randint(-bound, bound), of)
    x, y = (number(c.random.randint(-4 * bound, 4 * bound) / 4, of) for _ in range(2))
    return x if of.category == "real" else f"({x.strip('()')}, {y.strip('()')})"


@rule("integer real complex logical", weight=2, table=LEAVES)
def constant_value(c: Scope, of: Type, shape: Shape) -> Value | None:
    bound = of.capacity if of in INTEGERS and c.chance(0.2) else SMALL // 2
    known = Value("", of, bound * (of.category != "logical"), FRACTION * of.is_float)
    if not shape:
        return Value(literal(c, of, bound), of, known.bound, known.fraction)
    extents = tuple(constant(extent.most + c.pick([0, 1])) for extent in shape)
    if size(extents).most > 20:
        return None
    dimensions = [Dimension(constant(c.pick([1, 0, -2])), extent) for extent in extents]
    table = Variable(c.program.name("c"), of, dimensions, attributes=["parameter"])
    items = f"[{listed(*(literal(c, of, bound) for _ in range(size(extents).most)))}]"
    items = f"reshape({items}, [{listed(*extents)}])" if len(shape) > 1 else items
    c.declarations.append(f"{table.declaration()} = {items}")
    text = part_of(c, table, of, shape, "read")
    return Value(text, of, known.bound, known.fraction) if text else None
