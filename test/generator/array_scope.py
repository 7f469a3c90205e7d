"""Host code whose expressions are of device arrays, mixed with host data.

It has the expressions of device code, and the few that are added here. A variable is made when a
designator first needs it, in any of the places where host code can keep device data.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

import array_functions
from calls import function_reference
from designators import designator
from model import (
    ITEM,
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
from ranges import fit, storable
from scope import RULES, Dimension, Rule, Scope, Variable, indented, rule
from storage import DUMMY_FORMS, FORMS, HUGE, Field, Host, M, either

LONG_EXTENTS = [M, M, M, M - 9, M + N, *map(constant, (32, 33, 70, 260))]
LARGEST = 40000  # elements in an array that is not one HUGE row
# What can be left out of programs, besides any rule or statement.
OPERANDS = ["host_arrays", "host_targets", "host_subscripts", "managed", "constant"]

HOST_RULES: dict[str, list[Rule]] = {category: list(rules) for category, rules in RULES.items()}
for rules in HOST_RULES.values():
    rules.remove(function_reference)


class ArrayScope(Scope):
    """That of one statement. What is visible carries over to the next."""

    highest_rank, most_unpacked = 5, LARGEST
    forall_target_depth = -1  # gfortran 12 crashes on many with vector subscripts

    def __init__(self, host: Host, visible: list[Variable], without: Sequence[str]) -> None:
        super().__init__(host.program)
        self.host, self.declarations = host, host.declarations
        self.visible, self.without = visible, without
        self.rules = {
            category: [r for r in rules if r.__name__ not in without]
            for category, rules in HOST_RULES.items()
        }
        self.depth = self.pick([1, 1, 2, 2, 3])
        self.long_extents = 0  # how many more of its extents may be long

    def uses(self, operand: str, probability: float) -> bool:
        assert operand in OPERANDS
        return self.chance(probability) and operand not in self.without

    def extent(self) -> Index:
        if not self.long_extents or self.chance(0.4):
            return super().extent()
        self.long_extents -= 1
        return self.pick(LONG_EXTENTS)

    def shape(self, ranks: Sequence[int] = (1, 1, 1, 1, 2, 2, 2, 3)) -> Shape:
        """Where the rank is a matter of choice, it may be higher than any of `ranks`."""
        if len(ranks) > 1 and max(ranks) > 1:
            if self.long_extents and self.chance(0.015):
                self.long_extents = 0
                return (HUGE,)
            if self.chance(0.12):
                ranks = [3, 3, 4, 4, 4, 5, 7]
        return super().shape(ranks)

    def value(self, of: Type, shape: Shape = ()) -> Value:
        """libgfortran gives the wrong extents to a reduction's empty result, of rank 2 or more."""
        value = super().value(of, shape)
        if len(shape) > 1 and not size(shape).least and "dim=" in value.text:
            raise Stuck
        return value

    def spelled(self, subscript: Index) -> str:
        if not self.uses("host_subscripts", 0.04):
            return subscript.text
        return self.pick([f"same({subscript})", f"{subscript} + device_zero"])

    # ---- Variables ----

    def device_array(
        self, of: Type, dimensions: list[Dimension], form: str, is_operand: bool = False
    ) -> Variable:
        """An operand's other names, and an array that interleaves with it, become visible."""
        made = Field([Variable(self.program.name("a"), of, dimensions)], [None] * len(dimensions))
        known = len(self.host.fields)
        self.host.place_field(made, form)
        if is_operand:
            self.visible[:0] = made.names[1:] + [twin.variable for twin in self.host.fields[known:]]
        del self.host.fields[known:]
        return made.variable

    def assign_only_device(self) -> None:
        """For the limits of WHERE and FORALL that docs/array-syntax.md lists."""
        self.without = [*self.without, "host_targets", "assumed size"]
        self.visible = [
            replace(v, is_definable=False, alias_of=v)
            if v in self.host.variables or v.form == "assumed size"
            else v
            for v in self.visible
        ]

    def dimensions(self, shape: Shape) -> list[Dimension]:
        if size(shape).most > LARGEST + 3 * HUGE.most * (len(shape) == 1):
            raise Stuck
        return [Dimension(self.lower_bound(), extent) for extent in shape]

    def form(self, *more: str) -> str:
        forms = [*FORMS, "allocatable", "component", "element", "target", *more]
        forms += DUMMY_FORMS * 4 * self.host.has_caller
        form = self.pick(forms)
        return "automatic" if form in self.without else form

    def new_variable(self, of: Type, shape: Shape, component: str = "") -> Variable:
        dimensions = self.dimensions(shape)
        if not shape and (self.chance(0.3) or "host_targets" in self.without and of == ITEM):
            scalar = self.host.filled(self.host.any_scalar(of, "DEVICE"))
            copy = Variable(self.host.temporary(of, "t"), of, [])
            self.host.epilogue += [f"{copy.name} = {scalar.name}", self.host.check(copy)]
            return scalar
        if not shape or self.uses("host_targets", 0.06):
            return self.host.new_variable(of, shape)
        return self.device_array(of, dimensions, self.form())

    def variable_for(self, use: str, of: Type, shape: Shape) -> Variable:
        if not shape:
            return self.new_variable(of, shape)
        dimensions = self.dimensions(shape)
        if self.uses("host_arrays" if use == "read" else "host_targets", 0.08):
            array = self.host.new_variable(of, shape)
            array.is_definable = "host_targets" not in self.without
            return array
        if self.chance(0.8):
            form = self.form(*["assumed size"] * 4 * self.host.has_caller)
            return self.device_array(of, dimensions, form, is_operand=True)
        fixed = [Dimension(constant(d.lower.least), constant(d.extent.most)) for d in dimensions]
        if use == "read" and size(shape).most <= 40 and self.uses("constant", 0.25):
            return self.device_array(of, fixed, "constant")
        return self.device_array(of, fixed, self.form(*["static", "saved"] * 5), is_operand=True)

    def on_device(self, of: Type, shape: Shape) -> Value:
        """A designator of a device array."""
        with self.nested(-1):
            found = designator(self, of, shape)
        if found.variable.root in self.host.variables or "MANAGED" in found.variable.attributes:
            raise Stuck
        return found.value

    def reduction(self, of: Type, shape: Shape = ()) -> Value:
        assert self.rules
        choices = [r for r in self.rules[of.category] if r in REDUCTIONS]
        with self.nested(min(self.depth, 2) - self.pick([0, 1, 1])):
            if choices and (value := self.pick(choices)(self, of, shape)):
                return value
        raise Stuck


