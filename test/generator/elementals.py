"""Operators, conversions and elemental intrinsics whose results are exact."""

from dataclasses import replace

from designators import COMPONENTS
from model import (
    COMPLEXES,
    INTEGERS,
    LOGICALS,
    NUMBERS,
    REALS,
    Shape,
    Type,
    Value,
    listed,
    number,
    one_of,
    operation,
)
from ranges import convertible, fit, nonzero, storable, term, within
from scope import Scope, rule

NUMERIC = "integer real complex"


def promoted(a: Type, b: Type) -> Type:
    if a.is_float != b.is_float:
        return a if a.is_float else b
    return Type(
        "complex" if "complex" in (a.category, b.category) else a.category, max(a.kind, b.kind)
    )


def operand_types(c: Scope, result: Type) -> tuple[Type, Type]:
    if c.chance(c.program.uniformity):
        return result, result
    family = LOGICALS if result in LOGICALS else NUMBERS
    return c.pick([(a, b) for a in family for b in family if promoted(a, b) == result])


def pair(c: Scope, types: tuple[Type, Type], shape: Shape) -> tuple[Value, Value]:
    """At least one of the two has the shape."""
    if c.chance(0.5):
        return c.value(types[0], shape), c.conformable(types[1], shape)
    return c.conformable(types[0], shape), c.value(types[1], shape)


def any_bits(text: str, of: Type) -> Value:
    return Value(text, of, of.capacity + 1)


def converted(text: str, to: Type, bound: int) -> Value:
    """Of a default integer."""
    return Value(text if to.kind == 4 else f"int({text}, {to.kind})", to, bound)


def sum_of(c: Scope, of: Type, *operands: Value) -> Value:
    """Or the difference, of two."""
    a, b = (term(c, v, of, terms=2) for v in operands)
    return operation(f"{a} {c.pick('+-')} {b}", of, a.bound + b.bound, max(a.fraction, b.fraction))


@rule(NUMERIC, weight=6)
def add_or_subtract(c: Scope, of: Type, shape: Shape) -> Value:
    return sum_of(c, of, *pair(c, operand_types(c, of), shape))


@rule(NUMERIC, weight=3)
def multiply(c: Scope, of: Type, shape: Shape) -> Value:
    a, b = (term(c, v, of, factors=2) for v in pair(c, operand_types(c, of), shape))
    return operation(
        f"{a}*{b}", of, a.bound * b.bound * (1 + (of in COMPLEXES)), a.fraction + b.fraction
    )


@rule(NUMERIC)
def unary(c: Scope, of: Type, shape: Shape) -> Value:
    a = term(c, c.value(of, shape), of)
    function = "conjg" if of in COMPLEXES else "abs"
    return replace(a, text=c.pick([f"(-{a})", f"(+{a})", f"{function}({a.text})"]), is_primary=True)


@rule(NUMERIC)
def power(c: Scope, of: Type, shape: Shape) -> Value:
    most = c.pick([2, 3])
    base = term(c, c.value(of, shape), of, factors=most)
    exponent = c.type([t for t in INTEGERS if promoted(of, t) == of])
    bound = base.bound**most << (most - 1) * (of in COMPLEXES)
    return operation(
        f"{base}**{within(c, exponent, shape, 1, most)}", of, bound, base.fraction * most
    )


@rule("integer", weight=2)
def divide(c: Scope, of: Type, shape: Shape) -> Value:
    a, b = pair(c, operand_types(c, of), shape)
    return operation(f"{a}/{nonzero(c, b)}", of, a.bound)


@rule("integer real")
def remainder(c: Scope, of: Type, shape: Shape) -> Value:
    a, b = pair(c, (of, of), shape)
    a, b = term(c, a, of) if of.is_float else a, nonzero(c, b)
    text = f"{c.pick(['mod', 'modulo'])}({listed(a, b)})"
    return Value(text, of, b.bound, max(a.fraction, b.fraction))


@rule("integer real", weight=2)
def extremum(c: Scope, of: Type, shape: Shape) -> Value:
    values = [*pair(c, (of, of), shape)] + [c.conformable(of, shape) for _ in range(c.pick([0, 1]))]
    values = [term(c, v, of) if of.is_float else v for v in values]
    return one_of(f"{c.pick(['min', 'max'])}({listed(*values)})", *values)


@rule("integer real")
def sign_or_difference(c: Scope, of: Type, shape: Shape) -> Value:
    a, b = (term(c, v, of, terms=2) for v in pair(c, (of, of), shape))
    if c.chance(0.5):
        # The sign of a zero depends on how it was computed.
        return one_of(f"sign({listed(a, nonzero(c, b) if of.is_float else b)})", a)
    return Value(f"dim({listed(a, b)})", of, a.bound + b.bound, max(a.fraction, b.fraction))


@rule(NUMERIC, weight=3)
def conversion(c: Scope, of: Type, shape: Shape) -> Value:
    a = convertible(c, c.value(c.type(NUMBERS), shape), of)
    if of.is_float:
        name = "real" if of in REALS else "cmplx"
        return Value(f"{name}({a.text}, kind={of.kind})", of, a.bound, a.fraction)
    name = c.pick(["int", "nint", "floor", "ceiling"]) if a.type in REALS else "int"
    return Value(f"{name}({a.text}, {of.kind})", of, a.bound)


