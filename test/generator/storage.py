"""The data of a whole program: its grid, the device arrays on it, and its host variables.

A program is one host procedure, or two if some of its data are dummy arguments. Every variable is
filled at the start and compared at the end, except those that must be dead after their loop.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from random import Random

from model import (
    COMPLEXES,
    INTEGER,
    ITEM,
    LOGICAL,
    REALS,
    SMALL,
    Index,
    N,
    Shape,
    Stuck,
    Type,
    constant,
    listed,
    size,
)
from scope import Dimension, Program, Scope, Variable, indented

# The third argument of each run, which gives loops that fill vectors and several blocks.
M = Index("m", (150, 9, 37))
# From here on, each of a GPU's threads takes several iterations.
HUGE = Index("merge(2**19 + 7, m, n == 3)", (150, (1 << 19) + 7, 37))
COMMON_TYPES = [INTEGER, INTEGER, Type("integer", 8), *REALS, *REALS]
RARE_TYPES = [ITEM, ITEM, *COMPLEXES, Type("integer", 2)]
FORMS = ["automatic"] * 8 + ["module", "target"] * 2
FORMS += ["allocatable", "component", "managed", "strided"]
# Besides "assumed size". Each needs a caller.
DUMMY_FORMS = ["dummy", "dummy", "strided dummy", "allocatable dummy", "pointer dummy"]


@dataclass(eq=False)
class Field:
    """A device array whose dimensions follow axes of the grid, or are extra ones (None)."""

    names: list[Variable]  # its own, then those of the pointers to it
    axes: list[int | None]
    mirrored: list[Variable] = field(default_factory=list)  # names that reverse its first dimension
    is_in_module: bool = False

    @property
    def variable(self) -> Variable:
        return self.names[0]


def bounds(dimensions: Sequence[Dimension]) -> str:
    return listed(*(f"{d.lower}:{d.upper}".removeprefix("1:") for d in dimensions))


def deferred(rank: int) -> str:
    return listed(*":" * rank)


def either(cuda: list[str], serial: list[str]) -> list[str]:
    """Lines that differ between the program under test and the oracle."""
    return ["#ifdef _CUDA", *cuda, *(["#else", *serial] if serial else []), "#endif"]


def wait_for(variable: Variable) -> list[str]:
    """What host code needs before it uses the variable. Only a transfer waits by itself."""
    return ["SYNCHRONIZE"] * ("MANAGED" in variable.attributes)


class Host(Scope):
    """The host procedure. Its own expressions are of host data."""

    def __init__(self, seed: int, random: Random) -> None:
        super().__init__(Program(seed, random))
        # Compiling takes nearly all of the time, and each variable adds to it.
        program = self.program
        program.loyalty, program.uniformity, program.thrift = 0.95, 0.9, 0.95
        program.favourites = [self.pick(COMMON_TYPES)] * 12 + [LOGICAL]
        if self.chance(0.3):
            program.favourites += [self.pick([*COMMON_TYPES, *RARE_TYPES])] * 8
        self.has_fixed_bounds = self.chance(0.5)
        self.grid = self.make_grid()
        self.fields: list[Field] = []  # the most recently written is last
        self.scalars: list[Variable] = []  # with values that a nest may read
        self.variables: list[Variable] = []  # on the host
        self.temporaries: dict[tuple[Type, str], str] = {}
        self.specification: list[str] = []  # of the module
        self.caller_scope = Scope(self.program)
        self.has_caller = self.chance(0.3)

    def make_grid(self) -> list[Dimension]:
        extents = [self.extent() for _ in range(self.pick([1, 1, 2, 2, 2, 3, 3]))]
        if self.chance(0.012):
            extents = [HUGE]
        elif self.chance(0.8):
            long = self.pick([M, M, M, M - 9, M + N, constant(self.pick([8, 32, 33, 70]))])
            extents[self.pick([0, 0, 0, len(extents) - 1])] = long
        return [Dimension(self.pick([constant(1), self.lower_bound()]), e) for e in extents]

    def declare(self, of: Type | str, prefix: str, suffix: str = "") -> str:
        """A local variable, which is neither filled nor compared."""
        name = self.program.name(prefix)
        self.declarations.append(f"{of} :: {name}{suffix}")
        return name

    def temporary(self, of: Type, prefix: str) -> str:
        """A scalar that is dead between nests, and that an earlier one may have used."""
        if (of, prefix) not in self.temporaries or self.chance(0.2):
            self.temporaries[of, prefix] = self.declare(of, prefix)
        return self.temporaries[of, prefix]

    def component(self, declaration: str, name: str, is_element: bool = False) -> str:
        """The one array or scalar of interest in a new host structure, or in one of several."""
        structure = self.program.name("holder")
        self.declarations += [
            f"type {structure}",
            "  integer :: pad",
            f"  {declaration}",
            "end type",
        ]
        holder = self.declare(f"type({structure})", "x", "(4)" * is_element)
        return f"{holder}{'(n)' * is_element}%{name}"

    def pass_down(self, name: str, actual: str, dummy: str) -> None:
        """Makes a variable of the caller's a dummy argument; it is given both declarations."""
        self.caller_scope.declarations.append(actual)
        self.actuals.append(name)
        self.declarations.append(dummy)

    # ---- Host data ----

    def place_scalar(self, of: Type, is_local: bool = False) -> Variable:
        """A host scalar with no value yet. Only a local one can be dead after a loop."""
        form = (
            "local"
            if is_local
            else self.pick(["local"] * 3 + ["module", "part", "element", "dummy"])
        )
        if form == "module":
            name = self.program.global_name("g")
            self.specification.append(f"{of} :: {name}")
        elif form == "part":
            name = self.component(f"{of} :: t", "t")
        elif form == "element":
            name = f"{self.declare(of, 'h', '(-2:4)')}({self.pick(['0', '3', 'n', 's', 'n - 1'])})"
        elif form == "dummy" and self.has_caller:
            name = self.program.name("t")
            self.pass_down(name, f"{of} :: {name}", f"{of} :: {name}")
        else:
            name = self.declare(of, "t")
        return Variable(name, of, [])

    def any_scalar(self, of: Type, attribute: str) -> Variable:
        """It is on the host if it has no attribute."""
        if not attribute:
            return self.place_scalar(of)
        if attribute == "CONSTANT" or self.chance(0.4):
            name = self.program.global_name("g")
            self.specification.append(f"{of} {attribute} :: {name}")
        else:
            name = self.declare(f"{of} {attribute}", "d")
        return Variable(name, of, [], attributes=[attribute])

    def filled(self, scalar: Variable) -> Variable:
        self.prologue.append(f"{scalar.name} = any_{scalar.type.tag}()")
        return scalar

    def check(self, variable: Variable) -> str:
        """The statement that compares a host variable with the oracle's."""
        name, tag = variable.name, variable.type.tag
        if variable.dimensions:
            return f"call check_{tag}('{name}', {name}, {size(variable.shape)})"
        return f"call check_one_{tag}('{name}', {name})"

    def new_variable(self, of: Type, shape: Shape, component: str = "") -> Variable:
        if not shape:
            variable = self.filled(self.place_scalar(of))
        else:
            dimensions = [Dimension(self.lower_bound(), extent) for extent in shape]
            variable = Variable(self.declare(of, "h", f"({bounds(dimensions)})"), of, dimensions)
            self.prologue.append(f"call fill_{of.tag}({variable.name}, {size(shape)})")
        self.epilogue.append(self.check(variable))
        self.variables.append(variable)
        return variable

    # ---- Device arrays ----

    def dimension_on(self, axis: int) -> Dimension:
        """It has room for the axis, and mostly for a halo, or now and then for every second one."""
        interior = self.grid[axis]
        halo = self.pick([0, 1, 1, 1, 2] if interior.extent.least else [1])
        lower = interior.lower - halo if self.chance(0.8) else self.lower_bound()
        extent = interior.extent * self.pick([1] * 9 + [2]) + 2 * halo
        if self.has_fixed_bounds:
            return Dimension(constant(lower.least), constant(extent.most))
        return Dimension(lower, extent)

    def new_field(self, of: Type, axes: Sequence[int], extra: Shape = (), form: str = "") -> Field:
        """It is not yet among the fields that nests may choose."""
        layout: list[tuple[int | None, Dimension]] = [
            (a, self.dimension_on(a)) for a in sorted(axes)
        ]
        if self.chance(0.15):
            self.random.shuffle(layout)
        others = [(None, Dimension(self.lower_bound(), extent)) for extent in extra]
        cut = self.pick([0, len(others), self.random.randint(0, len(others))])
        layout = [*others[:cut], *layout, *others[cut:]]
        variable = Variable(self.program.name("a"), of, [d for _, d in layout])
        if size(variable.shape).most > 12000 + 2 * self.grid[0].extent.most:
            raise Stuck
        made = Field([variable], [axis for axis, _ in layout])
        self.place_field(made, form or self.pick(FORMS + ["dummy"] * 15 * self.has_caller))
        return made

    def place_field(self, made: Field, form: str, fill: str = "fill_device") -> None:
        variable = stored = made.variable
        of, name, explicit = variable.type, variable.name, bounds(variable.dimensions)
        colons = deferred(len(variable.dimensions))
        if form == "automatic":
            self.declarations.append(f"{of} DEVICE :: {name}({explicit})")
        elif form == "target":
            self.declarations.append(f"{of} DEVICE, target :: {name}({explicit})")
        elif form == "dummy":
            assumed = listed(*(f"{d.lower}:" for d in variable.dimensions))
            actual, dummy = (
                f"{of} DEVICE :: {name}({b})" for b in (explicit, self.pick([explicit, assumed]))
            )
            self.pass_down(name, actual, dummy)
        elif form == "assumed size":
            variable.form = form
            dummy = variable.declaration().replace(" ::", " DEVICE ::")
            self.pass_down(name, f"{of} DEVICE :: {name}({explicit})", dummy)
        elif form == "strided dummy":
            self.pass_strided(variable)
        elif form in ("allocatable dummy", "pointer dummy"):
            declaration = f"{of} DEVICE, {form.split()[0]} :: {name}({colons})"
            self.pass_down(name, declaration, declaration)
            self.caller_scope.prologue.append(f"allocate ({name}({explicit}))")
        elif form == "saved":
            self.declarations.append(f"{of} DEVICE, save :: {name}({explicit})")
        elif form in ("static", "constant"):
            variable.name, variable.is_definable = self.program.global_name("a"), form == "static"
            attribute = "DEVICE" if form == "static" else "CONSTANT"
            self.specification.append(f"{of} {attribute} :: {variable.name}({explicit})")
            if form == "constant":
                values = self.new_variable(of, variable.shape)
                self.prologue.append(f"{variable.name} = {values.name}")
                return
        elif form == "strided":
            stored = self.stride_through(made)
        else:
            variable.attributes.append("MANAGED" if form == "managed" else "DEVICE")
            declaration = f"{of} {variable.attributes[0]}, allocatable :: "
            if form == "module":
                made.is_in_module = True
                variable.name = self.program.global_name("a")
                self.specification.append(f"{declaration}{variable.name}({colons})")
            elif form in ("component", "element"):
                declaration += f"{name}({colons})"
                variable.name = self.component(declaration, name, form == "element")
            else:
                self.declarations.append(f"{declaration}{name}({colons})")
            self.prologue.append(f"allocate ({variable.name}({explicit}))")
        self.fill_and_check(stored, fill)
        if form in ("module", "pointer dummy"):
            self.epilogue.append(f"deallocate ({variable.name})")
        if form == "target":
            self.add_pointer(made)

    def fill_and_check(self, array: Variable, fill: str) -> None:
        name, tag, count = array.name, array.type.tag, size(array.shape)
        self.prologue.append(
            f"call {fill if array.type in REALS else 'fill_device'}_{tag}({name}, {count})"
        )
        self.epilogue.append(f"call check_device_{tag}('{name}', {name}, {count})")

    def pass_strided(self, variable: Variable) -> None:
        """Makes it an assumed-shape dummy, whose actual argument has gaps or runs backwards."""
        of, name, caller = variable.type, variable.name, self.caller_scope
        strides = [self.pick([1, -1, 2]) for _ in variable.shape]
        room = [extent * abs(k) for extent, k in zip(variable.shape, strides, strict=True)]
        section = (f"{e}:1:-1" if k < 0 else f"::{k}" for e, k in zip(room, strides, strict=True))
        caller.prologue.append(f"{name} => {name}_whole({listed(*section)})")
        caller.declarations.append(f"{of} DEVICE, target :: {name}_whole({listed(*room)})")
        assumed = listed(*(f"{d.lower}:" for d in variable.dimensions))
        actual = f"{of} DEVICE, pointer :: {name}({deferred(len(room))})"
        self.pass_down(name, actual, f"{of} DEVICE :: {name}({assumed})")

    def point(self, pointer: Variable, target: str) -> None:
        lower = listed(*(f"{d.lower}:" for d in pointer.dimensions))
        colons = deferred(len(pointer.dimensions))
        self.declarations.append(f"{pointer.type} DEVICE, pointer :: {pointer.name}({colons})")
        self.prologue.append(f"{pointer.name}({lower}) => {target}")

    def stride_through(self, made: Field) -> Variable:
        """Makes the field a pointer to every second element of the array that this returns.

        The other elements may be a second field, whose addresses then lie among the first's.
        """
        variable, axis = made.variable, self.random.randrange(len(made.axes))
        dimensions = [Dimension(constant(1), extent) for extent in variable.shape]
        dimensions[axis] = Dimension(constant(1), variable.shape[axis] * 2)
        name = self.declare(f"{variable.type} DEVICE, target", "a", f"({bounds(dimensions)})")

        def section(first: int) -> str:
            subscripts = (f"{first}::2" if d == axis else ":" for d in range(len(dimensions)))
            return f"{name}({listed(*subscripts)})"

        self.point(variable, section(1))
        if self.chance(0.5):
            twin = replace(variable, name=self.program.name("a"))
            self.point(twin, section(2))
            self.fields.append(Field([twin], made.axes))
        return Variable(name, variable.type, dimensions)

    def add_pointer(self, made: Field) -> None:
        variable = made.variable
        dimensions = [
            replace(d, lower=self.pick([d.lower, self.lower_bound()])) for d in variable.dimensions
        ]
        pointer = Variable(self.program.name("q"), variable.type, dimensions, alias_of=variable)
        made.names.append(pointer)
        if self.chance(0.3):
            first = variable.dimensions[0]
            made.mirrored.append(pointer)
            self.point(
                pointer,
                variable.subscripted(
                    [f"{first.upper}:{first.lower}:-1", *":" * (len(dimensions) - 1)]
                ),
            )
        else:
            self.point(pointer, variable.name)

    def usable_field(
        self, of: Type, axes: Sequence[int], extra: Shape = (), form: str = ""
    ) -> Field:
        """A new one that later nests and transfers may choose."""
        made = self.new_field(of, axes, extra, form)
        bound = self.pick([SMALL, 256, 1 << 14, 1 << 14]) if of.kind > 2 else SMALL
        for name in made.names:
            name.bound = bound
        self.fields.append(made)
        return made

    def text(self, body: list[str]) -> list[str]:
        """The program's procedures. It starts at `program_SEED`."""
        seed, caller = self.program.seed, self.caller_scope

        def subroutine(name: str, dummies: list[str], lines: list[str]) -> list[str]:
            heading = f"subroutine {name}_{seed}({listed('n', 's', 'm', *dummies)})"
            return [heading, *indented(["integer, value :: n, s, m", *lines]), "end subroutine"]

        lines = [*self.declarations, *self.prologue, *body, *self.epilogue]
        if not self.actuals:
            return [*self.program.procedures, *subroutine("program", [], lines)]
        call = f"call work_{seed}({listed('n', 's', 'm', *self.actuals)})"
        return [
            *self.program.procedures,
            *subroutine("work", self.actuals, lines),
            *subroutine("program", [], [*caller.declarations, *caller.prologue, call]),
        ]
