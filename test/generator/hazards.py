"""What a compiler of loop kernels is apt to get wrong. A program has at most one of these.

Most are uses of host scalars that tie a nest's iterations together, and keep their serial meaning.
The rest depend on the order of evaluation within an iteration.
"""

from collections.abc import Callable
from dataclasses import replace

from calls import add_dummy, device_procedure, subroutine_call
from designators import part_of
from model import INTEGER, INTEGERS, ITEM, REALS, N, Stuck, Type, Value, constant, listed
from nests import Hazard, Nest, Reduction, nest, update
from ranges import storable
from scope import Scope, Variable, indented
from statements import condition, from_one
from storage import either

HAZARDS: dict[str, Hazard] = {}
NUMBERS = [*INTEGERS[2:], *REALS]


def hazard(add: Callable[[Nest], None], is_concurrent: bool = False) -> None:
    HAZARDS[add.__name__.replace("_", "-")] = Hazard(add, is_concurrent)


def concurrent_hazard(add: Callable[[Nest], None]) -> None:
    hazard(add, is_concurrent=True)


def publish(c: Nest, variable: Variable) -> None:
    """Each iteration stores the value that it sees."""
    c.body.append(f"{c.new_variable(variable.type, ()).name} = {variable.name}")


def advanced(c: Scope, variable: Variable) -> str:
    """An assignment whose result depends on the old value, and is no reduction."""
    of = variable.type
    with c.nested(0):
        step = storable(c, c.value(of), of)
    value = Value(f"2*{variable.name} + {step}", of, 3 * variable.bound, variable.fraction, False)
    return f"{variable.name} = {storable(c, value, of).text}"


def sometimes(c: Nest, line: str) -> str:
    return f"if ({condition(c)}) {line}" if c.chance(0.6) else line


def live_scalar(c: Nest) -> Variable:
    return c.host.new_variable(c.type(NUMBERS), ())


def maybe_dead_scalar(c: Nest) -> Variable:
    if c.chance(0.5):
        return live_scalar(c)
    return c.host.filled(c.host.place_scalar(c.type(NUMBERS), is_local=True))


@hazard
def carried(c: Nest) -> None:
    variable = maybe_dead_scalar(c)
    if c.chance(0.5):
        c.body.append(f"if ({condition(c)}) {c.stored(variable)}")
    if c.chance(0.7):
        c.body.append(sometimes(c, advanced(c, variable)))
    publish(c, variable)
    c.body.append(sometimes(c, c.stored(variable)) if c.chance(0.4) else advanced(c, variable))
    c.visible.append(variable)


@hazard
def last_value(c: Nest) -> None:
    """The procedure reads it next, or a later nest does."""
    variable = c.host.filled(c.host.place_scalar(c.type()))
    c.body.append(sometimes(c, c.stored(variable)))
    if c.chance(0.5) and not c.body[-1].startswith("if"):
        c.visible.append(variable)
    if c.chance(0.7):
        c.epilogue.append(c.host.check(variable))
    else:
        c.epilogue += nest(c.host, c, Hazard(lambda later: publish(later, variable))).text()


@hazard
def last_index(c: Nest) -> None:
    for sweep in c.random.sample(c.sweeps, c.random.randint(1, len(c.sweeps))):
        index = Variable(sweep.loop.index.text, sweep.loop.index.type, [])
        c.prologue.append(f"{index.name} = -77")
        c.epilogue.append(c.host.check(index))


@hazard
def callee_update(c: Nest) -> None:
    variable, callee = live_scalar(c), Scope(c.program, c)
    of = variable.type
    total = add_dummy(callee, Value(variable.name, of), (), "intent(inout)")
    step = add_dummy(callee, Value(f"({storable(c, c.value(of), of).text})", of), (), "intent(in)")
    line = f"{total.name} = {c.pick(['{} + {}', 'max({}, {})']).format(total.name, step.name)}"
    body = [line if c.chance(0.6) else advanced(callee, total)]
    c.body.append(sometimes(c, f"call {callee.finish('subroutine', body)}"))


