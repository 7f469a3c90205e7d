"""Host statements that compute with device arrays, and loop nests that have array statements."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress

import statements
from array_functions import mask
from array_scope import HOST_RULES, OPERANDS, ArrayScope, with_parts
from designators import STRIDES, designator, distinct
from model import (
    COMPLEXES,
    INTEGER,
    INTEGERS,
    LOGICALS,
    NUMBERS,
    REALS,
    TYPES,
    Stuck,
    Type,
    constant,
    listed,
    size,
)
from nests import Hazard, Nest, nest
from ranges import fit, storable
from rounded import rounded
from scope import Dimension, Variable, indented
from statements import assignment, concurrent_header, plain, result
from storage import Host, bounds, deferred, either

# Host code may use managed data after a statement, and only a transfer waits by itself.
SETTLE = "SYNCHRONIZE"


def update(c: ArrayScope) -> list[str]:
    """Its operands are mostly parts of the array that it assigns."""
    of, shape = c.type(), c.shape()
    variable = c.variable_for("write", of, tuple(extent + c.pick([1, 2]) for extent in shape))
    aliases = [v for v in c.visible if v.root is variable]
    c.visible.append(variable)
    c.visible = [*aliases, variable]
    return [assignment(c, shape, of=of)]


def reallocation(c: ArrayScope) -> list[str]:
    """The left side is unallocated, or has some shape and may be an operand."""
    of, shape = c.type(), c.shape()
    attribute = "" if c.uses("host_targets", 0.1) else "DEVICE"
    suffix = "_device" * bool(attribute)
    declaration = f"{of} {attribute}, allocatable"
    if c.chance(0.3):
        name = c.host.component(f"{declaration} :: u({deferred(len(shape))})", "u")
    else:
        name = c.host.declare(declaration, "r", f"({deferred(len(shape))})")
    lines = []
    if c.chance(0.7):
        old = Variable(name, of, c.dimensions(tuple(e + c.pick([0, 0, 1]) for e in shape)))
        lines = [f"allocate ({name}({bounds(old.dimensions)}))"]
        lines += [f"call fill{suffix}_{of.tag}({name}, size({name}))"]
        if attribute and size(old.shape).least:
            c.visible = [*c.visible, old]
    if len(shape) == 1 and "pack" not in c.without and c.chance(0.4):
        source = c.pick([shape, c.shape()])
        value = f"pack({listed(c.value(of, source), mask(c, source))})"
    else:
        value = c.value(of, shape).text
    # gfortran 12 misallocates the left side for these, and for reductions with a scalar mask.
    safe = f"({value})" if re.match(r"transpose|sum|product|[a-z]+\(.*mask=", value) else value
    return [
        *lines,
        *either([f"{name} = {value if attribute else safe}"], [f"{name} = {safe}"]),
        f"call check_i4('shape({name})', shape({name}), {len(shape)})",
        f"call check_i4('lbound({name})', lbound({name}), {len(shape)})",
        f"call check{suffix}_{of.tag}('{name}', {name}, size({name}))",
        f"deallocate ({name})",
    ]


def part_assignment(c: ArrayScope) -> list[str]:
    of, shape = c.type(COMPLEXES), c.shape()
    part = Type("real", of.kind)
    whole = c.device_array(of, c.dimensions(shape), c.form())
    if size(shape).least:
        c.visible.append(whole)
    z, value = whole.name, storable(c, c.conformable(part, shape), part).text
    name, parts = c.pick([("re", f"{value}, aimag({z})"), ("im", f"real({z}), {value}")])
    return either([f"{z}%{name} = {value}"], [f"{z} = cmplx({parts}, {of.kind})"])


def maths(c: ArrayScope) -> list[str]:
    """Its few distinct results are unlikely to be within a rounding error of a step."""
    kind, shape = c.pick([4, 8]), c.shape()
    with c.nested(0):
        value = f"real(({rounded(c, kind, shape)})*(1, 2))"
    steps = 10 if kind == 4 else 100000
    return [f"{c.new_variable(INTEGER, shape).name} = floor({steps}*{value} + 0.3183)"]


def impure_operand(c: ArrayScope) -> list[str]:
    """The host's function is called once, whatever the number of elements."""
    of, shape = c.type(NUMBERS), tuple(extent + 1 for extent in c.shape())
    value = storable(c, c.value(of, shape), of)
    return [
        f"{c.new_variable(of, shape).name} = {value} + any_{of.tag}()",
        "call check_one_i4('the next random number', any_i4())",
    ]


