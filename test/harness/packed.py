#!/usr/bin/env -S python3 -u
"""Runs what scripts/pack-gpu packed: the extra executables, the tests, then the benchmarks."""

import argparse
import json
import lzma
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import benchmarks
import checks
import ordinary

PACK = Path(__file__).resolve().parent
PARTS = ("extras", "tests", "bench")
SANITIZER_LINE = re.compile(r"^========= [A-Z].*\n", re.MULTILINE)


@dataclass
class Outcome:
    status: int | None  # None when the time ran out
    output: str
    errors: str

    def ending(self) -> str:
        return "timed out" if self.status is None else f"status {self.status}"


def last_lines(text: str, count: int) -> str:
    return "".join(f"    {line[:200]}\n" for line in text.splitlines()[-count:])


@dataclass
class Runner:
    only: re.Pattern[str]
    wrapper: list[str]
    timeout: float
    jobs: int
    lines: int
    rounds: int
    chart: Path | None
    plan: ordinary.Plan

    def chosen(self, pattern: str) -> list[Path]:
        return sorted(p for p in PACK.glob(pattern) if self.only.search(str(p.relative_to(PACK))))

    def wrapper_for(self, provokes: str | None) -> list[str]:
        """compute-sanitizer is not to report what a test does on purpose."""
        if provokes == "faults":
            return []
        if not any(Path(word).name == "compute-sanitizer" for word in self.wrapper):
            return self.wrapper
        quiet = ["--report-api-errors", "no"] if provokes else []
        status = [] if "--error-exitcode" in " ".join(self.wrapper) else ["--error-exitcode", "99"]
        return [*self.wrapper, "--require-cuda-init", "no", *status, *quiet]

    def execute(
        self, program: Path, environment: dict[str, str], merged: bool, provokes: str | None = None
    ) -> Outcome:
        status: int | None
        with tempfile.TemporaryDirectory() as folder:
            try:
                done = subprocess.run(
                    [*self.wrapper_for(provokes), program],
                    cwd=folder,
                    env={**environment, **os.environ},
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT if merged else subprocess.PIPE,
                    timeout=self.timeout,
                )
                status, streams = done.returncode, [done.stdout, done.stderr]
            except subprocess.TimeoutExpired as late:
                status, streams = None, [late.stdout or b"", late.stderr or b""]
        output, errors = ((stream or b"").decode(errors="replace") for stream in streams)
        return Outcome(status, output, errors)

    def fault_of(self, description: Path) -> str | None:
        """The same verdict as program.py's."""
        test = json.loads(description.read_text())
        environment = {**test["environment"], "CUF_STRICT": "1"}
        outcome = self.execute(
            description.with_name("program"), environment, test["fails"], test["provokes"]
        )
        cause = outcome.ending()
        if outcome.status is not None and (outcome.status != 0) == test["fails"]:
            try:
                checks.check(test["checks"], SANITIZER_LINE.sub("", outcome.output))
                return None
            except checks.Mismatch as mismatch:
                cause = str(mismatch)
        name = description.parent.relative_to(PACK)
        return f"FAIL {name}: {cause}\n{last_lines(outcome.output + outcome.errors, self.lines)}"

    def run_tests(self) -> bool:
        tests = self.chosen("tests/**/test.json")
        # One that measures free memory would see what the others take.
        alone = [test for test in tests if json.loads(test.read_text())["alone"]]
        with ThreadPoolExecutor(self.jobs) as pool:
            outcomes = list(pool.map(self.fault_of, [test for test in tests if test not in alone]))
        faults = list(filter(None, [*outcomes, *map(self.fault_of, alone)]))
        passed = len(tests) - len(faults)
        not_built = filter(self.only.search, (PACK / "not-built").read_text().splitlines())
        faults += [f"FAIL {name}: it was not built\n" for name in not_built]
        device = os.environ["CUF_DEVICE"]
        print(f"{''.join(faults)}tests on the {device}: {passed} passed, {len(faults)} failed")
        return not faults

    def run_extras(self) -> bool:
        """One at a time, since they may time themselves."""
        passed = True
        for program in self.chosen("extras/*"):
            outcome = self.execute(program, {}, merged=True)
            print(f"{program.name}: {outcome.ending()}")
            print(last_lines(outcome.output, self.lines), end="")
            passed &= outcome.status == 0
        return passed

    def run_bench(self) -> bool:
        return benchmarks.run_all(PACK / "bench", self.only, self.rounds, self.chart, self.plan)


def unpack_jit(folder: Path) -> None:
    """With a cache that lasts for this run. The library finds its Fortran modules beside itself."""
    library = folder / "libcufjit.so"
    library.write_bytes(lzma.decompress((PACK / "lib/libcufjit.so.xz").read_bytes()))
    (folder / "cuf-llvm").symlink_to(PACK / "lib/cuf-llvm")
    os.environ["LD_LIBRARY_PATH"] += f"{os.pathsep}{folder}"
    os.environ.setdefault("CUF_JIT_LIBRARY", str(library))
    os.environ.setdefault("CUF_CACHE_DIR", str(folder))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--only", default="", help="a regular expression for the names to run")
    parser.add_argument("--device", default="gpu", choices=["gpu", "cpu"])
    parser.add_argument("--under", default="", help="a command to run tests and extras under")
    parser.add_argument("--timeout", type=float, default=60, help="seconds for a test or extra")
    parser.add_argument("--jobs", type=int, default=min(8, os.cpu_count() or 1))
    parser.add_argument("--lines", type=int, default=12, help="how much of an output to show")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each benchmark and twin")
    parser.add_argument("--chart", type=Path, help="an SVG file for the benchmarks' ratios")
    sizes = list(ordinary.SIZES)
    parser.add_argument("--sizes", nargs="+", choices=sizes, default=sizes, help="of ordinary code")
    parser.add_argument("--settle", type=float, default=4, help="most seconds to tune a case")
    options = parser.parse_args()
    if not set(options.parts) <= set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")

    os.environ["CUF_DEVICE"] = options.device
    folders = [os.environ.get("LD_LIBRARY_PATH"), str(PACK / "lib")]
    os.environ["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, folders))
    only, wrapper = re.compile(options.only), shlex.split(options.under)
    plan = ordinary.Plan(options.sizes, options.rounds, options.settle)
    limits = options.timeout, options.jobs, options.lines
    runner = Runner(only, wrapper, *limits, options.rounds, options.chart, plan)
    steps = {"extras": runner.run_extras, "tests": runner.run_tests, "bench": runner.run_bench}
    passed = True
    with tempfile.TemporaryDirectory() as folder:
        if (PACK / "lib/libcufjit.so.xz").exists():
            unpack_jit(Path(folder))
        for part in options.parts or PARTS:
            passed &= steps[part]()
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
