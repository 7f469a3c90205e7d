"""Sources that grow in one way each. A function gives the text of the files, in build order."""

import re
from collections.abc import Callable

Generator = Callable[[int], list[str]]


def each(count: int, text: str, joint: str = "\n") -> str:
    """Repeats the text with `@` as 1, 2, ..., and `~` as the number before."""
    return joint.join(
        text.replace("@", str(i)).replace("~", str(i - 1)) for i in range(1, count + 1)
    )


def listed(count: int, text: str) -> str:
    return each(count, text, ", &\n")


def module(declarations: str = "", procedures: str = "", name: str = "m") -> str:
    return f"module {name}\n{declarations}\ncontains\n{procedures}\nend module\n"


def subroutine(body: str, name: str = "s", prefix: str = "") -> str:
    return f"{prefix}subroutine {name}(a, n)\ninteger, value :: n\nreal :: a(n)\n{body}\nend"


def kernel(body: str, name: str = "k") -> str:
    return subroutine(f"i = threadIdx%x\n{body}", name, "attributes(global) ")


def device(body: str, name: str) -> str:
    return subroutine(body, name, "attributes(device) ")


def with_device_data(body: str, name: str = "s") -> str:
    return subroutine(f"real, device, allocatable :: d(:), e(:)\n{body}", name)


def in_modules(count: int, procedure: str) -> list[str]:
    """Ten procedures to a module, since gfortran is quadratic in a module's procedures."""
    procedures = [each(min(10, count - first), procedure) for first in range(0, count, 10)]
    return ["".join(module("", text, f"m{i}") for i, text in enumerate(procedures))]


ARITHMETIC = """t = 0
do j = 2, n - 1
  u = a(j - 1) + @ * a(j + 1)
  if (u > t) then
    t = u - a(j)
  else
    a(j) = max(t, u) / (j + @)
  end if
end do
a(1) = t"""
LOOP = "!$cuf kernel do\ndo i = 1, n\nd(i) = d(i) + @ * e(i)\nend do"
TRANSFERS = "allocate (d(n), e(n))\nd = a\ne = @\ne(2:n) = d(:n - 1)\na = e\ndeallocate (d, e)"
LAUNCH = "call k<<<@, 32>>>(d, n)"
SAXPY = kernel("if (i <= n) a(i) = a(i) * @ + 1", "k@")
ONE_KERNEL = kernel("a(i) = 1")


def lines_of(procedure: str) -> Generator:
    return lambda n: in_modules(max(1, n // (procedure.count("\n") + 1)), procedure)


def linked_module(index: int, used: range) -> str:
    """Its device procedure calls the first module's, so that inlining adds a fixed amount."""
    uses = "".join(f"use m{other}\n" for other in used)
    data = "type t@\nreal :: x\nend type\nreal, device :: v@(8)\nreal, constant :: c@"
    call = "call d0(a, n)\n" if index else ""
    procedures = device(f"{call}a(n) = a(n) * c@ + v@(1)", "d@")
    procedures += "\n" + kernel(f"call d@(a, n)\ncall d{max(0, index - 1)}(a, n)", "k@")
    return module(uses + data, procedures, "m@").replace("@", str(index))


def modules_that_use(count: int) -> Generator:
    return lambda n: [linked_module(i, range(max(0, i - count), i)) for i in range(n)]


def one(declarations: str = "", procedures: str = "") -> list[str]:
    return [module(declarations, procedures)]


def specifics(n: int) -> list[str]:
    generic = f"interface g\n{each(n, 'procedure s@')}\nend interface"
    dummies = "(x, d)\ntype(t@) :: x\nreal, device :: d(:)"
    procedures = f"subroutine s@{dummies}\nend\nsubroutine c@{dummies}\ncall g(x, d)\nend"
    return one(each(n, "type t@\nreal :: x\nend type") + "\n" + generic, each(n, procedures))


def device_components(n: int) -> list[str]:
    components = each(n, "real, device, allocatable :: c@(:, :)")
    return one(f"type t\n{components}\nend type", "subroutine s(x, y)\ntype(t) x, y\nx = y\nend")


def barriers(n: int) -> list[str]:
    step = "b(i) = a(i) + @\ncall syncthreads()\na(i) = b(33 - i)\ncall syncthreads()"
    body = f"real, shared :: b(32)\ni = threadIdx%x\n{each(n, step)}"
    return one("", subroutine(body, "k", "attributes(global) "))


def reductions(n: int) -> list[str]:
    updates = each(n, "x@ = x@ + d(i) * @\ny@ = max(y@, e(i) + @)")
    loop = f"!$cuf kernel do\ndo i = 1, n\n{updates}\nend do"
    body = [each(n, "x@ = 0; y@ = 0"), loop, each(n, "a(@) = x@ + y@")]
    return one("", with_device_data("\n".join(body)))


def plain(text: str) -> str:
    """The nearest thing that gfortran compiles: all of it is host code."""
    text = re.sub(r"attributes\(\w+\) |, (device|constant|shared)|<<<.*>>>", "", text)
    return text.replace("threadIdx%x", "n")


# The smaller of two sizes, and the generator.
Cases = dict[str, tuple[int, Generator]]

MAIN: Cases = {
    "host_lines": (10_000, lines_of(subroutine(each(5, ARITHMETIC), "s@"))),
    "device_data_lines": (
        10_000,
        lines_of(with_device_data(f"{TRANSFERS}\n{each(9, ARITHMETIC)}", "s@")),
    ),
    "device_lines": (10_000, lines_of(kernel(each(20, ARITHMETIC), "k@"))),
    "kernels": (100, lambda n: one("", each(n, SAXPY))),
    "loops": (100, lambda n: one("", each(n, with_device_data(LOOP, "s@")))),
    "chain": (10, modules_that_use(1)),
}

# Each of these makes one file, scope, procedure or statement large.
SHAPES: Cases = {
    "diamonds": (10, modules_that_use(3)),
    "modules_in_file": (100, lambda n: [each(n, module("real :: x@", "", "m@"))]),
    "procedures": (300, lambda n: one("", each(n, subroutine("a = @", "s@")))),
    "variables": (2000, lambda n: one(each(n, "real :: x@"), subroutine(each(n, "x@ = n")))),
    "macros": (2000, lambda n: one(each(n, "#define M@ @\ninteger, parameter :: p@ = M@"))),
    "labels": (500, lambda n: one("", subroutine(each(n, "@ if (n == @) goto @")))),
    "constructor": (2000, lambda n: one(f"real, parameter :: p({n}) = [{listed(n, '@.')}]")),
    "specifics": (100, specifics),
    "device_components": (20, device_components),
    "device_arrays": (
        50,
        lambda n: one(each(n, "real, device :: d@(8)"), each(n, subroutine("d@ = a", "s@"))),
    ),
    "launches": (50, lambda n: one("", ONE_KERNEL + "\n" + with_device_data(each(n, LAUNCH)))),
    "transfers": (10, lambda n: one("", with_device_data(each(n, TRANSFERS)))),
    "long_kernel": (100, lambda n: one("", kernel(each(n, "a(i + @) = a(i + ~) * a(i) + @")))),
    "barriers": (20, barriers),
    "reductions": (10, reductions),
}