def change_through(c: Nest, name: str, variable: Variable) -> str:
    alias = replace(variable, name=name)
    return update(c, Reduction("+", alias)) if c.chance(0.5) else advanced(c, alias)


@hazard
def associate_update(c: Nest) -> None:
    """The construct is in the body, or around the nest."""
    variable, name = live_scalar(c), c.program.name("alias")
    opening, line = f"associate ({name} => {variable.name})", change_through(c, name, variable)
    if c.chance(0.6):
        c.body += [opening, f"  {line}", "end associate"]
    else:
        c.prologue.append(opening)
        c.body.append(line)
        c.epilogue.append("end associate")
    if c.chance(0.5):
        publish(c, variable)


@hazard
def equivalence(c: Nest) -> None:
    variable = c.host.filled(c.host.place_scalar(c.type(NUMBERS), is_local=True))
    name = c.host.declare(variable.type, "alias")
    c.declarations.append(f"equivalence ({name}, {variable.name})")
    c.body.append(
        change_through(c, name, variable)
        if c.chance(0.5)
        else c.stored(replace(variable, name=name))
    )
    publish(c, variable)
    if c.chance(0.5):
        c.epilogue.append(c.host.check(variable))


@hazard
def host_array(c: Nest) -> None:
    """A small array component that the loop writes."""
    of, dimensions = c.type(NUMBERS), from_one((constant(4),))
    name = c.host.component(f"{of} :: v(4)", "v")
    array = Variable(name, of, dimensions)
    c.prologue.append(f"call fill_{of.tag}({name}, 4)")
    element = Variable(f"{name}(1 + modulo({c.pick(c.loops).index}, 4))", of, [])
    c.body.append(sometimes(c, c.stored(element) if c.chance(0.5) else advanced(c, element)))
    c.epilogue.append(c.host.check(array))
    c.visible += [array] * c.chance(0.5)


@hazard
def substring(c: Nest) -> None:
    name, at = c.host.declare("character(4)", "word"), c.pick(["1", "3", "n"])
    c.prologue.append(f"{name} = 'abcd'")
    c.body.append(
        sometimes(c, f"{name}({at}:{at}) = achar(65 + modulo({c.value(INTEGER).text}, 26))")
    )
    publish(c, Variable(f"ichar({name}({c.pick(['1:1', '3:3', 'n:n'])}))", INTEGER, []))
    if c.chance(0.5):
        c.epilogue.append(c.host.check(Variable(f"transfer({name}, 0)", INTEGER, [])))


@hazard
def one_element(c: Nest) -> None:
    """Two reductions, which are into one element in some of the runs."""
    of = c.type(NUMBERS)
    name, operator = c.host.declare(of, "h", "(4)"), c.pick(["+", "+", "max"])
    element = Variable("", of, [])
    c.prologue.append(f"call fill_{of.tag}({name}, 4)")
    for at in c.random.sample(["n", "3", "6 - n"], 2):
        element.name = f"{name}({at})"
        c.body.append(update(c, Reduction(operator, element)))
    c.epilogue.append(c.host.check(Variable(name, of, from_one((constant(4),)))))


def guarded(c: Nest, guard: str, name: str, of: Type) -> None:
    c.body.append(f"if ({guard}) {c.new_variable(of, ()).name} = {name}")


