"""Procedures that a program calls, each written for its one call."""

from collections.abc import Callable

from designators import designator
from model import SMALL, Shape, Type, Value, size
from ranges import storable
from scope import Dimension, Scope, Variable, indented, rule


def add_dummy(callee: Scope, actual: Value, shape: Shape, intent: str) -> Variable:
    form = callee.pick(["explicit", "assumed shape", "assumed size"]) if shape else "explicit"
    if len(shape) > 1 and form != "assumed shape" and callee.chance(0.3):
        shape = (size(shape),)  # sequence association
    dimensions = [Dimension(callee.lower_bound(), extent) for extent in shape]
    dummy = Variable(callee.program.name("x"), actual.type, dimensions, max(actual.bound, SMALL))
    dummy.form, dummy.is_definable = form, intent != "intent(in)"
    dummy.attributes.append(intent)
    if form == "assumed shape" and callee.chance(0.3):
        dummy.attributes.append("contiguous")
    callee.dummies.append(dummy)
    callee.actuals.append(actual.text)
    if size(shape).least > 0 and size(shape).most <= 40:
        callee.visible.append(dummy)
    return dummy


def filled_shape(c: Scope, ranks: list[int]) -> Shape:
    return tuple(extent if extent.least else extent + 1 for extent in c.shape(ranks))


@rule()
def function_reference(c: Scope, of: Type, shape: Shape) -> Value | None:
    if c.caller:
        return None
    callee = Scope(c.program, c)
    callee.is_pure, callee.is_elemental = True, c.chance(0.4)
    source = shape if callee.is_elemental else filled_shape(c, [0, 1, 1, 2])
    actual = storable(c, c.value(of, source), of)
    add_dummy(callee, actual, () if callee.is_elemental else source, "intent(in)")
    shape = () if callee.is_elemental else shape
    callee.locals.append(Variable("r", of, [Dimension(c.lower_bound(), e) for e in shape]))
    callee.depth = 1
    result = callee.value(of, shape)
    kind = "elemental function" if callee.is_elemental else "pure function"
    text = callee.finish(kind, [f"r = {result.text}"], " result(r)")
    return Value(text, of, result.bound, result.fraction)


def device_procedure(c: Scope, kind: str, dummies: str, lines: list[str]) -> str:
    """Adds one with these lines, which call it `{name}`, and returns its name."""
    name = c.program.global_name("p")
    body = indented([line.format(name=name) for line in lines])
    c.program.procedures += [
        f"DEVICE_TOO {kind} {name}({dummies})",
        *body,
        f"end {kind.split()[-1]}",
    ]
    return name


def subroutine_call(c: Scope, statement: Callable[[Scope], list[str]]) -> str:
    callee, of, shape = Scope(c.program, c), c.type(), filled_shape(c, [0, 1, 1, 1, 2, 2])
    if c.chance(0.5):
        source = filled_shape(c, [0, 1, 2])
        value = storable(c, c.value(of, source), of)
        # The parentheses make a copy, which may then overlap the other argument.
        add_dummy(callee, Value(f"({value.text})", of, value.bound), source, "intent(in)")
    add_dummy(callee, designator(c, of, shape, "alias").value, shape, "intent(inout)")
    return f"call {callee.finish('subroutine', statement(callee))}"
