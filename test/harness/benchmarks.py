"""Times each benchmark against its CUDA C twin. bench/harness.cuf describes what they print."""

import itertools
import json
import re
import shlex
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

import lockstep
import ordinary

TIMEOUT_SECONDS = 180
KERNEL_TARGET = 1.05  # for a benchmark that names none; their geometric mean must be at most 1
COMPILE_TARGET = 0.33
COMPILE_ROUNDS = 5


@dataclass
class Row:
    """Times are medians in milliseconds. A spread is between the quartiles, as a share of that."""

    name: str
    peer: str
    target: float
    ours: float
    our_spread: float
    theirs: float
    their_spread: float
    device: str

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs

    @property
    def is_kernel(self) -> bool:
        return self.target == KERNEL_TARGET and self.peer == "the twin"

    def __str__(self) -> str:
        return (
            f"| `{self.name}` | {self.peer} | {self.ours:.4g} | {self.our_spread:.1%} "
            f"| {self.theirs:.4g} | {self.their_spread:.1%} | {self.ratio:.3f} "
            f"| {self.target:.2f}{'' if self.ratio <= self.target else ', missed'} |"
        )


def output_of(*command: str | Path) -> str:
    result = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
    if result.returncode != 0:
        raise subprocess.SubprocessError(
            f"{command[0]} ended with status {result.returncode}\n{result.stdout}{result.stderr}"
        )
    return result.stdout


def nvcc(source: Path, program: Path, *flags: str) -> Path:
    """Keeps what an earlier run built."""
    if not program.exists() or program.stat().st_mtime < source.stat().st_mtime:
        output_of("nvcc", "-O3", "-arch=native", source, *flags, "-o", program)
    return program


def build_twin(source: Path, single: bool = False) -> Path:
    flags = shlex.split(heading_of(source, "TWIN FLAGS", "")) + ["-DSINGLE"] * single
    twin = source.with_suffix(".single.twin" if single else ".twin")
    return nvcc(source.with_suffix(".cu"), twin, *flags)


def summary(times: list[float]) -> tuple[float, float]:
    first, median, third = statistics.quantiles(times)
    return median, (third - first) / median


def heading_of(program: Path, key: str, usual: str) -> str:
    found = re.search(rf"^! {key}: (.*)", program.with_suffix(".cuf").read_text(), re.MULTILINE)
    return found[1] if found else usual


def compare(program: Path, twin: Path, rounds: int) -> Row:
    """The two take turns, so that a drifting clock slows both alike."""
    ours: list[float] = []
    theirs: list[float] = []
    cards = set()
    for executable, times in [(program, ours), (twin, theirs)] * rounds:
        output = output_of(executable)
        if "\nPASS" not in output:
            raise subprocess.SubprocessError(f"{executable} did not check its result\n{output}")
        cards.update(re.findall(r"^device (.*\S)", output, re.MULTILINE))
        times += map(float, re.findall(r"^ms +(\S+)", output, re.MULTILINE))
    peer = heading_of(program, "PEER", "the twin")
    target = float(heading_of(program, "TARGET", str(KERNEL_TARGET)))
    device = " and ".join(sorted(cards))
    return Row(program.name, peer, target, *summary(ours), *summary(theirs), device)


def time_compilers(compiler: str, source: Path) -> None:
    """Compiles one benchmark and its twin to objects, on the machine that has both compilers."""
    # The twin includes its harness, so ours must not have the use of a compiled module.
    folder = source.parent
    whole = folder / "timed.cuf"
    whole.write_text(folder.with_name("harness.cuf").read_text() + source.read_text())
    output = ["-c", "-o", str(folder / "timed.o")]
    commands = [
        [compiler, "-O3", "-J", str(folder), str(whole), *output],
        ["nvcc", "-O3", "-arch=compute_90", str(source.with_suffix(".cu")), *output],
    ]
    times: list[list[float]] = [[], []]
    for _ in range(COMPILE_ROUNDS):
        for command, found in zip(commands, times, strict=True):
            start = time.perf_counter()
            output_of(*command)
            found.append(1000 * (time.perf_counter() - start))
    (folder / "timed.o").unlink()
    whole.unlink()
    name = f"compile {source.stem}"
    row = Row(name, "nvcc", COMPILE_TARGET, *summary(times[0]), *summary(times[1]), "")
    (folder / "compile.json").write_text(json.dumps(asdict(row)))