def where(c: ArrayScope) -> list[str]:
    c.assign_only_device()
    return statements.where(c)


def forall(c: ArrayScope) -> list[str]:
    c.assign_only_device()
    return statements.forall(c)


def guarded_where(c: ArrayScope) -> list[str]:
    """What the mask leaves out would divide by zero."""
    of, shape = c.type(INTEGERS), c.shape()
    divisor, dividend = (fit(c, c.value(of, shape), 16) for _ in range(2))
    return [f"where ({divisor} /= 0) {c.new_variable(of, shape).name} = {dividend}/{divisor}"]


def compound_forall(c: ArrayScope) -> list[str]:
    """With a WHERE or another FORALL inside."""
    c.assign_only_device()
    loops, header = concurrent_header(c)
    with c.inside(*loops), c.nested(1):
        if c.chance(0.5):
            shape = c.shape([1])
            body = [f"where ({mask(c, shape).text}) {assignment(c, shape, loops)}"]
        else:
            inner, inner_header = concurrent_header(c)
            with c.inside(*inner):
                body = [f"forall ({inner_header}) {assignment(c, (), loops + inner)}"]
        if c.chance(0.3):
            body.insert(c.pick([0, 1]), assignment(c, (), loops))
    return [f"forall ({header})", *indented(body), "end forall"]


def scatter(c: ArrayScope) -> list[str]:
    """Through a device array of distinct subscripts, or by FORALL."""
    of, count = c.type(), c.extent()
    target = c.device_array(of, c.dimensions((count + c.pick([1, 3]),)), c.form())
    places = c.device_array(c.pick(INTEGERS[2:]), c.dimensions((count,)), c.form())
    c.visible.append(target)
    with c.nested(0):
        lines = [f"{places.name} = {distinct(c, target.dimensions[0], count)}", SETTLE]
    if c.chance(0.6):
        value = storable(c, c.conformable(of, (count,)), of)
        return [*lines, f"{target.name}({places.name}) = {value.text}"]
    loop, limits = c.loop(count, constant(1), INTEGER)
    with c.inside(loop), c.nested(1):
        value = storable(c, c.value(of), of)
    place = f"{places.name}({places.dimensions[0].lower} + {loop.position})"
    return [*lines, f"forall ({limits.format(':')}) {target.name}({place}) = {value.text}"]


def associate(c: ArrayScope) -> list[str]:
    of, shape = c.type(), tuple(extent + 1 for extent in c.shape())
    found = designator(c, of, shape, "alias")
    if found.is_component or not found.value.text.endswith(")"):
        raise Stuck
    name = Variable(c.program.name("b"), of, statements.from_one(shape), found.value.bound)
    name.alias_of, name.attributes = found.variable, found.variable.attributes
    # gfortran 12 does not see that an associate name overlaps its selector.
    c.visible = [v for v in c.visible if v.root is not name.root] + [name]
    body = assignment(c, shape, of=of)
    return [f"associate ({name.name} => {found.value})", f"  {body}", "end associate"]


def scalar_type(c: ArrayScope) -> Type:
    return c.type(NUMBERS + LOGICALS)


def reduction(c: ArrayScope) -> list[str]:
    """Into a host or device scalar, or as an argument."""
    of = scalar_type(c)
    value = c.reduction(of).text
    if c.chance(0.25):
        return [f"call check_one_{of.tag}('a reduction', {value})"]
    return [f"{c.new_variable(of, ()).name} = {value}"]


def partial_reduction(c: ArrayScope) -> list[str]:
    """The whole right side reduces along a dimension, or is MATMUL."""
    of, shape = scalar_type(c), c.shape()
    value = c.reduction(of, shape).text
    return [f"{c.new_variable(of, shape).name} = {value}"]


