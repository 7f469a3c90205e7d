"""Turns seeds into one Fortran source file."""

import textwrap
from pathlib import Path
from random import Random

from model import SMALL, N, S, Stuck
from runner import MARK
from scope import SIDE, SLOTS, Program, Scope, indented
from statements import statement

CALLERS = """\
subroutine host_{seed}(n, s, d)
  integer, value :: n, s
  type(pool) :: d
#ifndef REFEREED
  call {call}
#endif
end subroutine
#ifdef _CUDA
attributes(global) subroutine kernel_{seed}(n, s, d)
  integer, value :: n, s
  type(pool) :: d
  call {call}
end subroutine
#endif"""
LAUNCHER = """\
subroutine launch(n, s, d)
  integer, value :: n, s
  type(pool) :: d
#ifdef _CUDA
  type(pool), device :: copy
  copy = d
  select case (seed)
{cases}
  end select
  d = copy
#endif
end subroutine"""


def procedures(seed: int, statements: int) -> list[str]:
    random = Random(seed)
    while True:
        program = Program(seed, random)
        scope = Scope(program)
        scope.depth = 2
        try:
            body = [line for _ in range(statements) for line in statement(scope)]
        except Stuck:
            continue
        call = scope.finish("subroutine", body)
        callers = CALLERS.format(seed=seed, call=call).splitlines()
        return [f"{MARK}{seed}", *program.procedures, *callers]


def continued(line: str) -> str:
    if line.lstrip().startswith("#"):
        return line.lstrip()
    if len(line) <= 98 or line.lstrip().startswith("!"):
        return line
    indent = " " * (len(line) - len(line.lstrip()) + 4)
    parts = textwrap.wrap(
        line, 98, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )
    return " &\n".join(parts)


def included(name: str, **macros: object) -> str:
    """A Fortran file of the folder Inputs, after the definitions of its macros."""
    definitions = "".join(f"#define {macro} {value}\n" for macro, value in macros.items())
    return definitions + (Path(__file__).with_name("Inputs") / name).read_text()


def trials() -> str:
    return included("trials.inc", SMALL=SMALL, N_VALUES=list(N.values), S_VALUES=list(S.values))


def source(seeds: list[int], statements: int) -> str:
    cases = "\n".join(f"  case ({k}); call kernel_{k}<<<1, 1>>>(n, s, copy)" for k in seeds)
    module = LAUNCHER.format(cases=cases).splitlines()
    module += [line for seed in seeds for line in procedures(seed, statements)]
    lines = [
        trials(),
        included("pool.inc", SIDE=SIDE, SLOTS=SLOTS),
        "module generated\n  use pools\n  implicit none\ncontains",
        *map(continued, indented(module)),
        "end module\n\nprogram main\n  use generated",
        *(f"  call try({seed}, host_{seed}, launch)" for seed in seeds),
        "  call finish()\nend program\n",
    ]
    return "\n".join(lines)
