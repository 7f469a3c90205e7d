"""Constructors, reductions, transformations and inquiries."""

from designators import designator
from elementals import NUMERIC, any_bits, converted, operand_types
from model import (
    COMPLEXES,
    INTEGER,
    INTEGERS,
    ITEM,
    LOGICAL,
    LOGICALS,
    NUMBERS,
    REALS,
    Shape,
    Type,
    Value,
    constant,
    listed,
    number,
    one_of,
    size,
)
from ranges import term, within
from scope import Scope, rule


def element(c: Scope, of: Type, shape: Shape = ()) -> Value:
    """One of several that share a result, so that their bounds and fractions must agree."""
    value = c.value(of, shape)
    return term(c, value, of) if of.is_float else value


def mask(c: Scope, shape: Shape) -> Value:
    return c.value(c.type(LOGICALS), shape)


def optional_mask(c: Scope, shape: Shape) -> str:
    if c.chance(0.6):
        return ""
    # gfortran 12 misreads a scalar mask of another kind than the default.
    return f"mask={(mask(c, shape) if c.chance(0.8) else c.value(LOGICAL)).text}"


def reducible(c: Scope, shape: Shape) -> tuple[Shape, str, int]:
    """A shape that reduces to `shape`, the DIM for that, and the most elements in a result."""
    if not shape and c.chance(0.7):
        source = c.shape([1, 1, 2])
        return source, "", size(source).most
    d, extent = c.random.randint(0, len(shape)), c.extent()
    if shape and not extent.least:
        extent += 1  # gfortran 12 leaves an array result unset if this dimension is empty
    return (*shape[:d], extent, *shape[d:]), f"dim={d + 1}", extent.most


def has_room(c: Scope, shape: Shape) -> bool:
    """Whether an operand may have one more dimension."""
    return len(shape) < c.highest_rank and not c.is_elemental


@rule(weight=4)
def constructor(c: Scope, of: Type, shape: Shape) -> Value | None:
    if len(shape) != 1:
        return None
    scalars = [element(c, of) for _ in range(c.random.randint(0, min(shape[0].least, 2)))]
    rest = shape[0] - len(scalars)
    items = [value.text for value in scalars]
    if rest.most and c.chance(0.5):
        loop, limits = c.loop(rest, constant(c.pick([1, 1, -1, 2])), INTEGER)
        with c.inside(loop):
            scalars.append(element(c, of))
        items.append(f"({scalars[-1].text}, {limits.format(', ')})")
    elif rest.most:
        scalars.append(element(c, of, (rest,)))
        items.append(scalars[-1].text)
    if not scalars:
        return None
    c.random.shuffle(items)
    prefix = f"{of} :: " if of != ITEM and c.chance(0.2) else ""
    return one_of(f"[{prefix}{listed(*items)}]", *scalars)


@rule()
def reshape(c: Scope, of: Type, shape: Shape) -> Value | None:
    if not shape:
        return None
    order = c.random.sample(range(1, len(shape) + 1), len(shape))
    options = f"order=[{listed(*order)}]" if c.chance(0.4) else ""
    if c.chance(0.6):
        values = [element(c, of, tuple(c.random.sample(shape, len(shape))))]
    else:
        values = [element(c, of, c.shape([1, 2])), element(c, of, (c.extent() + 1,))]
        options = listed(f"pad={values[1].text}", options)
    return one_of(f"reshape({listed(values[0], f'[{listed(*shape)}]', options)})", *values)


@rule(weight=2)
def transpose(c: Scope, of: Type, shape: Shape) -> Value | None:
    if len(shape) != 2:
        return None
    a = c.value(of, shape[::-1])
    return one_of(f"transpose({a.text})", a)


@rule()
def spread(c: Scope, of: Type, shape: Shape) -> Value | None:
    # gfortran 12 fails on a scalar of derived type.
    if len(shape) <= (of == ITEM):
        return None
    d = c.random.randrange(len(shape))
    a = c.value(of, shape[:d] + shape[d + 1 :])
    return one_of(f"spread({listed(a, d + 1, shape[d])})", a)


@rule(weight=2)
def shift(c: Scope, of: Type, shape: Shape) -> Value | None:
    if not shape:
        return None
    d = c.random.randrange(len(shape))
    others = shape[:d] + shape[d + 1 :]
    a, by = element(c, of, shape), within(c, c.type(INTEGERS), others, -5, 5)
    dim = f"dim={d + 1}" if d or c.chance(0.3) else ""
    if c.chance(0.5):
        return one_of(f"cshift({listed(a, by, dim)})", a)
    edge = [element(c, of, c.pick([others, ()]))] if of == ITEM or c.chance(0.5) else []
    return one_of(f"eoshift({listed(a, by, *edge, dim)})", a, *edge)


@rule()
def pack(c: Scope, of: Type, shape: Shape) -> Value | None:
    if len(shape) != 1:
        return None
    source = c.pick([shape, (constant(1), *shape), (constant(shape[0].least),)])
    a, rest = element(c, of, source), element(c, of, shape)
    return one_of(f"pack({listed(a, mask(c, source), rest)})", a, rest)


@rule()
def unpack(c: Scope, of: Type, shape: Shape) -> Value | None:
    if not shape or size(shape).most > c.most_unpacked:
        return None
    a, rest = element(c, of, (size(shape),)), element(c, of, c.pick([shape, ()]))
    return one_of(f"unpack({listed(a, mask(c, shape), rest)})", a, rest)


