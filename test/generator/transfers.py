"""Host statements between nests that move device data."""

from collections.abc import Callable

from designators import literal, part_of
from model import COMPLEXES, ITEM, LOGICALS, Shape, Stuck, Value, constant
from ranges import storable
from scope import Variable
from storage import Host, wait_for


def section_shape(c: Host, variable: Variable) -> Shape:
    if c.chance(0.4):
        return variable.shape
    extents = [c.pick([e, e, e - 1, constant((e.least + 1) // 2)]) for e in variable.shape]
    return tuple(extent for extent in extents if c.chance(0.8))


def section(c: Host, variable: Variable, shape: Shape) -> str:
    for _ in range(10):
        with c.nested(-1):
            if text := part_of(c, variable, variable.type, shape, "alias"):
                return text
    raise Stuck


def staging(c: Host, variable: Variable, shape: Shape) -> str:
    """A section of new host data."""
    room = tuple(e + c.pick([0, 0, 2] if e.least else [1]) for e in shape)
    return section(c, c.new_variable(variable.type, room), shape)


def download(c: Host, variable: Variable) -> list[str]:
    shape = section_shape(c, variable)
    return [f"{staging(c, variable, shape)} = {section(c, variable, shape)}"]


def upload(c: Host, variable: Variable) -> list[str]:
    shape = section_shape(c, variable)
    return [f"{section(c, variable, shape)} = {staging(c, variable, shape)}"]


def fill(c: Host, variable: Variable) -> list[str]:
    value = "any_t()" if variable.type == ITEM else literal(c, variable.type, 8)
    return [f"{section(c, variable, section_shape(c, variable))} = {value}"]


def copy(c: Host, variable: Variable) -> list[str]:
    """The two sides may overlap."""
    shape = section_shape(c, variable)
    names = (name for other in c.fields for name in other.names if not wait_for(name))
    sources = [v for v in names if v.type == variable.type and v.bound <= variable.bound]
    source = c.pick(sources or [variable])
    return [f"{section(c, variable, shape)} = {section(c, source, shape)}"]


def round_trip(c: Host, variable: Variable) -> list[str]:
    """The host changes the data."""
    of, shape = variable.type, section_shape(c, variable)
    if of == ITEM:
        raise Stuck
    host = staging(c, variable, shape)
    doubled = Value(f"2*{host} + 1", of, 2 * variable.bound + 1, variable.fraction, False)
    changed = f".not. {host}" if of in LOGICALS else storable(c, doubled, of, variable.bound).text
    return [f"{host} = {section(c, variable, shape)}", f"{section(c, variable, shape)} = {changed}"]


def summary(c: Host, variable: Variable) -> list[str]:
    """A reduction that host code asks of the device."""
    of = variable.type
    if of == ITEM or of in LOGICALS + COMPLEXES:
        raise Stuck
    whole = section(c, variable, variable.shape)
    return [f"{c.new_variable(of, ()).name} = {c.pick(['maxval', 'minval'])}({whole})"]


TRANSFERS: list[Callable[[Host, Variable], list[str]]] = [download, upload, fill, copy, copy]
TRANSFERS += [round_trip, summary]


def transfer(c: Host) -> list[str]:
    if c.scalars and c.chance(0.3):
        scalar = c.pick(c.scalars)
        return wait_for(scalar) + [f"{scalar.name} = any_{scalar.type.tag}()"]
    chosen = c.pick(c.fields[-3:])
    variable = c.pick(chosen.names)
    return wait_for(variable) + c.pick(TRANSFERS)(c, variable)
