"""The host's steps: nests, array statements, launches, and the statements and loops around them."""

from dataclasses import dataclass, field, replace

from model import INTEGER, Index, Type, constant, listed
from nests import plus
from scope import Variable, indented
from storage import Host, either

from .bodies import (
    INNER_LOOPS,
    Body,
    InnerLoop,
    Term,
    clamped,
    independent,
    inner_sum,
    pointwise,
    two_deep,
)
from .data import Array, Axis, Box, Data, Role, Scalar, Span

BLOCKS: dict[int, list[tuple[int, ...]]] = {
    1: [(32,), (64,), (128,), (256,), (7,)],
    2: [(32, 4), (16, 8), (32, 8), (64, 1), (5, 3)],
    3: [(32, 4, 1), (32, 2, 2), (64, 1, 1), (8, 4, 2)],
}


def ends(axis: Axis, span: Span) -> tuple[str, str]:
    return str(1 - span.before), (axis.extent + span.after).text


def serial_loops(box: Box, lines: list[str]) -> list[str]:
    """The first axis is the innermost."""
    for axis, span in box.items():
        lines = [f"do {axis.index} = {listed(*ends(axis, span))}", *indented(lines), "end do"]
    return lines


class Sections(Body):
    """An array statement."""

    has_sections = True

    def subscript(self, axis: Axis, offset: Index) -> str:
        return ":".join(plus(end, offset) for end in ends(axis, self.active[axis]))

    def element(self, array: Array, at: dict[Axis, int | str]) -> str:
        is_whole = array.room == self.active and not any(at.values()) and self.chance(0.8)
        return array.variable.name if is_whole else super().element(array, at)