@rule(NUMERIC, weight=3)
def sum_or_product(c: Scope, of: Type, shape: Shape) -> Value | None:
    if not has_room(c, shape):
        return None
    source, dim, count = reducible(c, shape)
    a, only = c.value(of, source), optional_mask(c, source)
    if count <= 4 and c.chance(0.3):
        a = term(c, a, of, factors=count)
        bound = a.bound**count << (count - 1) * (of in COMPLEXES)
        return Value(f"product({listed(a, dim, only)})", of, bound, a.fraction * count)
    a = term(c, a, of, terms=count)
    text = f"sum({listed(a, dim, only)})"
    if not shape and c.chance(0.2):
        text = f"sum(pack({listed(a, mask(c, source))}))"
    return Value(text, of, a.bound * count, a.fraction)


@rule("integer real", weight=2)
def extreme_value(c: Scope, of: Type, shape: Shape) -> Value | None:
    if not has_room(c, shape):
        return None
    source, dim, _ = reducible(c, shape)
    a, only = term(c, c.value(of, source), of), optional_mask(c, source)
    name, sign = c.pick([("max", -1), ("min", 1)])
    if size(source).least and not only:
        return one_of(f"{name}val({listed(a, dim)})", a)
    # The result for no elements is the processor's choice.
    limit = number(sign * a.bound, of)
    return one_of(f"{name}({name}val({listed(a, dim, only)}), {limit})", a)


@rule("integer", weight=3)
def location(c: Scope, of: Type, shape: Shape) -> Value | None:
    if not has_room(c, shape):
        return None
    if len(shape) == 1 and shape[0].text in ("1", "2", "3") and c.chance(0.6):
        source, dim = c.shape([shape[0].most]), ""
    else:
        source, dim, _ = reducible(c, shape)
        source, dim = (source, dim) if dim else (source[:1], "dim=1")
    bound = max(8, *(extent.most for extent in source))
    if bound > of.capacity:
        return None
    name = c.pick(["maxloc", "minloc", "findloc"])
    searched = c.type(NUMBERS + LOGICALS if name == "findloc" else INTEGERS + REALS)
    wanted = c.value(searched) if name == "findloc" else ""
    back = f"back={mask(c, ()).text}" if c.chance(0.3) else ""
    arguments = listed(c.value(searched, source), wanted, dim, optional_mask(c, source), back)
    if shape:
        # gfortran 12 takes KIND for BACK when the result is an array.
        return converted(f"{name}({arguments})", of, bound)
    return Value(f"{name}({arguments}, kind={of.kind})", of, bound)


@rule("integer", weight=2)
def count_or_bits(c: Scope, of: Type, shape: Shape) -> Value | None:
    if not has_room(c, shape):
        return None
    source, dim, count = reducible(c, shape)
    if c.chance(0.5) and count <= of.capacity:
        return Value(f"count({listed(mask(c, source), dim)}, kind={of.kind})", of, count)
    arguments = listed(c.value(of, source), dim, optional_mask(c, source))
    return any_bits(f"{c.pick(['iall', 'iany', 'iparity'])}({arguments})", of)


@rule("logical", weight=3)
def logical_reduction(c: Scope, of: Type, shape: Shape) -> Value | None:
    if not has_room(c, shape):
        return None
    source, dim, _ = reducible(c, shape)
    return Value(f"{c.pick(['all', 'any', 'parity'])}({listed(c.value(of, source), dim)})", of)


@rule(f"{NUMERIC} logical", weight=2)
def inner_product(c: Scope, of: Type, shape: Shape) -> Value | None:
    # gfortran 12 gives a product of logicals the default kind, whatever its operands' kinds.
    if not has_room(c, shape) or len(shape) > 2 or (of in LOGICALS and of.kind != 4):
        return None
    inner, split = c.extent(), 1 if len(shape) == 2 else c.random.randint(0, len(shape))
    left, right = operand_types(c, of)
    a, b = c.value(left, (*shape[:split], inner)), c.value(right, (inner, *shape[split:]))
    if of not in LOGICALS:
        a, b = (term(c, v, of, terms=inner.most, factors=2) for v in (a, b))
    bound = a.bound * b.bound * inner.most * (1 + (of in COMPLEXES))
    text = f"{'matmul' if shape else 'dot_product'}({listed(a, b)})"
    return Value(text, of, bound, a.fraction + b.fraction)


@rule("integer", weight=2)
def inquiry(c: Scope, of: Type, shape: Shape) -> Value | None:
    if c.is_elemental or [e.text for e in shape] not in ([], ["1"], ["2"], ["3"]):
        return None
    source = c.shape([shape[0].most] if shape else [1, 2, 3])
    if any(extent.most > 40 for extent in source):
        return None
    whole = [v for v in c.visible if len(v.shape) == len(source) and v.form != "assumed size"]
    whole = [v for v in whole if all(extent.most <= 40 for extent in v.shape)]
    name = c.pick(["lbound", "ubound", "shape" if shape else "size"])
    array = c.pick(whole).name if whole else designator(c, c.type(), source).value.text
    if name in ("shape", "size") and c.chance(0.5):
        array = c.value(c.type(), source).text
    dim = "" if shape else within(c, INTEGER, (), 1, len(source))
    return Value(f"{name}({listed(array, dim)}, kind={of.kind})", of, 40)
