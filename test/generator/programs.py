"""Writes whole programs of loop kernels or array syntax, and compares them with the serial ones."""

import argparse
import shlex
import sys
from pathlib import Path
from random import Random

import harness
from array_statements import FEATURES, array_body
from elementals import (
    NUMERIC,
    add_or_subtract,
    comparison,
    conversion,
    extremum,
    merge,
    multiply,
    structure,
)
from hazards import HAZARDS
from idioms.steps import THEMES, USUAL_THEMES, Steps
from model import Stuck
from nests import Nest, nest
from runner import MARK, Outcome, Runner, agrees, command_line, execute, positive, try_seeds
from scope import RULES, indented
from source import continued
from storage import Host
from transfers import transfer

ORDINARY = "none"
# The operations of most loops in real programs, which also compile quickly.
COMMON = {add_or_subtract, multiply, extremum, comparison, merge, structure}
COMMON_RULES = {category: [r for r in rules if r in COMMON] for category, rules in RULES.items()}
for category in NUMERIC.split():
    COMMON_RULES[category].append(conversion)
FLAGS = ["-w", "--host=-O0"]
CPU_ONLY = ["-gpu=none,cpulevel:3"]
# gfortran's own rewriting of array code has faults.
ORACLE_FLAGS = ["-O0", "-fno-frontend-optimize", "-ffree-line-length-none", "-w", "-cpp"]


def hazard_of(seed: int, options: argparse.Namespace) -> str:
    random = Random(-seed - 0.5)
    if options.idioms is not None:
        return str(random.choice(options.idioms or USUAL_THEMES))
    if options.arrays or options.hazard:
        return str(random.choice(options.hazard or [ORDINARY]))
    return random.choice(list(HAZARDS)) if random.random() < 0.25 else ORDINARY


def body(host: Host, count: int, hazard: str) -> list[str]:
    """`count` nests, which a time loop may repeat."""
    lines: list[str] = []
    last: Nest | None = None
    special = host.random.randrange(count) if hazard != ORDINARY else None
    for position in range(count):
        if last and host.chance(0.3):
            lines += transfer(host)
        last = nest(host, last, HAZARDS[hazard] if position == special else None)
        lines += last.text()
    if host.chance(0.2):
        lines += transfer(host)
    if special is None and host.chance(0.15):
        return [f"do {host.declare('integer', 'step')} = 1, 2", *indented(lines), "end do"]
    return lines


def program(seed: int, options: argparse.Namespace) -> tuple[list[str], list[str]]:
    """Its lines before the module's CONTAINS, and after."""
    random, hazard = Random(seed), hazard_of(seed, options)
    count = random.choices([1, 2, 3, 4, 6], [85, 11, 2.5, 1, 0.5])[0]
    count = options.nests or count
    while True:
        host = Host(seed, random)
        host.program.rules = RULES if host.chance(0.1) else COMMON_RULES
        try:
            if options.arrays:
                procedures = host.text(array_body(host, options.arrays, options.without))
            elif options.idioms is not None:
                procedures = host.text(Steps(host, hazard).lines())
            else:
                procedures = host.text(body(host, count, hazard))
        except Stuck:
            continue
        return [f"{MARK}{seed}", *host.specification], [f"{MARK}{seed}: {hazard}", *procedures]


def source(seeds: list[int], options: argparse.Namespace) -> str:
    programs = [program(seed, options) for seed in seeds]
    dispatcher = [
        "subroutine dispatch(seed, n, s, m)",
        "  integer, value :: seed, n, s, m",
        *(f"  if (seed == {seed}) call program_{seed}(n, s, m)" for seed in seeds),
        "end subroutine",
    ]
    lines = [
        harness.MACROS,
        "module PROGRAMS\n  use iso_c_binding\n  use HARNESS\n  implicit none",
        *indented([line for specification, _ in programs for line in specification]),
        "contains",
        *map(continued, indented(dispatcher + [line for _, lines in programs for line in lines])),
        "end module",
        MAIN.format(seeds=" &\n    ".join(f", {seed}" for seed in seeds)[2:]),
    ]
    return "\n".join(line.lstrip() if line.lstrip().startswith("#") else line for line in lines)


