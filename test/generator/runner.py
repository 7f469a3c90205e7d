"""Builds and runs random programs, many to an executable, and pins each failure on its seed.

An executable checks its own programs. It prints "seed N: ..." for a difference and a summary at
the end, and takes a seed as its argument to run that alone.
"""

import argparse
import os
import re
import resource
import shlex
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from pathlib import Path

MARK = "! seed "
# gfortran 12 has no flag to silence this, and its line would put the blame on the wrong seed.
ABI_NOTE = re.compile(r"^\S+:\d+:\d+:\n\n.*\n.*\nnote: the ABI of passing .*\n", re.MULTILINE)
SUMMARY = re.compile(r"^(\d+) programs, \d+ differ$", re.MULTILINE)
# Values of CUF_SCHEDULE that between them force each choice of a launch.
SCHEDULES = [
    "",
    "large",
    "large,rows=8",
    "large,knobs=1,parts=2,axis=0,width=8,tiles=0",
    "large,knobs=2,parts=16,axis=1,threads=64,rows=8",
    "large,knobs=3,parts=1,axis=2,width=128,rows=128",
]

Outcome = tuple[int, str]  # a command's status and output


def execute(
    *command: str | Path, folder: Path | None = None, work: int = 1, schedule: str = ""
) -> Outcome:
    """`work` counts statements. A limit on CPU time ends endless loops however busy the machine."""
    seconds = 20 + work
    done = subprocess.run(
        command,
        cwd=folder,
        env={"CUF_STRICT": "1", **os.environ, **({"CUF_SCHEDULE": schedule} if schedule else {})},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds + 1)),
    )
    return done.returncode, ABI_NOTE.sub("", done.stdout)


def agrees(outcome: Outcome, programs: int) -> bool:
    status, output = outcome
    return status == 0 and SUMMARY.findall(output) == [str(programs)]


def messages_by_seed(path: Path, output: str, kind: str = "error:") -> dict[int, str]:
    """Gives each of a compiler's messages of that kind to the seed that wrote its line."""
    writers: list[int | None] = [None]
    for line in path.read_text().splitlines():
        mark = re.search(rf"{MARK}(\d+)", line)
        writer = None if line.startswith("end module") else writers[-1]
        writers.append(int(mark[1]) if mark else writer)
    found = dict[int, str]()
    for message in re.split(rf"(?m)^(?=\S*{re.escape(path.name)}:\d)", output)[1:]:
        seed = writers[min(int(message.split(":")[1]), len(writers) - 1)]
        if seed and kind in message.lower():
            found[seed] = found.get(seed, "") + message
    return found


def remarks_in(messages: str) -> set[str]:
    """What -Minfo says, without the names and numbers."""
    remarks = re.findall(r"info: (.*)", messages)
    general = (re.sub(r"'[^']*'|\b\d+\b", "_", remark) for remark in remarks)
    return {re.sub(r"_((,| and| by) _)+", "_", remark) for remark in general}