def in_host_code(c: Scope) -> ArrayScope:
    assert isinstance(c, ArrayScope)
    return c


@rule(weight=2, table=HOST_RULES)
def elemental_function(c: Scope, of: Type, shape: Shape) -> Value | None:
    """Of two arguments. Only one that is for the host too may be given no device array."""
    callee = Scope(c.program, c)
    callee.is_pure = callee.is_elemental = True
    callee.depth = 1
    is_device_only = bool(shape) and c.chance(0.5)
    other = c.type()
    first = in_host_code(c).on_device(of, shape) if is_device_only else c.value(of, shape)
    actuals = storable(c, first, of), storable(c, c.conformable(other, shape), other)
    callee.visible = [Variable(name, v.type, []) for name, v in zip("xy", actuals, strict=True)]
    callee.rules = {
        category: [r for r in rules if r.__module__ == "elementals"]
        for category, rules in RULES.items()
    }
    result = callee.value(of)
    if callee.dummies:
        return None
    name = c.program.global_name("p")
    lines = [f"{v.type}, {c.pick(['intent(in)', 'value'])} :: {v.name}" for v in callee.visible]
    lines += [f"{of} :: r", *callee.declarations, f"r = {result.text}"]
    prefix = "DEVICE_TOO" if is_device_only else "HOST_AND_DEVICE"
    c.program.procedures += [
        f"{prefix} elemental function {name}(x, y) result(r)",
        *indented(lines),
        "end function",
    ]
    return Value(f"{name}({listed(*actuals)})", of, result.bound, result.fraction)


@rule("real", weight=3, table=HOST_RULES)
def complex_parts(c: Scope, of: Type, shape: Shape) -> Value | None:
    """The braces are for `with_parts`."""
    if not shape:
        return None
    whole = in_host_code(c).on_device(Type("complex", of.kind), shape)
    return Value(f"{{{whole}%{c.pick(['re', 'im'])}}}", of, whole.bound, whole.fraction)


def with_parts(lines: list[str]) -> list[str]:
    """The oracle calls REAL and AIMAG, since gfortran 12 takes the wrong stride for %RE and %IM."""
    cuda = [line.replace("{", "").replace("}", "") for line in lines]
    if cuda == lines:
        return lines
    serial = "\n".join(lines)
    while "{" in serial:
        serial = re.sub(r"\{([^{}]*)%re\}", r"real(\1)", serial)
        serial = re.sub(r"\{([^{}]*)%im\}", r"aimag(\1)", serial)
    return either(cuda, serial.splitlines())


@rule("real", weight=2, table=HOST_RULES)
def norm(c: Scope, of: Type, shape: Shape) -> Value | None:
    """Its square is rounded to the exact sum."""
    if not array_functions.has_room(c, shape):
        return None
    source, dim, count = array_functions.reducible(c, shape)
    a = fit(c, c.value(of, source), 16 if of.kind == 8 or count <= 8 else 2)
    if count > (LARGEST if of.kind == 8 else 150):
        return None
    return Value(f"(anint(16*norm2({listed(a, dim)})**2)/16)", of, count * a.bound**2, 4)


REDUCTIONS = [
    array_functions.sum_or_product,
    array_functions.extreme_value,
    array_functions.location,
    array_functions.count_or_bits,
    array_functions.logical_reduction,
    array_functions.inner_product,
    norm,
]
