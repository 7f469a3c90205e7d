"""Runs a program of bench/arrays and its twin side by side, so that they take turns at each case.

bench/arrays/cases.inc describes the dialogue. Both run each statement equally often, and must end
with the same checksum. As a command, this compares two programs at the small size.
"""

import math
import os
import re
import statistics
import subprocess
import sys
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

SIZES = (10**3, 10**8)
TARGET = 1.0
TOLERANCE = 1e-10  # one wrong element in the larger size changes a checksum by about 1e-8
BATCH_MS = 2
TURNS, FEWEST_TURNS, CASE_MS = 15, 3, 200  # a slow case has fewer turns
TIMEOUT_SECONDS = 60

Turn = tuple[float, float]  # the milliseconds that one statement took, ours and the twin's


def cases_of(source: Path) -> list[str]:
    return re.findall(r"repeating\('(\w+)'\)", source.read_text())


class Side:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.process = process
        self.device = self.read("device")

    def read(self, word: str) -> str:
        """What follows the word, on the next line that starts with it."""
        assert self.process.stdout
        skipped = ""
        for line in self.process.stdout:
            if line.startswith(f"{word} "):
                return line.removeprefix(word).strip()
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


@contextmanager
def started(program: Path, size: int) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(
        [program.resolve(), str(size)],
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


def take_turns(ours: Side, twin: Side) -> list[Turn]:
    once = max(ours.time(1), twin.time(1))
    repeats = math.ceil(BATCH_MS / max(once, BATCH_MS / 200))
    # A statement alone includes the wait for the device, so a batch gives a better estimate.
    if repeats > 10:
        repeats = math.ceil(BATCH_MS / max(ours.time(repeats), twin.time(repeats)))
    turns = min(max(int(CASE_MS / max(once, BATCH_MS)), FEWEST_TURNS), TURNS)
    return [(ours.time(repeats), twin.time(repeats)) for _ in range(turns)]


class Table:
    def __init__(self) -> None:
        self.turns: dict[str, dict[int, list[Turn]]] = defaultdict(lambda: defaultdict(list))
        self.devices: set[str] = set()
        self.wrong: dict[tuple[str, int], str] = {}

    def measure(self, program: Path, twin: Path, size: int, chosen: list[str]) -> None:
        with ExitStack() as stack:
            processes = [stack.enter_context(started(each, size)) for each in (program, twin)]
            sides = [Side(process) for process in processes]
            self.devices.update(side.device for side in sides)
            remaining = set(chosen)
            while remaining:
                name, other = (side.read("case") for side in sides)
                if name != other:
                    raise subprocess.SubprocessError(f"the twin has {other} in place of {name}")
                # A virtual machine's cores differ in speed, so both main threads get the same one.
                for process in processes:
                    os.sched_setaffinity(process.pid, [max(os.sched_getaffinity(0))])
                turns = take_turns(*sides) if name in remaining else []
                found, wanted = (side.ask(0, "checksum") for side in sides)
                remaining.discard(name)
                if turns and math.isclose(found, wanted, rel_tol=TOLERANCE):
                    self.turns[name][size] += turns
                elif turns:
                    self.wrong[name, size] = f"its checksum is {found}, and the twin's {wanted}"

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
