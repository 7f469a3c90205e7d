"""Runs a program of many cases and its twin side by side, so that they take turns at each case.

bench/cases.inc describes the dialogue. Both must end a case with the same checksum. They run it
equally often, unless one settles first. As a command, this compares two programs at a small size.
"""

import math
import os
import re
import statistics
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

SIZES = (10**3, 10**8)
TARGET = 1.0
TOLERANCE = 1e-10  # one wrong element in the larger size changes a checksum by about 1e-8
BATCH_MS = 2
TURNS, FEWEST_TURNS, CASE_MS = 15, 3, 200  # a slow case has fewer turns
HOT_MS = 100  # by when the tuner has noticed a case's kernels
TIMEOUT_SECONDS = 60

Turn = tuple[float, ...]  # the milliseconds that one statement took on each side


def cases_of(source: Path) -> list[str]:
    return re.findall(r"repeating\('(\w+)'\)", source.read_text())


class Side:
    turn = threading.Lock()  # at the GPU, among sides that settle at the same time

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.process = process
        self.said: dict[str, str] = {}  # the last line that began with each word
        self.device = self.read("device")

    def read(self, word: str) -> str:
        """What follows the word, on the next line that starts with it."""
        assert self.process.stdout
        skipped = ""
        for line in self.process.stdout:
            first, _, rest = line.strip().partition(" ")
            self.said[first] = rest.strip()
            if first == word:
                return self.said[word]
            skipped += line
        raise subprocess.SubprocessError(
            f"{self.process.args!r} ended with status {self.process.wait()}\n{skipped}"
        )

    def ask(self, repeats: int, word: str) -> float:
        print(repeats, file=self.process.stdin, flush=True)
        return float(self.read(word))

    def time(self, repeats: int) -> float:
        """An untimed batch comes first, in which the GPU changes over from the other process."""
        self.ask(repeats // 8 + 1, "ms")
        return self.ask(repeats, "ms") / repeats

    def settle(self, seconds: float) -> None:
        """Runs the case until the tuner has done with it, or for that long."""
        end, repeats, worked = time.monotonic() + seconds, 1, 0.0
        while time.monotonic() < end and (worked < HOT_MS or "tuning" in self.said):
            self.said.pop("tuning", None)
            with self.turn:
                milliseconds = self.ask(repeats, "ms")
            time.sleep(1e-4)  # so that another side can have the turn
            worked += milliseconds
            repeats *= 2 if milliseconds < 2 * BATCH_MS else 1


@dataclass
class Contender:
    program: Path
    variables: dict[str, str] = field(default_factory=dict)
    settling: float = 0  # the most seconds for which it runs a case alone, before the turns


@dataclass
class Outcome:
    """Of one case, with an item for each contender in a turn and in `checksums`."""

    name: str
    turns: list[Turn]
    checksums: list[float]
    least: list[float]  # the bytes and flops, if the case states them
    devices: set[str]

    def fault(self, tolerance: float = TOLERANCE) -> str | None:
        *ours, wanted = self.checksums
        if len(set(ours)) > 1:
            return f"its checksums differ between runs: {ours}"
        if not math.isclose(ours[0], wanted, rel_tol=tolerance):
            return f"its checksum is {ours[0]}, and the twin's {wanted}"
        return None


@contextmanager
def started(contender: Contender, size: int) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(
        [contender.program.resolve(), str(size)],
        env={**os.environ, **contender.variables},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        watchdog = threading.Timer(TIMEOUT_SECONDS, process.kill)
        watchdog.start()
        try:
            yield process
        finally:
            watchdog.cancel()
            process.kill()


def take_turns(sides: list[Side], most: int) -> list[Turn]:
    # A virtual machine's cores differ in speed, so all the main threads get the same one.
    cores = os.sched_getaffinity(0)
    for side in sides:
        os.sched_setaffinity(side.process.pid, [max(cores)])
    once = max(side.time(1) for side in sides)
    repeats = math.ceil(BATCH_MS / max(once, BATCH_MS / 200))
    # A statement alone includes the wait for the device, so a batch gives a better estimate.
    if repeats > 10:
        repeats = math.ceil(BATCH_MS / max(side.time(repeats) for side in sides))
    count = min(max(int(CASE_MS / max(once, BATCH_MS)), FEWEST_TURNS), most)
    turns = [tuple(side.time(repeats) for side in sides) for _ in range(count)]
    for side in sides:
        os.sched_setaffinity(side.process.pid, cores)
    return turns


def rehearse(contender: Contender, size: int, chosen: list[str]) -> None:
    """Leaves the tuner's work in its cache. Several can do so at once, and compile side by side."""
    with started(contender, size) as process:
        side, remaining = Side(process), set(chosen)
        name = side.read("case")
        while True:
            side.settle(contender.settling * (name in remaining))
            remaining.discard(name)
            with side.turn:
                side.ask(0, "checksum")
                if not remaining:
                    return
                name = side.read("case")


def contest(
    contenders: list[Contender], size: int, chosen: list[str], turns: int = TURNS
) -> Iterator[Outcome]:
    """The twin comes last."""
    with ExitStack() as stack:
        processes = [stack.enter_context(started(each, size)) for each in contenders]
        sides = [Side(process) for process in processes]
        remaining = set(chosen)
        while remaining:
            name, *others = (side.read("case") for side in sides)
            if set(others) != {name}:
                raise subprocess.SubprocessError(f"the twin has {others[-1]} in place of {name}")
            taken = []
            if name in remaining:
                for side, contender in zip(sides, contenders, strict=True):
                    side.settle(contender.settling)
                taken = take_turns(sides, turns)
            checksums = [side.ask(0, "checksum") for side in sides]
            if taken:
                remaining.remove(name)
                least = [float(word) for word in sides[0].said.get("least", "").split()]
                yield Outcome(name, taken, checksums, least, {side.device for side in sides})


class Table:
    def __init__(self) -> None:
        self.turns: dict[str, dict[int, list[Turn]]] = defaultdict(lambda: defaultdict(list))
        self.devices: set[str] = set()
        self.wrong: dict[tuple[str, int], str] = {}

    def measure(self, program: Path, twin: Path, size: int, chosen: list[str]) -> None:
        for outcome in contest([Contender(program), Contender(twin)], size, chosen):
            self.devices |= outcome.devices
            if fault := outcome.fault():
                self.wrong[outcome.name, size] = fault
            else:
                self.turns[outcome.name][size] += outcome.turns

    def cells(self, name: str, size: int) -> str:
        """The ratio is the median of the turns' ratios."""
        turns = self.turns[name][size]
        if not turns or (name, size) in self.wrong:
            return "| | | |"
        ours, theirs = (1000 * statistics.median(times) for times in zip(*turns, strict=True))
        first, ratio, third = statistics.quantiles(mine / twins for mine, twins in turns)
        verdict = "" if ratio <= TARGET else ", missed"
        return f"| {ours:.5g} | {theirs:.5g} | {ratio:.3f}{verdict} | {(third - first) / ratio:.1%}"

    def __str__(self) -> str:
        heading = "".join(
            f" 10^{math.log10(size):.0f}: cuf-llvm, us | Twin, us | Ratio | Spread |"
            for size in SIZES
        )
        lines = [f"| Case |{heading}", "|---" * (1 + 4 * len(SIZES)) + "|"]
        for name in self.turns:
            lines.append(f"| `{name}` {' '.join(self.cells(name, size) for size in SIZES)} |")
        lines += [f"{name} FAILED at {size}: {why}" for (name, size), why in self.wrong.items()]
        return "\n".join(lines)


if __name__ == "__main__":
    source, *programs = map(Path, sys.argv[1:])
    table = Table()
    table.measure(programs[0], programs[1], SIZES[0], cases_of(source))
    print(table)
    sys.exit(bool(table.wrong))