@rule("real", weight=2)
def real_function(c: Scope, of: Type, shape: Shape) -> Value:
    if c.chance(0.3):
        z = c.value(Type("complex", of.kind), shape)
        return Value(f"aimag({z.text})", of, z.bound, z.fraction)
    a = fit(c, c.value(of, shape), 256)
    if c.chance(0.4):
        return Value(f"{c.pick(['aint', 'anint'])}({a.text})", of, a.bound)
    if c.chance(0.5):
        return operation(f"{a}/{c.pick(['2', '(-4.0)', '4_8'])}", of, a.bound, a.fraction + 2)
    text = f"scale({a.text}, {within(c, c.type(INTEGERS), shape, -2, 2)})"
    return Value(text, of, 4 * a.bound, a.fraction + 2)


@rule("complex", weight=2)
def from_parts(c: Scope, of: Type, shape: Shape) -> Value:
    types = c.type(INTEGERS + REALS), c.type(INTEGERS + REALS)
    x, y = (term(c, v, of) for v in pair(c, types, shape))
    return replace(one_of(f"cmplx({listed(x, y, of.kind)})", x, y), type=of)


@rule("integer", weight=2)
def bitwise(c: Scope, of: Type, shape: Shape) -> Value:
    name, count = c.pick([("not", 0), ("iand", 1), ("ior", 1), ("ieor", 1), ("merge_bits", 2)])
    others = [c.conformable(of, shape) for _ in range(count)]
    return any_bits(f"{name}({listed(c.value(of, shape), *others)})", of)


@rule("integer", weight=3)
def shift(c: Scope, of: Type, shape: Shape) -> Value:
    def count(first: int, last: int) -> str:
        return within(c, c.type(INTEGERS[1:]), shape, first, last)

    a, bits, cut = c.value(of, shape), of.bits, c.random.randint(1, of.bits - 1)
    name, limits = c.pick(
        [
            (c.pick(["shiftl", "shiftr", "shifta"]), [(0, bits)]),
            (c.pick(["ishft", "ishftc"]), [(-bits, bits)]),
            (c.pick(["ibset", "ibclr"]), [(0, bits - 1)]),
            (c.pick(["dshiftl", "dshiftr"]), [(0, bits)]),
            ("ishftc", [(-cut, cut), (cut, bits)]),
            ("ibits", [(0, cut), (0, bits - cut)]),
        ]
    )
    second = c.conformable(of, shape) if name.startswith("d") else ""
    return any_bits(f"{name}({listed(a, second, *(count(*limit) for limit in limits))})", of)


@rule("integer")
def bit_count(c: Scope, of: Type, shape: Shape) -> Value:
    name = c.pick(["popcnt", "poppar", "leadz", "trailz", "exponent", "maskl", "maskr"])
    a = c.value(c.type(REALS if name == "exponent" else INTEGERS), shape)
    if name.startswith("mask"):
        return any_bits(f"{name}(modulo({a.text}, {number(of.bits + 1, a.type)}), {of.kind})", of)
    return converted(f"{name}({a.text})", of, 64)


def of_kind(text: str, of: Type) -> Value:
    """Of a default logical."""
    return operation(text, of) if of.kind == 4 else Value(f"logical({text}, {of.kind})", of)


@rule("logical", weight=8)
def comparison(c: Scope, of: Type, shape: Shape) -> Value:
    common = c.type(NUMBERS)
    a, b = (convertible(c, v, common) for v in pair(c, operand_types(c, common), shape))
    symbols = ["==", "/="] + ["<", "<=", ">", ">="] * 2 * (common not in COMPLEXES)
    return of_kind(f"{a} {c.pick(symbols)} {b}", of)


@rule("logical")
def bit_test(c: Scope, of: Type, shape: Shape) -> Value:
    kind = c.type(INTEGERS)
    a = c.value(kind, shape)
    if c.chance(0.5):
        return of_kind(
            f"btest({a.text}, {within(c, c.type(INTEGERS), shape, 0, kind.bits - 1)})", of
        )
    name = c.pick(["bge", "bgt", "ble", "blt"])
    return of_kind(f"{name}({listed(a, c.conformable(kind, shape))})", of)


@rule("logical", weight=4)
def connective(c: Scope, of: Type, shape: Shape) -> Value:
    if c.chance(0.2):
        return operation(f".not. {c.value(of, shape)}", of)
    a, b = pair(c, operand_types(c, of), shape)
    return operation(f"{a} .{c.pick(['and', 'or', 'eqv', 'neqv'])}. {b}", of)


@rule(weight=2)
def merge(c: Scope, of: Type, shape: Shape) -> Value:
    a, b = (term(c, v, of) if of.is_float else v for v in pair(c, (of, of), shape))
    return one_of(f"merge({listed(a, b, c.conformable(c.type(LOGICALS), shape))})", a, b)


@rule("type", weight=4)
def structure(c: Scope, of: Type, shape: Shape) -> Value | None:
    if shape:
        return None
    k, x, w, z, flag = (
        storable(c, c.conformable(t, tuple(d.extent for d in dimensions)), t).text
        for t, (_, dimensions) in COMPONENTS.items()
    )
    return Value(f"item({k}, {x}, part=inner({flag}, {z}), w={w})", of)
