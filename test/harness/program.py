"""%program: compile a test, run it on each target, and match its output with its CHECK lines."""

import argparse
import itertools
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import checks

TIMEOUT_SECONDS = 120


def compile_arguments(source: str, extras: list[str]) -> list[str]:
    """The test's own file comes after the other files, whose modules it may use."""
    libraries = [word for word in extras if word.startswith("-l")]
    return [*(word for word in extras if word not in libraries), source, *libraries]


def assemble_ptx(ptxas: str, executable: Path) -> None:
    """Assembles the PTX that the executable holds, which is what a GPU would be given."""
    images = re.findall(rb"\.version \d+\.\d+\s+\.target [^\0]*", executable.read_bytes())
    function = rb"\.func\s+(?:\([^)]*\)\s*)?([\w$]+)"
    exported = set(re.findall(rb"\.visible " + function, b"".join(images)))
    exported |= {name.removeprefix(b"cuf_procedure_") for name in exported}  # CUDA C's
    for number, image in enumerate(images):
        path = executable.with_name(f"image{number}.ptx")
        path.write_bytes(image)
        target = max(90, int(re.findall(rb"\.target sm_(\d+)", image)[0]))
        command = [ptxas, f"-arch=sm_{target}", "-O0", str(path), "-o", f"{path}.cubin"]
        if exported.intersection(re.findall(rb"\.extern " + function, image)):
            command.append("--compile-only")
        if subprocess.run(command).returncode != 0:
            sys.exit(f"ptxas rejected {path}")


def check_lines(source: str) -> list[str]:
    return checks.check_lines(Path(source).read_text(errors="replace"))


def run_and_check(
    executable: Path, source: str, device: str, fails: bool, prefix: str = "CHECK"
) -> None:
    result = subprocess.run(
        [executable],
        cwd=executable.parent,
        env={**os.environ, "CUF_DEVICE": device, "CUF_STRICT": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT if fails else None,
        timeout=TIMEOUT_SECONDS,
    )
    if (result.returncode != 0) != fails:
        sys.stdout.buffer.write(result.stdout)
        sys.exit(f"on the {device} the exit status was {result.returncode}")
    command = ["FileCheck", f"--check-prefix={prefix}", source]
    if subprocess.run(command, input=result.stdout).returncode != 0:
        sys.exit(f"on the {device} the output did not match")
    if prefix != "CHECK":
        return
    try:
        checks.check(check_lines(source), result.stdout.decode(errors="replace"))
    except checks.Mismatch as mismatch:
        sys.exit(f"the GPU pack's runner would fail this test: {mismatch}")


def pack(executable: Path, source: str, fails: bool, provokes: str | None, stem: str) -> None:
    """Saves what packed.py needs to run the test on another machine."""
    folders = (Path(f"{stem}.{number}") for number in itertools.count(1))
    folder = next(folder for folder in folders if not folder.exists())
    folder.mkdir(parents=True)
    shutil.copy(executable, folder)
    test = {
        "fails": fails,
        "provokes": provokes or ("faults" if fails else None),
        "alone": "cudaMemGetInfo" in Path(source).read_text(errors="replace"),
        "checks": check_lines(source),
        "environment": {k: v for k, v in os.environ.items() if k.startswith(("CUF_", "OMP_"))},
    }
    (folder / "test.json").write_text(json.dumps(test, indent=1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compiler", required=True)
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--ptxas")
    parser.add_argument("--flags", default="", help="for the compiler, before the test's own")
    parser.add_argument("--gpu", action="store_true")
    parser.add_argument("--pack", help="save the test below this folder, and do not run it")
    parser.add_argument("--test", help="the test's own file, which names it in the pack")
    parser.add_argument("--fails", action="store_true", help="expect a nonzero status")
    parser.add_argument("--gpu-only", action="store_true", help="on the CPU, expect a stop")
    parser.add_argument("--provokes", choices=["errors", "faults"], help="for compute-sanitizer")
    parser.add_argument("source")
    parser.add_argument("extras", nargs=argparse.REMAINDER)
    options = parser.parse_args()

    shutil.rmtree(options.folder, ignore_errors=True)
    options.folder.mkdir(parents=True)
    executable = options.folder / "program"
    command = [options.compiler, *options.flags.split()]
    command += [*compile_arguments(options.source, options.extras), "-o", executable]
    if subprocess.run(command, cwd=options.folder, timeout=TIMEOUT_SECONDS).returncode != 0:
        sys.exit("the program did not compile")
    if options.pack:
        name = Path(options.test).resolve().relative_to(Path(__file__).resolve().parents[1])
        pack(executable, options.source, options.fails, options.provokes, f"{options.pack}/{name}")
        return
    if options.ptxas:
        assemble_ptx(options.ptxas, executable)
    if options.gpu_only:
        run_and_check(executable, options.source, "cpu", fails=True, prefix="CPU")
    else:
        run_and_check(executable, options.source, "cpu", options.fails)
    if options.gpu:
        run_and_check(executable, options.source, "gpu", options.fails)


if __name__ == "__main__":
    main()