def output(c: ArrayScope) -> list[str]:
    """List-directed output has enough digits to be read back."""
    types = [scalar_type(c) for _ in range(c.pick([1, 2]))]
    text = c.host.declare("character(200)", "text")
    return [
        f"write ({text}, *) {listed(*map(c.reduction, types))}",
        f"read ({text}, *) {listed(*(c.host.new_variable(of, ()).name for of in types))}",
    ]


def reduced_condition(c: ArrayScope) -> str:
    if c.chance(0.5):
        return c.reduction(c.type(LOGICALS)).text
    of = c.type(INTEGERS + REALS)
    return f"{c.reduction(of)} {c.pick(['<', '>'])} {c.value(of)}"


def branch(c: ArrayScope) -> list[str]:
    if c.chance(0.4):
        return [f"if ({reduced_condition(c)}) {plain(c)[0]}"]
    lines = [f"if ({reduced_condition(c)}) then", *indented(plain(c))]
    return [*lines, f"else if ({reduced_condition(c)}) then", *indented(plain(c)), "end if"]


def iteration(c: ArrayScope) -> list[str]:
    """Its condition may read what its body assigns."""
    count = c.host.declare(INTEGER, "i")
    body = [*plain(c), SETTLE, f"{count} = {count} + 1"]
    start = [f"{count} = 0", f"do while ({count} < n .and. ({reduced_condition(c)}))"]
    return [*start, *indented(body), "end do", f"call check_one_i4('{count}', {count})"]


def host_loop(c: ArrayScope) -> list[str]:
    """Its index is in subscripts and among the operands."""
    loop, limits = c.loop(constant(c.pick([2, 3])), c.pick(STRIDES), INTEGER)
    with c.inside(loop):
        body = [assignment(c, c.shape(), [loop] * c.chance(0.6)), SETTLE]
    return [f"do {limits.format(', ')}", *indented(body), "end do"]


def add_private_array(c: Nest) -> None:
    """An array of the host procedure's that each iteration assigns whole before it uses it."""
    of = c.type()
    shape = tuple(constant(c.pick([2, 3, 5])) for _ in range(c.pick([1, 1, 2])))
    dimensions = [Dimension(constant(c.pick([1, 1, 0, -2])), extent) for extent in shape]
    private = Variable(c.host.declare(of, "w", f"({bounds(dimensions)})"), of, dimensions)
    c.simple = [plain, plain, statements.where, statements.forall]
    with c.nested(1):
        c.body.append(f"{private.name} = {storable(c, c.value(of, shape), of).text}")
        c.visible.append(private)
        c.body += statements.statement(c)
        c.body.append(f"{c.new_variable(of, shape).name} = {private.name}")
        c.visible.remove(private)


def private_array(c: ArrayScope) -> list[str]:
    """Later statements may use the nest's device arrays."""
    lines = nest(c.host, None, Hazard(add_private_array)).text()
    c.visible += [v for field in c.host.fields for v in field.names if v not in c.visible]
    return lines


STATEMENTS: list[Callable[[ArrayScope], list[str]]] = [plain, result, update, reduction] * 4
STATEMENTS += [where, forall, reallocation, partial_reduction] * 3
STATEMENTS += [part_assignment, maths, impure_operand, guarded_where, compound_forall, associate]
STATEMENTS += [scatter, scatter, output, branch, iteration, host_loop, private_array]
FEATURES = sorted(
    {
        *(statement.__name__ for statement in STATEMENTS),
        *(each.__name__ for rules in HOST_RULES.values() for each in rules),
        *OPERANDS,
    }
)


def array_body(host: Host, count: int, without: Sequence[str]) -> list[str]:
    """`count` statements, which have none of these FEATURES."""
    program = host.program
    program.favourites = [*host.random.sample(TYPES, 2), host.pick(REALS), LOGICALS[2]]
    program.loyalty, program.uniformity = 0.85, 0.7
    visible: list[Variable] = []
    lines: list[str] = []
    while count:
        c = ArrayScope(host, visible, without)
        c.long_extents = c.pick([0, 1, 1, 1, 2])
        statement = c.pick([each for each in STATEMENTS if each.__name__ not in without])
        with suppress(Stuck):
            lines += [*with_parts(statement(c)), SETTLE]
            count -= 1
    is_managed = any("MANAGED" in line for line in host.declarations + host.specification)
    return [line for line in lines if is_managed or line.strip() != SETTLE]