class Kernel(Body):
    """A hand-written kernel, in whose place the oracle has loops over the mapped axes."""

    def __init__(self, data: Data, mapped: Box) -> None:
        super().__init__(data, mapped)
        self.block = self.pick(BLOCKS[len(mapped)])
        self.locals = ["integer :: i, j, k, l"]
        self.own: set[str] = set()  # the names of its local variables
        self.is_strided = self.chance(0.15)
        self.spare = self.pick([0, 1, *[None] * 6])  # the dimension that has a block too many
        self.name_modules = self.chance(0.5)  # whether it uses the module's arrays directly
        self.arrays: dict[Array, Variable] = {}
        self.scalars: dict[Scalar, str] = {}
        self.name = data.host.program.global_name("kernel")

    def declare(self, of: Type, prefix: str, suffix: str = "") -> str:
        name = self.data.host.program.name(prefix)
        self.locals.append(f"{of} :: {name}{suffix}")
        self.own.add(name)
        return name

    def scalar(self, scalar: Scalar) -> Term:
        if scalar.name in self.own:
            return super().scalar(scalar)
        return Term(self.scalars.setdefault(scalar, f"x{len(self.scalars)}"), scalar.gain)

    def named(self, array: Array) -> Variable:
        is_visible = array.form == "module" and self.name_modules
        if array.role == Role.LOCAL or is_visible:
            return array.variable
        dummy = replace(array.variable, name=f"d{len(self.arrays)}")
        return self.arrays.setdefault(array, array.variable if array.form == "structure" else dummy)

    def counted(self) -> Term:
        """A thread that knows its place can tell how it is launched."""
        if self.is_strided or self.chance(0.5):
            return super().counted()
        return Term(f"real({self.pick(['lane', 'group', 'groups'])}, {self.real.kind})")

    def grid(self) -> list[str]:
        """A block too many does no harm, and a kernel with a grid-stride loop needs few."""
        counts = [
            f"({axis.extent + (span.before + span.after)} + {side - 1})/{side}"
            for (axis, span), side in zip(self.mapped.items(), self.block, strict=True)
        ]
        counts = [f"max({count}, 1)" + " + 1" * (d == self.spare) for d, count in enumerate(counts)]
        return [self.pick(["1", "2", "n"]), *counts[1:]] if self.is_strided else counts

    def threaded(self, body: list[str], groups: str) -> list[str]:
        """The body for each thread, or in loops."""
        starts, guards = [], []
        for (axis, span), letter in zip(self.mapped.items(), "xyz", strict=False):
            global_index = f"(blockIdx%{letter} - 1)*blockDim%{letter} + threadIdx%{letter}"
            starts.append(f"{axis.index} = {plus(global_index, constant(-span.before))}")
            guards.append(f"{axis.index} <= {ends(axis, span)[1]}")
        axis, span = next(iter(self.mapped.items()))
        from_zero, side = f"({axis.index} - ({1 - span.before}))", self.block[0]
        places = {
            "lane": ("threadIdx%x", f"mod({from_zero}, {side}) + 1"),
            "group": ("blockIdx%x", f"{from_zero}/{side} + 1"),
            "groups": ("gridDim%x", groups),
        }
        used = [name for name in places if f"real({name}," in "".join(body)]
        self.locals += [f"integer :: {name}" for name in used]
        threads, serial = ([f"{n} = {places[n][side]}" for n in used] + body for side in (0, 1))
        if self.is_strided:
            limits = f"{starts.pop(0)}, {ends(axis, span)[1]}, blockDim%x*gridDim%x"
            threads, guards = [f"do {limits}", *indented(threads), "end do"], guards[1:]
        if guards and self.chance(0.5):
            threads = [f"if ({' .and. '.join(guards)}) then", *indented(threads), "end if"]
        elif guards:
            threads = [f"if ({' .or. '.join(guards).replace('<=', '>')}) return", *threads]
        return either([*starts, *threads], serial_loops(self.mapped, serial))

    def launch(self, body: list[str]) -> list[str]:
        """Adds the kernel to the program."""
        pairs = [
            ("n", "n"),
            ("s", "s"),
            ("m", "m"),
            *((d, s.name) for s, d in self.scalars.items()),
        ]
        lines = ["integer, value :: n, s, m"]
        lines += [f"{scalar.type}, value :: {dummy}" for scalar, dummy in self.scalars.items()]
        for array, dummy in self.arrays.items():
            if array.form != "structure":
                is_assumed = "strided" in array.form or self.chance(0.2)
                assumed = listed(*(f"{d.lower}:" for d in dummy.dimensions))
                shape = f"{dummy.name}({assumed})" * is_assumed or self.data.explicit(
                    array, dummy.name
                )
                intent = ", intent(in)" * (array not in self.targets and self.chance(0.5))
                lines.append(f"{dummy.type}{intent} :: {shape}")
                pairs.append((dummy.name, array.variable.name))
            elif ("mesh", "mesh") not in pairs:
                lines.append(f"type({self.data.structure_type}) :: mesh")
                pairs.append(("mesh", "mesh"))
        dummies, actuals = (listed(*each) for each in zip(*pairs, strict=True))
        grid = self.grid()
        statements = self.threaded(body, grid[0])
        self.data.host.program.procedures += [
            f"GLOBAL subroutine {self.name}({dummies})",
            *indented([*lines, *self.locals, *statements]),
            "end subroutine",
        ]
        shape = listed(*(f"dim3({listed(*[*each, 1, 1][:3])})" for each in (grid, self.block)))
        return either(
            [f"call {self.name}<<<{shape}>>>({actuals})"], [f"call {self.name}({actuals})"]
        )


@dataclass(frozen=True)
class Theme:
    """What a program is mostly about. Each list is one to pick from."""

    ranks: list[int]
    forms: list[str]  # of most of its steps
    inner_loops: list[InnerLoop | None] = field(default_factory=lambda: [None])
    twists: list[float] = field(default_factory=lambda: [0, 0, 0, 0.1, 0.5])  # see Data
    most_points: int = 9000


