"""Statements and constructs."""

from collections.abc import Sequence

from array_functions import mask
from calls import filled_shape, subroutine_call
from designators import STRIDES, Axis, designator
from model import (
    INTEGER,
    INTEGERS,
    LOGICALS,
    NUMBERS,
    Shape,
    Stuck,
    Type,
    constant,
    listed,
    number,
)
from ranges import fit, storable
from rounded import rounded
from scope import Dimension, Loop, Scope, Statement, Variable, indented


def assignment(c: Scope, shape: Shape, loops: Sequence[Loop] = (), of: Type | None = None) -> str:
    """Each iteration of `loops` stores to other elements."""
    of = of or c.type()
    axes: list[Axis] = list(shape)
    for loop in loops:
        axes.insert(c.random.randint(0, len(axes)), loop)
    with c.nested(c.forall_target_depth if loops else 0):
        target = designator(c, of, axes, "write").value
    family = next((f for f in (NUMBERS, LOGICALS) if of in f), [of])
    source = c.pick(family) if c.chance(0.2) else of
    value = c.value(source, shape if c.chance(0.9) else ())
    return f"{target} = {storable(c, value, of, target.bound).text}"


def about(c: Scope, variable: Variable) -> list[str]:
    """An assignment that is likely to use the variable."""
    shape = variable.shape if len(variable.shape) < 4 and c.chance(0.7) else ()
    return [assignment(c, shape, of=variable.type)]


def plain(c: Scope) -> list[str]:
    return [assignment(c, c.shape())]


def result(c: Scope) -> list[str]:
    """Nothing reads the variable, so the value need not be cut down."""
    of, shape = c.type(), c.shape()
    with c.nested(c.depth + (not shape)):
        return [f"{c.new_variable(of, shape).name} = {c.value(of, shape).text}"]


def rounded_result(c: Scope) -> list[str]:
    kind, shape = c.pick([4, 8]), c.shape([0, 0, 1])
    target = c.new_variable(Type("complex", kind), shape, f"near{kind}")
    with c.nested(0):
        return [f"{target.name} = {rounded(c, kind, shape)}"]


def where(c: Scope, shape: Shape = ()) -> list[str]:
    is_outermost, shape = not shape, shape or c.shape([1, 1, 2])

    def body() -> list[str]:
        if is_outermost and c.chance(0.15):
            return indented(where(c, shape))
        return indented([assignment(c, shape) for _ in range(c.pick([1, 1, 2]))])

    with c.nested(1):
        if c.chance(0.4):
            return [f"where ({mask(c, shape).text}) {assignment(c, shape)}"]
        lines = [f"where ({mask(c, shape).text})", *body()]
        if c.chance(0.3):
            lines += [f"elsewhere ({mask(c, shape).text})", *body()]
        if c.chance(0.5):
            lines += ["elsewhere", *body()]
    return [*lines, "end where"]


def concurrent_header(c: Scope) -> tuple[list[Loop], str]:
    made = [c.loop(c.extent(), c.pick(STRIDES), INTEGER) for _ in range(c.pick([1, 1, 2]))]
    loops = [loop for loop, _ in made]
    with c.inside(*loops), c.nested(1):
        condition = c.value(c.type(LOGICALS)) if c.chance(0.4) else ""
    return loops, listed(*(limits.format(":") for _, limits in made), condition)


def forall(c: Scope) -> list[str]:
    loops, header = concurrent_header(c)
    with c.inside(*loops), c.nested(1):
        body = [assignment(c, c.shape([0, 0, 1]), loops) for _ in range(c.pick([1, 1, 2]))]
    if len(body) == 1:
        return [f"forall ({header}) {body[0]}"]
    return [f"forall ({header})", *indented(body), "end forall"]


def do_concurrent(c: Scope) -> list[str]:
    loops, header = concurrent_header(c)
    target = c.new_variable(c.type(), tuple(loop.trips for loop in loops))
    places = (f"{d.lower} + {k.position}" for d, k in zip(target.dimensions, loops, strict=True))
    with c.inside(*loops):
        body = f"  {target.name}({listed(*places)}) = {c.value(target.type).text}"
    return [f"do concurrent ({header})", body, "end do"]


def body(c: Scope) -> list[str]:
    with c.nested(c.depth - 1):
        return indented(statement(c))


def condition(c: Scope) -> str:
    with c.nested(1):
        return mask(c, ()).text


