#!/usr/bin/env python3
"""Measures how the compiler's CPU time and memory grow with its input, beside gfortran's."""

import argparse
import ctypes
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from inputs import MAIN, SHAPES, plain

TOP = Path(__file__).resolve().parents[2]
CASES = MAIN | SHAPES
GROWTH = 10
TINY_SIZE = 3


@dataclass
class Cost:
    own: float = 0  # seconds in the command's own process
    total: float = 0  # and in those that it starts
    megabytes: float = 0  # of the largest process


def seconds_of(process: int) -> float:
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(process, ctypes.byref(clock)) != 0:
        sys.exit(f"process {process} has no CPU clock")
    return time.clock_gettime(clock.value)


def compile_each(command: list[str], sources: list[Path], folder: Path) -> Cost:
    cost = Cost()
    for source in sources:
        process = subprocess.Popen([*command, "-O2", "-c", source], cwd=folder)
        # Until it is reaped, its own time can be told from its children's.
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        cost.own += seconds_of(process.pid)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            sys.exit(f"{process.args!r} ended with {process.returncode}")
        cost.total += usage.ru_utime + usage.ru_stime
        cost.megabytes = max(cost.megabytes, usage.ru_maxrss / 1024)
    return cost


def measure(command: list[str], files: list[tuple[str, bytes]]) -> Cost:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, text in files:
            (folder / file).write_bytes(text)
        return compile_each(command, [Path(file) for file, _ in files], folder)


def measure_case(options: argparse.Namespace, name: str, size: int) -> tuple[Cost, Cost]:
    texts = list(enumerate(CASES[name][1](size)))
    ours = measure([options.compiler], [(f"f{i}.CUF", text.encode()) for i, text in texts])
    peer = [options.gfortran, "-ffree-line-length-none"]
    return ours, measure(peer, [(f"f{i}.F90", plain(text).encode()) for i, text in texts])


def compare_sizes(options: argparse.Namespace, name: str) -> str:
    size = TINY_SIZE if options.check else CASES[name][0]
    small, small_peer = measure_case(options, name, size)
    large, large_peer = measure_case(options, name, size * (2 if options.check else GROWTH))
    times = [
        (small.own, large.own),
        (small.total - small.own, large.total - large.own),
        (small_peer.total, large_peer.total),
    ]
    cells = [f"{first:.2f}, {second:.2f} (x{second / first:.1f})" for first, second in times]
    cells.append(f"{small.megabytes:.0f}, {large.megabytes:.0f}")
    cells.append(f"{small_peer.megabytes:.0f}, {large_peer.megabytes:.0f}")
    return f"| `{name}` | {size:,} | {' | '.join(cells)} |"


def compare_files(options: argparse.Namespace) -> None:
    """The sides take turns on each file, so that a busy spell slows both alike."""
    commands = [[options.gfortran], [options.compiler], [options.compiler, "-cuda"]]
    totals = [0.0] * len(commands)
    with tempfile.TemporaryDirectory() as folder:
        for source in options.files:
            for i, command in enumerate(commands):
                totals[i] += compile_each(command, [source.resolve()], Path(folder)).total
    for command, total in zip(commands, totals, strict=True):
        words = " ".join([Path(command[0]).name, *command[1:]])
        print(
            f"{words}: {1000 * total / len(options.files):.0f} ms a file, x{total / totals[0]:.2f}"
        )


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"by default {', '.join(MAIN)}")
    parser.add_argument("--shapes", action="store_true", help=f"also {', '.join(SHAPES)}")
    parser.add_argument("--files", type=Path, nargs="+", help="time this plain Fortran instead")
    parser.add_argument("--check", action="store_true", help="only compile, at tiny sizes")
    parser.add_argument("--compiler", type=os.path.abspath, default=str(TOP / "build/bin/cuf-llvm"))
    parser.add_argument("--gfortran", default="gfortran")
    options = parser.parse_args()
    if unknown := set(options.names) - set(CASES):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    return options


def main() -> None:
    options = parse_options()
    if options.files:
        compare_files(options)
        return
    print("| Case | Size | cuf-llvm itself, s | Its tools, s | gfortran, s | MB | gfortran, MB |")
    print("|---" * 7 + "|")
    for name in [*(options.names or MAIN), *(SHAPES if options.shapes else [])]:
        print(compare_sizes(options, name), flush=True)


if __name__ == "__main__":
    main()
