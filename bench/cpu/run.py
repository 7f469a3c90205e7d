#!/usr/bin/env python3
"""Times the CPU target against OpenMP under gfortran, and against OpenCL on PoCL."""

import argparse
import os
import re
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
BENCH = HERE.parent
TOP = BENCH.parent
OPENCL = "twins/barriers.cl"
TINY_SIZE = 32


@dataclass(frozen=True)
class Case:
    """`name` is a program in any folder of bench/. `twin` is a source here, and then its flags."""

    name: str
    twin: str
    sizes: tuple[int, ...]  # where there are two, the first fits in the cache

    @property
    def on_pocl(self) -> bool:
        return self.twin == OPENCL


CASES = [
    Case("loop_triad", "twins/triad.F90 -DKIND=4", (2**17, 2**24)),
    Case("loop_stencil", "twins/stencil.F90", (48, 200)),
    Case("loop_sum", "twins/reduce.F90", (2**19, 2**25)),
    Case("loop_max", "twins/reduce.F90 -DLARGEST", (2**19, 2**25)),
    Case("loop_maths", "loop_maths.cuf", (2**18,)),
    Case("triad", "twins/triad.F90 -DKIND=8", (100_000, 2**23)),
    Case("grid_stride", "twins/triad.F90 -DKIND=8", (100_000, 2**23)),
    Case("stencil", "twins/stencil.F90", (48, 200)),
    Case("stencil25", "twins/stencil25.F90", (48, 200)),
    Case("black_scholes", "twins/black_scholes.F90", (2**17,)),
    Case("column", "twins/column.F90", (10_000,)),
    Case("forces", "forces.cuf", (1024,)),
    Case("small_launch", "small_launch.cuf", (0, 1024)),
    Case("matmul", OPENCL, (512,)),
    Case("transpose", OPENCL, (512, 4096)),
    Case("tree_sum", OPENCL, (2**22,)),
]

Command = list[str | Path]


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.folder: Path = options.folder.resolve()
        self.compiler: Command = [options.compiler.resolve(), "-O3", "-cpp"]
        self.gfortran: Command = [options.gfortran, "-O3", "-march=native", "-fopenmp", "-cpp"]
        self.gfortran += ["-ffree-form", "-ffree-line-length-none", "-x", "f95"]
        threads = str(options.threads)
        self.environment = os.environ | {
            "CUF_DEVICE": "cpu",
            "CUF_THREADS": threads,
            "OMP_NUM_THREADS": threads,
            "POCL_MAX_PTHREAD_COUNT": threads,
            "POCL_CACHE_DIR": str(self.folder / "pocl"),
        }

    def run(self, command: Command, place: str) -> str:
        folder = self.folder / place
        folder.mkdir(parents=True, exist_ok=True)
        result = subprocess.run(
            command, cwd=folder, env=self.environment, capture_output=True, text=True
        )
        if result.returncode != 0:
            sys.exit(f"{command} ended with {result.returncode}\n{result.stdout}{result.stderr}")
        return result.stdout

    def build_harnesses(self, cases: list[Case]) -> None:
        harness = BENCH / "harness.cuf"
        self.run([*self.compiler, "-c", harness], "ours")
        self.run([*self.gfortran, "-c", HERE / "twins/cudafor.f90", harness], "twins")
        if any(case.on_pocl for case in cases):
            self.run(["cc", "-O2", HERE / "twins/opencl.c", "-lOpenCL", "-o", "opencl"], "twins")

    def build(self, case: Case) -> tuple[Command, Command]:
        """Gives the commands of both sides, less the size."""
        (source,) = BENCH.glob(f"*/{case.name}.cuf")
        self.run([*self.compiler, source, "harness.o", "-o", case.name], "ours")
        ours: Command = [self.folder / "ours" / case.name]
        if case.on_pocl:
            return ours, [self.folder / "twins/opencl", HERE / OPENCL, case.name]
        twin, *flags = case.twin.split()
        objects = ["-x", "none", "harness.o", "cudafor.o"]
        self.run([*self.gfortran, *flags, HERE / twin, *objects, "-o", case.name], "twins")
        return ours, [self.folder / "twins" / case.name]

    def time(self, command: Command, size: int) -> float:
        output = self.run([*command, str(size)], ".")
        if "\nPASS" not in output:
            sys.exit(f"{command} did not check its result\n{output}")
        if f"({self.options.threads} thread" not in output:
            sys.exit(f"{command} had the wrong number of threads\n{output}")
        return statistics.median(map(float, re.findall(r"^ms +(\S+)", output, re.MULTILINE)))

    def compare(self, case: Case, commands: tuple[Command, Command], size: int) -> str:
        """The sides take turns, so that a busy spell slows both alike."""
        rounds = [[self.time(each, size) for each in commands] for _ in range(self.options.rounds)]
        ours, theirs = (statistics.median(times) for times in zip(*rounds, strict=True))
        ratios = [mine / peers for mine, peers in rounds]
        ratio = statistics.median(ratios)
        peer, target = ("PoCL", 1.0) if case.on_pocl else ("OpenMP", 1.15)
        return (
            f"| `{case.name}` | {size} | {peer} | {ours:.4g} | {theirs:.4g} | {ratio:.2f} "
            f"| {min(ratios):.2f} to {max(ratios):.2f} "
            f"| {target:.2f}{'' if ratio <= target else ', missed'} |"
        )


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="benchmarks to run; all by default")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=5, help="runs of each side")
    parser.add_argument("--check", action="store_true", help="only check results, at a tiny size")
    parser.add_argument("--compiler", type=Path, default=TOP / "build/bin/cuf-llvm")
    parser.add_argument("--gfortran", default="gfortran")
    parser.add_argument("--folder", type=Path, default=TOP / "build/bench", help="for executables")
    options = parser.parse_args()
    if unknown := set(options.names) - {case.name for case in CASES}:
        parser.error(f"no such benchmark: {', '.join(sorted(unknown))}")
    return options


def main() -> None:
    options = parse_options()
    cases = [case for case in CASES if case.name in options.names or not options.names]
    bench = Bench(options)
    bench.build_harnesses(cases)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        built = list(zip(cases, pool.map(bench.build, cases), strict=True))
    if options.check:
        for case, commands in built:
            for command in commands:
                bench.time(command, TINY_SIZE)
            print(case.name, "is right on both sides")
        return
    print(f"Threads on each side: {options.threads}\n")
    print("| Benchmark | Size | Peer | cuf-llvm, ms | Peer, ms | Ratio | Range | Target |")
    print("|---" * 8 + "|")
    for case, commands in built:
        for size in case.sizes:
            print(bench.compare(case, commands, size), flush=True)


if __name__ == "__main__":
    main()