def do(c: Scope) -> list[str]:
    label = c.program.name("loop")
    loop, limits = c.loop(c.extent(), c.pick(STRIDES), c.type(INTEGERS), label)
    with c.inside(loop):
        lines = body(c)
        if c.chance(0.5):
            leave = f"{c.pick(['exit', 'cycle'])} {c.pick([k.label for k in c.loops if k.label])}"
            lines.insert(c.pick([0, len(lines)]), f"  if ({condition(c)}) {leave}")
    lines = [f"{label}: do {limits.format(', ')}", *lines, f"end do {label}"]
    if c.chance(0.3):
        lines.append(f"{c.new_variable(INTEGER, ()).name} = {loop.index}")
    return lines


def do_while(c: Scope) -> list[str]:
    count = c.program.name("i")
    c.declarations.append(f"integer :: {count}")
    start = [f"{count} = 0", f"do while ({count} < n .and. ({condition(c)}))"]
    return [*start, *body(c), f"  {count} = {count} + 1", "end do"]


def branch(c: Scope) -> list[str]:
    if c.chance(0.2):
        label = c.program.name("")
        return [f"if ({condition(c)}) goto {label}", *body(c), f"{label} continue"]
    lines = [f"if ({condition(c)}) then", *body(c)]
    if c.chance(0.2):
        lines += [f"else if ({condition(c)}) then", *body(c)]
    if c.chance(0.4):
        lines += ["else", *body(c)]
    return [*lines, "end if"]


def select_case(c: Scope) -> list[str]:
    of = c.type(INTEGERS)
    low, middle, high = (number(k, of) for k in sorted(c.random.sample(range(-6, 7), 3)))
    with c.nested(1):
        lines = [f"select case ({fit(c, c.value(of), 8).text})"]
    for case in c.random.sample([f"(:{low})", f"({middle}, {high}:)", "default"], 2):
        lines += [f"case {case}", *body(c)]
    return [*lines, "end select"]


def from_one(shape: Shape) -> list[Dimension]:
    return [Dimension(constant(1), extent) for extent in shape]


def associate(c: Scope) -> list[str]:
    of, shape = c.type(), filled_shape(c, [0, 1, 1, 2])
    name = Variable(c.program.name("a"), of, from_one(shape))
    hidden = []
    if c.chance(0.3):
        selector = f"({storable(c, c.value(of, shape), of).text})"
        name.is_definable = False
    else:
        found = designator(c, of, shape, "alias")
        selector, name.bound, name.alias_of = found.value.text, found.value.bound, found.variable
        if selector == found.variable.name and not selector.endswith(")"):
            name.dimensions = found.variable.dimensions
        elif shape and selector.endswith("%w"):
            selector += "(:)"
        # gfortran 12 does not see that an associate name overlaps its selector.
        hidden = [v for v in c.visible if v.root is name.root]
    with c.seeing(name, hidden), c.nested(1):
        lines = about(c, name)
    return [f"associate ({name.name} => {selector})", *indented(lines), "end associate"]


def pointer(c: Scope) -> list[str]:
    of, shape = c.type(), filled_shape(c, [0, 1, 1, 2])
    found = designator(c, of, shape, "alias")
    if found.is_component and shape:
        raise Stuck  # gfortran 12 loses the stride when such a pointer is given lower bounds
    if "target" not in found.variable.attributes:
        found.variable.attributes.append("target")
    dimensions = [Dimension(c.lower_bound(), extent) for extent in shape]
    name = Variable(c.program.name("q"), of, dimensions, found.value.bound, alias_of=found.variable)
    colons, lower = listed(*":" * len(shape)), listed(*(f"{d.lower}:" for d in dimensions))
    c.declarations.append(f"{of}, pointer :: {name.name}" + f"({colons})" * bool(shape))
    with c.seeing(name), c.nested(1):
        return [name.name + f"({lower})" * bool(shape) + f" => {found.value}", *about(c, name)]


def block(c: Scope) -> list[str]:
    of, shape = c.type(), filled_shape(c, [1, 1, 2])
    local = Variable(c.program.name("b"), of, [Dimension(c.lower_bound(), e) for e in shape])
    with c.nested(1):
        first = storable(c, c.value(of, shape), of)
        with c.seeing(local):
            lines = [local.declaration(), f"{local.name} = {first.text}", *about(c, local)]
    lines.append(f"{c.new_variable(of, shape).name} = {local.name}")
    return ["block", *indented(lines), "end block"]


def call(c: Scope) -> list[str]:
    with c.nested(1):
        return [subroutine_call(c, lambda callee: about(callee, callee.dummies[-1]))]


SIMPLE: list[Statement] = [plain] * 5
SIMPLE += [result] * 5
SIMPLE += [where, forall, call, where, forall, call]
SIMPLE += [rounded_result, do_concurrent, associate, pointer, block]
COMPOUND: list[Statement] = [do, do, do, branch, branch, do_while, select_case]


def statement(c: Scope) -> list[str]:
    return c.pick((c.simple or SIMPLE) + COMPOUND * (c.depth > 0))(c)