@hazard
def absent_optional(c: Nest) -> None:
    """An allocatable that is not allocated is absent. The body reads it, or a part of it."""
    of, name, caller = c.type(NUMBERS), c.program.name("t"), c.host.caller_scope
    whole, colon, part = c.pick([(of, "", ""), (of, "(:)", "(2)"), (ITEM, "", "%w(1)")])
    value = f"any_{whole.tag}()"
    actual, dummy = f"{whole}, allocatable :: {name}{colon}", f"{whole}, optional :: {name}"
    c.host.pass_down(name, actual, dummy + c.pick([colon, colon and "(2)"]))
    caller.prologue.append(f"if (n == 3) {name} = " + (f"[{value}, {value}]" if colon else value))
    seen = INTEGER if whole == ITEM else of
    guarded(c, c.pick([f"present({name})", "n == 3"]), name + part, seen)


@hazard
def guarded_element(c: Nest) -> None:
    of = c.type(NUMBERS)
    name = c.host.declare(f"{of}, allocatable", "h", "(:)")
    is_far = c.chance(0.4)
    c.prologue.append("if (n == 3) " * (not is_far) + f"{name} = [any_{of.tag}(), any_{of.tag}()]")
    if is_far:
        guarded(c, "n == 3", f"{name}(2 + (n - 3)*400000000_8)", of)
    else:
        guarded(c, c.pick([f"allocated({name})", "n == 3"]), f"{name}(2)", of)


@hazard
def c_f_pointer(c: Nest) -> None:
    """A device allocatable that is another array's memory."""
    of = c.type(NUMBERS)
    made = c.host.new_field(of, c.mapped_axes, form="target")
    array, alias = made.variable, c.program.name("alias")
    colons, extents = listed(*":" * len(array.shape)), f"[{listed(*array.shape)}]"
    c.declarations += either(
        [f"{of}, device, allocatable :: {alias}({colons})"], [f"{of}, pointer :: {alias}({colons})"]
    )
    c.host.prologue.append(f"call c_f_pointer(ADDRESS({array.name}), {alias}, {extents})")
    other = Variable(alias, of, from_one(array.shape))
    fixed = c.own_placements(made)
    views = [c.view(replace(made, names=[name]), fixed, True) for name in (array, other)]
    c.random.shuffle(views)
    c.body += [c.stored(view) for view in views]
    publish(c, views[0])


@concurrent_hazard
def local_init(c: Nest) -> None:
    """The oracle has no LOCAL_INIT, and sets the variable in each iteration and after the last."""
    if c.mapped < len(c.sweeps):
        raise Stuck
    start = c.host.new_variable(c.type(NUMBERS), ())
    local = c.host.place_scalar(start.type, is_local=True)
    reset = f"{local.name} = {start.name}"
    c.locality.append(f"local_init({local.name})")
    c.prologue.append(reset)
    c.body[:0] = either([], [reset])
    c.body.append(sometimes(c, advanced(c, local)))
    publish(c, local)
    c.visible.append(local)
    c.epilogue += [*either([], [reset]), c.host.check(local)]


@concurrent_hazard
def local_array(c: Nest) -> None:
    of, shape = c.type(NUMBERS), (constant(3),)
    array = Variable(c.host.declare(of, "w", "(3)"), of, from_one(shape))
    c.locality.append(f"local({array.name})")
    c.body.append(f"{array.name} = {storable(c, c.value(of, shape), of).text}")
    publish(c, Variable(f"sum({array.name})", of, []))
    c.visible.append(array)


# ---- The order of evaluation ----


def here_or_in_callee(c: Nest, statement: Callable[[Scope], list[str]]) -> None:
    with c.nested(1):
        c.body += statement(c) if c.chance(0.6) else [subroutine_call(c, statement)]


@hazard
def elemental_overlap(c: Nest) -> None:
    def call(c: Scope) -> list[str]:
        of, count = c.type(NUMBERS), c.pick([N, constant(3)])
        array = c.new_variable(of, (count + 1,))
        with c.nested(-1):
            target, source = (part_of(c, array, of, (count,), "alias") for _ in range(2))
        value = c.pick(["({})", "2*{}", "cshift({}, 1)", "-{}"]).format(source)
        lines = [f"{of}, intent(inout) :: x", f"{of}, intent(in) :: y", "x = 2*x + y"]
        return [
            f"call {device_procedure(c, 'elemental subroutine', 'x, y', lines)}({target}, {value})"
        ]

    here_or_in_callee(c, call)