MAIN = """\
#if defined(_CUDA) || defined(REFEREE)
program main
  use PROGRAMS, only: dispatch, finish, try
#if defined(_CUDA) && !defined(REFEREED)
  use serial_programs, only: oracle => dispatch
#endif
#ifdef _CUDA
  use HARNESS, only: create_stream
#endif
  integer, parameter :: seeds(*) = [{seeds}]
#ifdef _CUDA
  call create_stream()
#endif
  do k = 1, size(seeds)
#if defined(REFEREE)
    call try(seeds(k), oracle=dispatch)
#elif defined(REFEREED)
    call try(seeds(k), tested=dispatch)
#else
    call try(seeds(k), oracle, dispatch)
#endif
  end do
  call finish()
end program
#endif
"""


class ProgramRunner(Runner):
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        super().__init__(options, folder, FLAGS + (CPU_ONLY if options.cpu_only else []))
        self.gfortran = [*shlex.split(options.gfortran), *ORACLE_FLAGS]
        self.plain, self.device = folder / "plain.F90", folder / "device.F90"
        self.plain.write_text(harness.plain())
        self.device.write_text(harness.device())
        self.objects = [folder / name for name in ("plain.o", "serial.o", "cuda.o")]
        commands = [*self.gfortran, "-O1"], self.gfortran, [*self.compiler, "-cuda", "-O0"]
        paths = self.plain, self.device, self.device
        for command, path, output in zip(commands, paths, self.objects, strict=True):
            status, messages = execute(*command, "-c", path, "-J", folder, "-o", output)
            if status:
                sys.exit(messages)

    def describe(self, seed: int) -> str:
        hazard = hazard_of(seed, self.options)
        return f"seed {seed}" + f" ({hazard})" * (hazard != ORDINARY)

    def build(self, seeds: list[int], path: Path) -> Outcome:
        path.write_text(source(seeds, self.options))
        oracle, work = self.folder / "oracle.o", len(seeds)
        as_fortran = "-ffree-form", "-x", "f95-cpp-input"
        status, output = execute(
            *self.gfortran, *as_fortran, "-c", path, "-J", self.folder, "-o", oracle, work=work
        )
        if status:
            return status, output
        outputs = "-J", self.folder, "-o", path.with_suffix("")
        return execute(*self.compiler, path, oracle, *self.objects, *outputs, work=work)

    def is_gfortrans_fault(self, seed: int, folder: Path) -> bool:
        path = folder / "program.F90"
        path.write_text(source([seed], self.options))

        def device_agrees_with(compiler: list[str]) -> bool:
            sources = self.plain, self.device, path
            return (
                execute(*compiler, "-DREFEREE", *sources, "-o", "serial", folder=folder)[0] == 0
                and execute("./serial", folder=folder)[0] == 0
                and agrees(execute("./cuda", folder=folder), 1)
            )

        flags = "-cuda", "-DREFEREED", "-J", self.folder, "-o", folder / "cuda"
        return (
            execute(*self.compiler, *flags, path, *self.objects)[0] == 0
            and device_agrees_with(self.referee)
            and not device_agrees_with(self.gfortran)
        )


def main() -> int:
    parser = command_line(__doc__)
    parser.add_argument(
        "--gfortran", default="gfortran", help="the oracle's compiler, and its flags"
    )
    kinds = parser.add_mutually_exclusive_group()
    kinds.add_argument("--arrays", type=positive, help="array statements in place of the nests")
    parser.add_argument(
        "--without",
        nargs="+",
        default=[],
        choices=FEATURES,
        metavar="FEATURE",
        help=f"leave these out of array statements: {', '.join(FEATURES)}",
    )
    kinds.add_argument(
        "--hazard",
        action="append",
        default=[],
        choices=[ORDINARY, *HAZARDS],
        help="give every program this one, or one of these",
    )
    kinds.add_argument(
        "--idioms",
        nargs="*",
        choices=list(THEMES),
        help="the shapes that the optimiser acts on: all, or those of these themes",
    )
    parser.add_argument("--nests", type=positive, help="nests in each program")
    parser.add_argument("--cpu-only", action="store_true", help="compile for x86-64-v3 alone")
    options = parser.parse_args()
    return try_seeds(options, lambda folder: ProgramRunner(options, folder))


if __name__ == "__main__":
    sys.exit(main())