def chart(rows: list[Row]) -> str:
    """An SVG picture: a bar for each ratio, and a tick at its target."""
    left, unit, pitch = 170, 400, 20
    width, bottom = (
        left + int(unit * max(1.1, *(row.ratio for row in rows))) + 60,
        pitch * len(rows) + 30,
    )
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 10}" '
        'font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="white"/>',
        f'<text x="{left}" y="16">Time over the peer\'s; less is better. Ticks are targets.</text>',
        f'<path d="M{left + unit} 26V{bottom}" stroke="#bbb"/>',
    ]
    for index, row in enumerate(rows):
        y, end = 30 + pitch * index, left + unit * row.ratio
        colour = "#4878a8" if row.ratio <= row.target else "#d08030"
        parts += [
            f'<text x="{left - 8}" y="{y + 11}" text-anchor="end">{row.name}</text>'
            f'<path d="M{left} {y + 7}H{end:.0f}" stroke="{colour}" stroke-width="14"/>'
            f'<path d="M{left + unit * row.target:.0f} {y - 1}v16" stroke="black"/>'
            f'<text x="{width - 8}" y="{y + 11}" text-anchor="end">{row.ratio:.2f}</text>'
        ]
    return "\n".join([*parts, "</svg>\n"])


def run_pairs(twins: dict[Path, Future[Path]], rounds: int, picture: Path | None) -> bool:
    """Of the programs that are one benchmark each."""
    rows = []
    for source, twin in twins.items():
        try:
            rows.append(compare(source.with_suffix(""), twin.result(), rounds))
        except (OSError, subprocess.SubprocessError) as error:
            print(f"{source.stem} FAILED: {error}")
    passed = len(rows) == len(twins)
    rows.sort(key=lambda row: (not row.is_kernel, -row.target))
    for timed in {source.with_name("compile.json") for source in twins}:
        if timed.exists():
            rows.append(Row(**json.loads(timed.read_text())))

    print("| Benchmark | Peer | cuf-llvm, ms | Spread | Peer, ms | Spread | Ratio | Target |")
    print("|---" * 8 + "|", *rows, sep="\n")
    if kernels := [row.ratio for row in rows if row.is_kernel]:
        print(
            f"\nGeometric mean of {len(kernels)} kernels: {statistics.geometric_mean(kernels):.3f}"
        )
    print("Device:", " and ".join(sorted({row.device for row in rows if row.device})))
    if picture and rows:
        picture.write_text(chart(rows))
    return passed


def run_cases(twins: dict[Path, Future[Path]], cases: dict[Path, list[str]], rounds: int) -> bool:
    """Of the programs that have many. Each round has new processes, which differ a little."""
    table, passed = lockstep.Table(), True
    for (source, twin), size in itertools.product(twins.items(), lockstep.SIZES):
        try:
            for _ in range(rounds):
                table.measure(source.with_suffix(""), twin.result(), size, cases[source])
        except (OSError, subprocess.SubprocessError) as error:
            print(f"{source.stem} FAILED at {size}: {error}")
            passed = False
    print(f"\n{table}\n\nDevice:", " and ".join(sorted(table.devices)))
    return passed and not table.wrong


def run_ordinary(folder: Path, cases: dict[Path, list[str]], plan: ordinary.Plan) -> bool:
    """Of the programs in one folder of ordinary code."""
    precisions = {ordinary.SIZES[size].single for size in plan.sizes}
    with ThreadPoolExecutor() as pool:
        prober = pool.submit(nvcc, folder / "roofs.cu", folder / "roofs")
        twins = {key: pool.submit(build_twin, *key) for key in itertools.product(cases, precisions)}
    try:
        roofs = ordinary.Roofs(*map(float, output_of(prober.result()).split()))
        return ordinary.run(cases, {key: twin.result() for key, twin in twins.items()}, roofs, plan)
    except (OSError, subprocess.SubprocessError) as error:
        print(f"FAILED: {error}")
        return False


def run_all(
    folder: Path, only: re.Pattern[str], rounds: int, picture: Path | None, plan: ordinary.Plan
) -> bool:
    """Prints tables in Markdown. False if a program failed or gave a wrong result.

    `only` is matched with bench/FOLDER/PROGRAM, or with bench/FOLDER/PROGRAM/CASE.
    """
    pairs = []
    groups: dict[str, dict[Path, list[str]]] = defaultdict(dict)
    for source in sorted(folder.glob("*/*.cuf")):
        name, its_cases = (
            source.relative_to(folder.parent).with_suffix(""),
            lockstep.cases_of(source),
        )
        if chosen := [case for case in its_cases if only.search(f"{name}/{case}")]:
            groups[source.parent.name][source] = chosen
        elif not its_cases and only.search(str(name)):
            pairs.append(source)
    cases = groups.pop("arrays", {})
    with ThreadPoolExecutor() as pool:
        of_cases, of_pairs = (
            {s: pool.submit(build_twin, s) for s in each} for each in (cases, pairs)
        )
    passed = not pairs or run_pairs(of_pairs, rounds, picture)
    passed &= not cases or run_cases(of_cases, cases, rounds)
    for group in groups.values():
        passed &= run_ordinary(folder, group, plan)
    return passed


if __name__ == "__main__":
    time_compilers(sys.argv[1], Path(sys.argv[2]))
