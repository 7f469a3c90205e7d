"""Random kernels with barriers. Each runs split at its barriers and as fibers, which must agree.

No kernel has a race: a thread writes only its own element of shared memory, and a barrier stands
between that and every read by another thread.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

OWN = ["a", "b", "c"]
UNIFORM = ["u", "v"]
SHAPES = ["1, 1, 1", "37, 1, 1", "8, 3, 1", "4, 2, 3", "64, 2, 1"]


class Kernel:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.labels = 0

    def value(self, uniform: bool, depth: int = 2) -> str:
        pick = self.random.choice
        if depth and self.random.random() < 0.7:
            x, y = self.value(uniform, depth - 1), self.value(uniform, depth - 1)
            return pick([f"mod({x} + {y}, 1009)", f"mod({x} * {y}, 1013)", f"max({x}, {y})"])
        leaves = [*UNIFORM, "n", "blockIdx%x", "flag", "given(2)", str(self.random.randrange(9))]
        own = [*OWN, "t", "threadIdx%y", "local(mod(a, 3))", "int(z%im)", "merge(1, 2, odd)"]
        return pick(leaves if uniform else leaves + 2 * own)

    def test(self, uniform: bool) -> str:
        return f"mod({self.value(uniform)}, 3) /= 0"

    def simple(self, together: bool) -> list[str]:
        pick, own = self.random.choice, self.value(False)
        choices = [f"{pick(OWN)} = {own}"] * 3
        choices += [
            f"local(mod(b, 3)) = {own}",
            f"z = cmplx(1, {own})",
            f"odd = {self.test(False)}",
        ]
        choices += [f"out(t, blockIdx%x) = mod(out(t, blockIdx%x) + {own}, 9973)"]
        choices += [f"if ({pick(OWN)} < 0) error stop 3"]
        return [pick(choices + [f"{pick(UNIFORM)} = {self.value(True)}"] * 3 * together)]

    def exchange(self) -> list[str]:
        sync = "call syncthreads()"
        if self.random.random() < 0.25:
            return [sync, f"if (t == m) flag = {self.value(False, 0)}", sync]
        read = f"{self.random.choice(OWN)} = s(mod({self.value(False)}, m) + 1)"
        return [f"s(t) = {self.value(False)}", sync, read, sync]

    def construct(self, together: bool, depth: int) -> list[str]:
        """`together` says that every thread of the block is here."""
        uniform = together and self.random.random() < 0.65
        body, other = self.block(uniform, depth - 1), self.block(uniform, depth - 1)
        kind = self.random.randrange(6)
        if kind == 0:
            return [f"if ({self.test(uniform)}) then", *body, "end if"]
        if kind == 1:
            return [f"if ({self.test(uniform)}) then", *body, "else", *other, "end if"]
        if kind == 2:
            head = f"select case (mod({self.value(uniform)}, 5))"
            return [head, "case (0, 3)", *body, "case (1)", *other, "end select"]
        if kind == 3:
            self.labels += 1
            jump = f"if ({self.test(uniform)}) go to {self.labels}"
            return [jump, *body, f"{self.labels} continue"]
        leave = f"if ({self.test(uniform)}) {self.random.choice(['exit', 'cycle'])}"
        count = self.random.choice(["2", f"mod({self.value(uniform)}, 4)"])
        middle = [leave] if kind == 4 else []
        use = f"c = mod(c + i{depth}, 1021)"
        return [f"do i{depth} = 1, {count}", *body, *middle, use, *other, "end do", use]

    def block(self, together: bool, depth: int) -> list[str]:
        lines = []
        for _ in range(self.random.randint(1, 2 + together)):
            chance = self.random.random()
            if chance < 0.3 and depth:
                lines += self.construct(together, depth)
            elif chance < 0.5 and together:
                lines += self.exchange()
            else:
                lines += self.simple(together)
        return lines

    def text(self, name: str) -> str:
        body = [*self.block(True, 3), *self.exchange(), *self.block(True, 2)]
        if self.random.random() < 0.3:
            body += [f"if ({self.test(False)}) return"]
        return f"""attributes(global) subroutine {name}(out, given, n)
            integer :: out(:, :), given(2), t, m, a, b, c, u, v, i1, i2, i3, local(0:2)
            integer, value :: n
            integer, shared :: s(128), flag
            complex :: z
            logical :: odd
            t = threadIdx%x + blockDim%x * (threadIdx%y - 1 + blockDim%y * (threadIdx%z - 1))
            m = blockDim%x * blockDim%y * blockDim%z
            a = t; b = 2; c = out(t, blockIdx%x); u = n; v = 1; local = t; z = 0; odd = t > 2
            if (t == 1) flag = 5
            call syncthreads()
            {chr(10).join(body)}
            out(t, blockIdx%x) = out(t, blockIdx%x) + a + 3 * b + 5 * c + 7 * u + v + sum(local)
            end subroutine"""


def program(seeds: range) -> str:
    kernels = "\n".join(Kernel(seed).text(f"k{seed}") for seed in seeds)
    launches = "\n".join(
        f"""d = 1; call k{seed}<<<3, dim3({shape})>>>(d, given, {n}); h = d
            print *, {seed}, sum(int(h, 8) * weights)"""
        for seed in seeds
        for n, shape in enumerate(SHAPES)
    )
    return f"""module kernels\ncontains\n{kernels}\nend module
        use cudafor; use kernels
        integer, device :: d(128, 3), given(2)
        integer :: h(128, 3), weights(128, 3)
        weights = reshape([(i, i = 1, 384)], [128, 3]); given = 4
        {launches}\nend\n"""


def run(compiler: str, folder: str, *flags: str) -> tuple[list[str], int]:
    """Returns the program's output, and how many of its kernels were split."""
    command = [compiler, "-O1", "-Minfo", *flags, "--run", "kernels.cuf"]
    settings = {**os.environ, "CUF_DEVICE": "cpu", "CUF_STRICT": "1", "CUF_PTXAS": "none"}
    done = subprocess.run(command, cwd=folder, env=settings, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout.splitlines(), done.stderr.count("split at its barriers")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("compiler")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--print", action="store_true", help="show the program, and do not run it")
    options = parser.parse_args()
    text = program(range(options.seed, options.seed + options.count))
    if options.print:
        print(text)
        return
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernels.cuf").write_text(text)
        found, split = run(options.compiler, folder)
        expected, not_to_be_split = run(options.compiler, folder, "-fno-split-barriers")
    wrong = {a.split()[0] for a, b in zip(found, expected, strict=True) if a != b}
    if wrong or not_to_be_split:
        sys.exit(f"these seeds differ: {' '.join(sorted(wrong))}")
    print(f"{len(found)} launches agree; {split} of {options.count} kernels were split")


if __name__ == "__main__":
    main()
