"""Times cases of ordinary code against their plain twins, and against the card's roofs.

Three processes take turns: the program once its tuner has settled, the same program with nothing
compiled at run time, and the twin. So a case's result must not depend on how often it is run.
"""

import statistics
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path

import lockstep

TURNS = 7


@dataclass
class Size:
    points: int  # both a square and a cube
    single: bool = False

    @property
    def tolerance(self) -> float:
        return 1e-4 if self.single else lockstep.TOLERANCE


SIZES = {
    "large": Size(20**6),
    "small": Size(6**6),
    "odd": Size(15**6),
    "single": Size(20**6, single=True),
}


@dataclass
class Plan:
    sizes: list[str]
    rounds: int
    settling: float  # with none, only the static code is timed


@dataclass
class Roofs:
    """What bench/roofs.cu prints, each for a second."""

    bytes_moved: float
    double_flops: float
    single_flops: float

    def bound(self, least: list[float], single: bool) -> tuple[float, str]:
        """The fewest milliseconds for so many bytes and flops, and the roof that sets them."""
        moved, flops = least
        peak = self.single_flops if single else self.double_flops
        return max((1e3 * moved / self.bytes_moved, "memory"), (1e3 * flops / peak, "arithmetic"))

    def __str__(self) -> str:
        return (
            f"{self.bytes_moved / 1e12:.2f} TB/s, {self.double_flops / 1e12:.1f} Tflop/s in "
            f"real(8) and {self.single_flops / 1e12:.1f} in real(4)"
        )


def table(rounds: dict[str, list[lockstep.Outcome]], roofs: Roofs, single: bool) -> str:
    """A ratio is the median of the turns' ratios. The floor is the ratio at the roof."""
    lines = [
        "| Case | cuf-llvm, us | Twin, us | Ratio | Spread | Static | Floor | Share of the roof |",
        "|---" * 8 + "|",
    ]
    columns = []
    for name, outcomes in rounds.items():
        turns = [turn for outcome in outcomes for turn in outcome.turns]
        ours, twin = (statistics.median(turn[side] for turn in turns) for side in (0, -1))
        first, ratio, third = statistics.quantiles(turn[0] / turn[-1] for turn in turns)
        static = statistics.median(turn[-2] / turn[-1] for turn in turns)
        bound, roof = roofs.bound(outcomes[0].least, single)
        columns.append((ratio, static))
        lines.append(
            f"| `{name}` | {1e3 * ours:.5g} | {1e3 * twin:.5g} | {ratio:.3f} "
            f"| {(third - first) / ratio:.1%} | {static:.3f} | {bound / twin:.2f} "
            f"| {bound / ours:.0%} of {roof} |"
        )
    if columns:
        for title, summary in ("Geometric mean", statistics.geometric_mean), ("Worst", max):
            ratio, static = (summary(column) for column in zip(*columns, strict=True))
            lines.append(f"| {title} | | | {ratio:.3f} | | {static:.3f} | | |")
    return "\n".join(lines)


def run(
    cases: dict[Path, list[str]], twins: dict[tuple[Path, bool], Path], roofs: Roofs, plan: Plan
) -> bool:
    """Prints a table for each size. False if a result was wrong."""
    passed, devices = True, set()
    for title in plan.sizes:
        size, rounds = SIZES[title], defaultdict(list)
        suffix = ".single" if size.single else ""
        tuned = {s: lockstep.Contender(s.with_suffix(suffix), {}, plan.settling) for s in cases}
        if plan.settling and len(cases) > 1:
            with ThreadPoolExecutor() as pool:
                list(
                    pool.map(lockstep.rehearse, tuned.values(), repeat(size.points), cases.values())
                )
        for source, chosen in list(cases.items()) * plan.rounds:
            contenders = [
                *[tuned[source]] * (plan.settling > 0),
                lockstep.Contender(tuned[source].program, {"CUF_SPECIALIZE": "0"}),
                lockstep.Contender(twins[source, size.single]),
            ]
            for outcome in lockstep.contest(contenders, size.points, chosen, TURNS):
                devices |= outcome.devices
                if fault := outcome.fault(size.tolerance):
                    print(f"{outcome.name} FAILED at the {title} size: {fault}")
                    passed = False
                else:
                    rounds[outcome.name].append(outcome)
        print(f"\n{title.capitalize()}, {size.points:,} points:\n")
        print(table(rounds, roofs, size.single))
    print(f"\nDevice: {' and '.join(sorted(devices))}. Roofs: {roofs}")
    return passed