RANKS, FORMS = [1, 2, 2, 3, 3], ["nest", "nest", "nest", "sections"]
THEMES = {
    "nest": Theme([*RANKS, 4], FORMS),
    "transpose": Theme([2, 2, 3], FORMS, [None] * 4 + [independent], [0.6], 20000),
    "inner": Theme([2, 2, 2, 3, 3], ["nest"], [*INNER_LOOPS]),
    "product": Theme([3, 3, 3, 4], ["nest"], [inner_sum], [0, 0.5], 40000),
    "chain": Theme(RANKS, FORMS),
    "time": Theme([1, *RANKS], [*FORMS, "kernel"]),
    "kernel": Theme(RANKS, ["kernel"], [None] * 7 + [*INNER_LOOPS]),
}
USUAL_THEMES = [*THEMES, "inner", "chain", "chain", "kernel"]


class Steps:
    def __init__(self, host: Host, name: str) -> None:
        self.name, self.host, self.pick, self.chance = name, host, host.pick, host.chance
        self.theme = theme = THEMES[name]
        self.data = Data(host, self.pick(theme.ranks), theme.most_points, self.pick(theme.twists))
        self.forms = [self.pick(theme.forms)] * 30 + [*FORMS, *FORMS, "kernel"]
        self.margin = 0  # how far beyond the grid the next step runs
        self.has_shrunk = False  # since the step before
        self.limit = ""  # a variable that holds the end of a loop

    def box(self, axes: list[Axis]) -> Box:
        def span() -> Span:
            if self.chance(0.85):
                return Span(self.margin, self.margin)
            return Span(self.margin - self.pick([0, 1]), self.margin - self.pick([0, 1]))

        return {axis: span() for axis in axes}

    def directive(self, body: Body, lines: list[str]) -> list[str]:
        order = list(body.mapped.items())
        if self.chance(0.12):
            self.host.random.shuffle(order)
        loops, before = serial_loops(dict(order), lines), []
        if self.chance(0.08):
            self.limit = self.limit or self.host.declare(INTEGER, "last")
            head, _, last = loops[0].rpartition(", ")
            before, loops[0] = [f"{self.limit} = {last}"], f"{head}, {self.limit}"
        block = f"({listed(*self.pick(BLOCKS[len(order)]))})" if len(order) in (2, 3) else "*"
        shape = self.pick(
            [" <<<*, *>>>"] * 8 + ["", f" <<<*, {block}>>>", " <<<*, *, 0, stream>>>"]
        )
        return [*before, f"!$cuf kernel do({len(order)}){shape}", *loops]

    def body(self, form: str, axes: list[Axis]) -> Body:
        kind = {"nest": Body, "sections": Sections, "kernel": Kernel}[form]
        return (Body if kind == Kernel and len(axes) > 3 else kind)(self.data, self.box(axes))

    def run(self, body: Body, lines: list[str]) -> list[str]:
        if isinstance(body, Kernel):
            return body.launch(lines)
        return lines if body.has_sections else self.directive(body, lines)

    def assignment(self, role: Role) -> list[str]:
        body = self.body(self.pick(self.forms), self.data.axes)
        if self.has_shrunk:
            body.reach = 0.8
        return self.run(body, pointwise(body, role))

    def inner_loops(self, first: InnerLoop) -> list[str]:
        axes = list(self.data.axes)
        inner = [axes.pop(self.pick([0, 0, len(axes) - 1, self.host.random.randrange(len(axes))]))]
        if len(axes) > 1 and self.chance(0.2):
            inner.append(axes.pop(0))
        body = self.body(self.pick(self.forms).replace("sections", "nest"), axes)
        if len(inner) > 1:
            return self.run(body, two_deep(body, inner[1], inner[0], first))
        lines = first(body, inner[0])
        if self.chance(0.2):
            body.reads_targets = True
            lines += self.pick(INNER_LOOPS)(body, inner[0])
        return self.run(body, lines)

    def reduction(self) -> list[str]:
        body = self.body(self.pick(self.forms).replace("kernel", "nest"), self.data.axes)
        lines = pointwise(body, Role.STATE) if not body.has_sections and self.chance(0.2) else []
        result = self.host.new_variable(self.data.real, ())
        name, value = result.name, Term(f"{body.operand()} - {body.term(1)}")
        is_sum = self.chance(0.6)
        if body.has_sections:
            whole = f"sum({clamped(body, value)})" if is_sum else f"maxval({value})"
            lines = [f"{name} = {whole}"] + [f"{name} = max({name}, {body.literal(0)})"] * (
                not is_sum
            )
        else:
            update = f"{name} + {clamped(body, value)}" if is_sum else f"max({name}, {value})"
            lines = [f"{name} = 0", *self.run(body, [*lines, f"{name} = {update}"])]
        self.data.results.append(Scalar(name, result.type, gain=4 * self.data.is_repeated))
        return lines

    def halos(self) -> list[str]:
        """Copies between planes of an array that was assigned."""
        array, lines = self.data.arrays[-1], []
        if array.role != Role.STATE:
            return []
        for axis, span in array.room.items():
            last = axis.extent
            for to, source in ((str(1 - span.before), last.text), ((last + span.after).text, "1")):
                planes = ([at if a == axis else ":" for a in array.room] for at in (to, source))
                lines += [" = ".join(map(array.variable.subscripted, planes))] * self.chance(0.8)
        return ["SYNCHRONIZE"] * (array.form in ("managed", "structure")) + lines

    def between(self) -> list[str]:
        """Host statements, which may change what the next step reads."""
        data = self.data
        if not self.chance(0.3):
            return []
        if data.scalars and self.chance(0.7):
            source = data.results[-1].name if data.results else f"any_{data.real.tag}()"
            if data.is_repeated and self.chance(0.5):
                source = f"real(mod(step, 4), {data.real.kind})"
            return [data.set_scalar(self.pick(list(data.scalars)), source)]
        return self.halos() if self.chance(0.5) else self.peek()

    def peek(self) -> list[str]:
        return self.data.peek(self.pick([array for array in self.data.arrays if array.defined]))

    def chain(self, count: int, is_last: bool = True) -> list[str]:
        """Its margin shrinks, so that a step can read around what the one before gave."""
        lines: list[str] = []
        self.margin = self.pick([0, 0, 1, 1, 1, 2])
        for left in reversed(range(count)):
            if lines and self.chance(0.2):
                lines += self.reduction()
            elif len(self.data.axes) > 1 and self.chance(0.06):
                lines += self.inner_loops(self.pick(INNER_LOOPS))
            else:
                is_work = (left or not is_last) and self.chance(0.7)
                lines += self.assignment(Role.WORK if is_work else Role.STATE)
            lines += self.between()
            self.has_shrunk = self.margin >= 0 and self.chance(0.7 if self.margin else 0.1)
            self.margin -= self.has_shrunk
        return lines

    def time_loop(self) -> list[str]:
        """A work array that has values before it may carry them from step to step."""
        before = self.chain(1, is_last=False) if self.chance(0.5) else []
        self.data.is_repeated = True
        self.host.declarations.append("integer :: step")
        count = self.pick(["3", "n", "n*6", "n*15" if len(self.data.axes) == 1 else "7"])
        return [
            *before,
            f"do step = 1, {count}",
            *indented(self.chain(self.pick([1, 2, 2, 3]))),
            "end do",
        ]

    def lines(self) -> list[str]:
        self.margin = self.pick([0, 0, 0, -1])
        if self.name == "chain":
            lines = self.chain(self.pick([2, 2, 3, 3, 4, 5]))
        elif self.name == "time":
            lines = self.time_loop()
        elif len(self.data.axes) > 1 and (first := self.pick(self.theme.inner_loops)):
            lines = self.inner_loops(first)
        else:
            lines = self.assignment(Role.STATE)
        lines += self.peek() if self.chance(0.15) else []
        self.data.finish()
        return lines
