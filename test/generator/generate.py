"""Writes random procedures, and compares what they compute in a kernel and on the host."""

import argparse
import sys
from pathlib import Path

from runner import Outcome, Runner, agrees, command_line, execute, positive, try_seeds
from source import source

# At -O0 device code is not optimised. gfortran's own rewriting of array code has faults.
FLAGS = ["-O1", "-fno-frontend-optimize", "-ffree-line-length-none", "-w"]


class ProcedureRunner(Runner):
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        super().__init__(options, folder, FLAGS)
        self.work = options.statements

    def build_with(self, compiler: list[str], seeds: list[int], path: Path) -> Outcome:
        path.write_text(source(seeds, self.options.statements))
        outputs = "-J", path.parent, "-o", path.with_suffix("")
        return execute(*compiler, path, *outputs, work=len(seeds) * self.work)

    def build(self, seeds: list[int], path: Path) -> Outcome:
        return self.build_with(self.compiler, seeds, path)

    def is_gfortrans_fault(self, seed: int, folder: Path) -> bool:
        def builds(compiler: list[str], name: str) -> bool:
            return self.build_with(compiler, [seed], folder / name)[0] == 0

        def kernel_agrees_with(compiler: list[str]) -> bool:
            return (
                builds(compiler, "plain.F90")
                and execute("./plain", folder=folder)[0] == 0
                and agrees(execute("./kernel", folder=folder), 1)
            )

        return (
            builds([*self.compiler, "-DREFEREED"], "kernel.CUF")
            and kernel_agrees_with(self.referee)
            and not kernel_agrees_with(self.compiler)
        )


def main() -> int:
    parser = command_line(__doc__)
    parser.add_argument("--statements", type=positive, default=2, help="statements in each program")
    options = parser.parse_args()
    return try_seeds(options, lambda folder: ProcedureRunner(options, folder))


if __name__ == "__main__":
    sys.exit(main())