@hazard
def impure_constructor(c: Nest) -> None:
    """Each reference to the function counts itself."""

    def construct(c: Scope) -> list[str]:
        count, is_array = c.new_variable(INTEGER, ()).name, c.chance(0.4)
        lines = [f"integer :: k, {{name}}{'(n)' * is_array}", "k = k + 1", "{name} = 5"]
        function = device_procedure(c, "function", "k, n", ["integer, intent(in) :: n", *lines])
        item, length = f"{function}({count}, n)", N if is_array else constant(1)
        if c.chance(0.5):
            loop, limits = c.loop(c.pick([N, constant(2)]), constant(1), INTEGER)
            item, length = f"({item} + {loop.index}, {limits.format(', ')})", length * loop.trips
        constructor = f"[{listed(*c.random.sample([item, 's'], 2))}]"
        if c.chance(0.4):
            return [
                f"{c.new_variable(INTEGER, ()).name} = {c.pick(['sum', 'maxval'])}({constructor})"
            ]
        value = c.pick(["{}", "2*{}", "cshift({}, 1)"]).format(constructor)
        return [f"{c.new_variable(INTEGER, (length + 1,)).name} = {value}"]

    here_or_in_callee(c, construct)


@hazard
def intent_out(c: Nest) -> None:
    """Default values, which a device procedure, a host procedure or a kernel gives."""
    if c.chance(0.4):
        reset = device_procedure(c, "subroutine", "x", ["type(tally), intent(out) :: x(2)"])
        seen = c.new_variable(INTEGER, ()).name
        lines = ["type(tally) :: x(2)", "x = tally(n)", f"call {reset}(x)", f"{seen} = x(2)%count"]
        c.body += ["block", *indented(lines), "end block"]
        return
    name = c.host.declare("type(tally) DEVICE", "tallies", "(2)")
    call = [f"call reset({name})"]
    c.prologue += [f"{name} = tally(n)"]
    if c.chance(0.5):
        kernel = f"reset_{c.program.seed}"
        lines = [f"attributes(global) subroutine {kernel}(x)", "  type(tally), intent(out) :: x(2)"]
        c.program.procedures += either([*lines, "end subroutine"], [])
        call = either([f"call {kernel}<<<1, 1>>>({name})"], call)
    c.prologue += call
    publish(c, Variable(f"{name}(2)%count", INTEGER, []))


@hazard
def parentheses(c: Nest) -> None:
    """The product rounds, and a fused operation would keep the bits that it loses."""

    def subtract(c: Scope) -> list[str]:
        of = c.type(REALS)
        tiny = "2.0**(-14)" if of.kind == 4 else "2d0**(-30)"
        with c.nested(0):
            x, y = (f"(1 + {storable(c, c.value(of), of)}*{tiny})" for _ in range(2))
        form = c.pick(["({}*{}) - 1", "-1 + ({}*{})", "1 - ({}*{})"])
        return [f"{c.new_variable(of, ()).name} = {form.format(x, y)}"]

    here_or_in_callee(c, subtract)


@hazard
def strided_atomic(c: Nest) -> None:
    """The callee has an explicit-shape dummy for a row that all iterations add to."""
    bins = c.host.new_field(INTEGER, [], (constant(2), constant(4)), "automatic").variable
    add = either(["old = atomicAdd(bins(k), 1)"], ["bins(k) = bins(k) + 1"])
    name = device_procedure(c, "subroutine", "bins, k", ["integer :: bins(0:3), k, old", *add])
    row = bins.subscripted([bins.dimensions[0].lower.text, ":"])
    c.body.append(f"call {name}({row}, modulo({c.value(INTEGER).text}, 4))")