class Runner(ABC):
    def __init__(self, options: argparse.Namespace, folder: Path, flags: list[str]) -> None:
        self.options, self.folder = options, folder
        self.compiler = [options.compiler, *flags, *shlex.split(options.flags)]
        self.compiler += ["-fgpu-schedules"] * (options.schedules is not None)
        self.compiler += ["-Minfo"] * options.tally
        self.schedules = [""] if options.schedules is None else options.schedules or SCHEDULES
        self.remarks: Counter[str] = Counter()  # how many programs had each
        self.referee = shlex.split(options.referee)
        self.work = 1  # for each seed
        self.passed = self.overruled = self.failed = 0

    @abstractmethod
    def build(self, seeds: list[int], path: Path) -> Outcome:
        """Writes the seeds' source to `path`, and compiles it to that name without a suffix."""

    @abstractmethod
    def is_gfortrans_fault(self, seed: int, folder: Path) -> bool:
        """The device agrees with the referee, and not with gfortran on source that we never saw."""

    def describe(self, seed: int) -> str:
        return f"seed {seed}"

    def dispute(self, seed: int, what: str, output: str) -> None:
        if self.referee:
            folder = self.folder / f"referee_{seed}"
            folder.mkdir(exist_ok=True)
            if self.is_gfortrans_fault(seed, folder):
                self.overruled += 1
                print(f"seed {seed} {what} with gfortran, but agrees with the referee", flush=True)
                return
        self.fail(seed, what, output)

    def fail(self, seed: int, what: str, output: str) -> None:
        self.failed += 1
        lines = [line[:200] for line in output.splitlines() if line.strip()]
        print(f"{self.describe(seed)} {what}", *lines[:8], sep="\n    ", flush=True)

    def batch(self, seeds: list[int]) -> None:
        if not seeds:
            return
        executable = self.folder / f"seeds_{seeds[0]}_{seeds[-1]}"
        path = executable.with_suffix(".CUF")
        status, output = self.build(seeds, path)
        if status == 0 and self.options.tally:
            for messages in messages_by_seed(path, output, "info:").values():
                self.remarks.update(remarks_in(messages))
        if status == 0 and self.options.build_only:
            self.passed += len(seeds)
        elif status == 0:
            self.run(executable, seeds)
        elif len(seeds) == 1:
            self.dispute(seeds[0], "does not compile", output)
        elif refused := messages_by_seed(path, output):
            for seed, messages in refused.items():
                self.dispute(seed, "does not compile", messages)
            self.batch([seed for seed in seeds if seed not in refused])
        else:
            self.batch(seeds[: len(seeds) // 2])
            self.batch(seeds[len(seeds) // 2 :])
        if not self.options.keep:
            path.unlink(missing_ok=True)
            executable.unlink(missing_ok=True)

    def run(self, executable: Path, seeds: list[int]) -> None:
        """A seed that fails is reported for the first schedule under which it does."""
        wrong, work = set[int](), len(seeds) * self.work
        for schedule in self.schedules:
            together = execute(executable, work=work, schedule=schedule)
            if agrees(together, len(seeds)):
                continue
            under = f" under CUF_SCHEDULE={schedule}" * bool(schedule)
            named = {int(seed) for seed in re.findall(r"(?m)^seed (\d+):", together[1])}
            suspects = named if named and SUMMARY.search(together[1]) else set(seeds)
            for seed in sorted(suspects - wrong):
                status, alone = execute(executable, str(seed), work=work, schedule=schedule)
                if not agrees((status, alone), 1):
                    wrong.add(seed)
                    what = "differs" if SUMMARY.search(alone) else "crashes"
                    self.dispute(seed, what + under, alone)
            if not suspects & wrong:
                wrong.add(min(suspects))
                self.fail(min(suspects), f"to {seeds[-1]} fail only together{under}", together[1])
        self.passed += len(seeds) - len(wrong)


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be at least 1")
    return int(text)


def command_line(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("compiler")
    parser.add_argument("--seed", type=positive, default=1, help="the first seed")
    parser.add_argument("--count", type=positive, default=1, help="how many seeds")
    parser.add_argument("--batch", type=positive, default=100, help="programs in each executable")
    parser.add_argument("--flags", default="", help="more flags for the compiler")
    parser.add_argument("--keep", type=Path, help="a folder for the sources and executables")
    parser.add_argument("--build-only", action="store_true", help="do not run the executables")
    parser.add_argument("--referee", default="", help="a compiler that may overrule gfortran")
    parser.add_argument(
        "--schedules",
        nargs="*",
        metavar="SCHEDULE",
        help="take the GPU's schedules, and force each in turn, or these values of CUF_SCHEDULE",
    )
    parser.add_argument("--tally", action="store_true", help="count what -Minfo says")
    return parser


def try_seeds(options: argparse.Namespace, make: Callable[[Path], Runner]) -> int:
    """`make` is given the folder to work in. Returns the command's status."""
    seeds = list(range(options.seed, options.seed + options.count))
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        runner = make(folder)
        for start in range(0, len(seeds), options.batch):
            runner.batch(seeds[start : start + options.batch])
    for remark, count in sorted(runner.remarks.items()):
        print(f"{count:6} {remark}")
    print(f"{runner.passed} {'built' if options.build_only else 'agree'}, {runner.failed} failed")
    if runner.overruled:
        print(f"{runner.overruled} more agree with the referee and not with gfortran")
    if runner.failed:
        print("to see one alone, use --seed SEED --count 1 --keep FOLDER")
    return 1 if runner.failed else 0
