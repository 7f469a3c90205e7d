"""Random kernels of guards and grid-stride loops, which the CPU target turns into plain loops.

Each must give what gfortran gives for the same statements, called once for each thread. No two
threads write one element, so their order does not matter.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

# The grid, the block, and the argument n.
LAUNCHES = [
    ("1, 1, 1", "1, 1, 1", 5),
    ("5, 1, 1", "19, 1, 1", 70),
    ("3, 2, 1", "32, 3, 1", 96),
    ("7, 3, 2", "4, 2, 1", 150),
    ("2, 2, 1", "16, 1, 2", 0),
    ("12, 1, 1", "8, 1, 1", -3),
]
GLOBAL = [
    "(blockIdx%A - 1) * blockDim%A + threadIdx%A",
    "threadIdx%A + blockDim%A * blockIdx%A - blockDim%A",
]
DECLARATIONS = """integer :: own(96, 6, 2), shared(-9:200, 6, 2), given(3), y, z, a
    integer, value :: n"""


class Kernel:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.loops = 0

    def uniform(self) -> str:
        return self.pick(["n", "n", "n - 1", "n / 2", "given(1)", "2", "33", "blockDim%x", "y"])

    def index(self, name: str) -> str:
        if self.random.random() < 0.08:
            return self.pick(["threadIdx%x", "blockIdx%x", f"{name} + threadIdx%x", "threadIdx%y"])
        return self.pick([name] * 5 + [f"{name} + 1", f"2 * {name}", f"50 - {name}", "y", "a"])

    def test(self, name: str, depth: int = 1) -> str:
        if depth and self.random.random() < 0.4:
            joint = self.pick([".and.", ".and.", ".or.", ".and. .not.", ".neqv."])
            return f"({self.test(name, depth - 1)}) {joint} ({self.test(name, depth - 1)})"
        sides = [self.index(name), self.uniform()]
        self.random.shuffle(sides)
        return f" {self.pick(['<', '<=', '<=', '>', '>=', '==', '/='])} ".join(sides)

    def work(self, name: str) -> list[str]:
        cell = self.pick(["own(x, y, z)"] + ["shared(i, y, z)"] * 4 * (name == "i"))
        value = f"{self.index(name)} + {self.uniform()}"
        step = f"{cell} = mod(3 * {cell} + {value}, 9973)"
        return self.pick([[step]] * 4 + [[f"a = mod(a + {value}, 97)", step]])

    def stride(self, depth: int) -> list[str]:
        step = "blockDim%x * gridDim%x"
        first, last = self.pick(["x", "x", "x - 1", "x + 2"]), self.uniform()
        body = self.block("i", depth - 1)
        if self.random.random() < 0.2:
            body = [f"if ({self.test('i')}) {self.pick(['exit', 'return'])}", *body]
        return self.pick(
            [
                [f"do i = {first}, {last}, {step}", *body, "end do"],
                [f"do i = {first}, {last}, 2 * {step}", *body, "end do"],
                [f"do i = 101 - ({first}), 1, -{step}", *body, "end do"],
                [f"i = {first}", f"do while (i <= {last})", *body, f"i = i + {step}", "end do"],
            ]
        )

    def block(self, name: str, depth: int) -> list[str]:
        lines = []
        for _ in range(self.pick([1, 1, 1, 2])):
            chance = self.random.random() if depth else 1
            if chance < 0.3 and not self.loops:
                self.loops += 1
                lines += self.stride(depth)
            elif chance < 0.55:
                other = ["else", *self.block(name, depth - 1)] if chance > 0.5 else []
                lines += [f"if ({self.test(name)}) then", *self.block(name, depth - 1), *other]
                lines += ["end if"]
            elif chance < 0.7:
                lines += [f"if ({self.test(name)}) return", *self.block(name, depth - 1)]
            else:
                lines += self.work(name)
        return lines

    def text(self) -> str:
        x, y, z = (self.pick(GLOBAL).replace("%A", f"%{axis}") for axis in "xyz")
        head = f"{DECLARATIONS}\ninteger({self.pick([4, 4, 8])}) :: x, i"
        return "\n".join([head, f"x = {x}; y = {y}; z = {z}; a = 1", *self.block("x", 3)])


def program(seeds: range) -> str:
    procedures, launches = [], []
    for seed in seeds:
        text = Kernel(seed).text()
        procedures += [
            f"attributes(global) subroutine k{seed}(own, shared, given, n)\n{text}\nend subroutine",
            f"subroutine h{seed}(own, shared, given, n)\n{text}\nend subroutine".replace("%", "_"),
        ]
        launches += [
            f"""call k{seed}<<<grids(l), blocks(l)>>>(own_d, shared_d, given_d, sizes(l))
                call compare({seed}, h{seed}, grids(l), blocks(l), sizes(l))"""
        ]
    names = ("threadIdx", "blockIdx", "blockDim", "gridDim")
    indices = ", ".join(f"{name}_{axis}" for name in names for axis in "xyz")
    loops = "; ".join(
        f"do blockIdx_{a} = 1, grid%{a}; do threadIdx_{a} = 1, block%{a}" for a in "xyz"
    )
    grids, blocks = (", &\n".join(f"dim3({row[i]})" for row in LAUNCHES) for i in (0, 1))
    return f"""module kernels
        use cudafor
        integer :: {indices}, agreed = 0
        integer, device :: own_d(96, 6, 2) = 1, shared_d(-9:200, 6, 2) = 1, given_d(3) = 41
        contains
        {chr(10).join(procedures)}
        subroutine compare(seed, thread, grid, block, n)
          integer :: seed, own(96, 6, 2), shared(-9:200, 6, 2), own_h(96, 6, 2), shared_h(210, 6, 2)
          procedure(h{seeds[0]}) :: thread
          type(dim3) :: grid, block
          own = 1; shared = 1; own_h = own_d; shared_h = shared_d; own_d = 1; shared_d = 1
          {"; ".join(f"gridDim_{a} = grid%{a}; blockDim_{a} = block%{a}" for a in "xyz")}
          {loops}
            call thread(own, shared, [41, 41, 41], n)
          {"end do; " * 6}
          if (all(own == own_h) .and. all(shared == shared_h)) then
            agreed = agreed + 1
          else
            print *, 'seed', seed, 'differs for n =', n
          end if
        end subroutine
        end module
        use kernels
        type(dim3) :: grids({len(LAUNCHES)}) = [{grids}], blocks({len(LAUNCHES)}) = [{blocks}]
        integer :: sizes({len(LAUNCHES)}) = {[row[2] for row in LAUNCHES]}
        do l = 1, size(sizes)
        {chr(10).join(launches)}
        end do
        print '(i0, a)', agreed, ' of {len(LAUNCHES) * len(seeds)} launches agree'
        if (agreed /= {len(LAUNCHES) * len(seeds)}) stop 1
        end\n"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("compiler")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=50)
    parser.add_argument("--print", action="store_true", help="show the program, and do not run it")
    options = parser.parse_args()
    text = program(range(options.seed, options.seed + options.count))
    if options.print:
        print(text)
        return
    settings = {**os.environ, "CUF_DEVICE": "cpu", "CUF_STRICT": "1", "CUF_PTXAS": "none"}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernels.cuf").write_text(text)
        command = [options.compiler, "-O2", "--run", "kernels.cuf"]
        sys.exit(subprocess.run(command, cwd=folder, env=settings).returncode)


if __name__ == "__main__":
    main()
