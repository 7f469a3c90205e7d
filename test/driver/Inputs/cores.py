"""Plays make's job server, and counts the tools that run at once and the tokens that come back."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

COMPILER = sys.argv[1]
WORK = Path.cwd() / "work"
SOURCES = [f"s{number}.f90" for number in range(4)]
TOKENS = b"ab"

# Each run of f951 notes how many are running, and waits until $WANTED of them have started.
WRAPPER = """#!/bin/sh
case $1 in *f951) ;; *) exec "$@" ;; esac
touch running/$$
ls running | wc -l >> counts
touch started/$$
while [ "$(ls started | wc -l)" -lt "$WANTED" ]; do sleep 0.01; done
eval "$FAULT"
"$@"
status=$?
rm running/$$
exit $status
"""


def prepare() -> None:
    shutil.rmtree(WORK, ignore_errors=True)
    for folder in ("running", "started", "temporary"):
        (WORK / folder).mkdir(parents=True)
    for name in SOURCES:
        (WORK / name).write_text(f"subroutine {name[:2]}()\nend\n")
    (WORK / "wrapper").write_text(WRAPPER)
    (WORK / "wrapper").chmod(0o755)


def run(command: list[str], flags: str, wanted: int, fault: str = "") -> int:
    """Checks that `wanted` tools ran at once, and no more."""
    variables = {"MAKEFLAGS": flags, "WANTED": str(wanted), "FAULT": fault, "TMPDIR": "temporary"}
    done = subprocess.run(
        ["sh", "-c", 'export compiler=$$; exec "$@"', "sh", *command],
        cwd=WORK,
        env=os.environ | variables,
        close_fds=False,
        timeout=60,
        check=False,
    )
    assert max(map(int, (WORK / "counts").read_text().split())) == wanted, (command, flags)
    assert not list((WORK / "temporary").iterdir())
    return done.returncode


def compiler(*flags: str) -> list[str]:
    prepare()
    return [COMPILER, "--host=-wrapper", "--host=./wrapper", "-c", *flags, *SOURCES]


@contextmanager
def server(is_named: bool, tokens: bytes) -> Iterator[str]:
    if is_named:
        os.mkfifo("tokens")
        reader = writer = os.open("tokens", os.O_RDWR)
        name = f"fifo:{Path('tokens').resolve()}"
    else:
        reader, writer = os.pipe()
        os.set_inheritable(reader, True)
        os.set_inheritable(writer, True)
        name = f"{reader},{writer}"
    os.write(writer, tokens)
    yield f"k -j8 --jobserver-auth={name} -- NAME=-j1"
    assert os.get_blocking(reader)
    os.write(writer, b"~")
    assert sorted(os.read(reader, 100)) == sorted(tokens + b"~")
    Path("tokens").unlink(missing_ok=True)


for named in (False, True):
    with server(named, TOKENS) as makeflags:
        assert run(compiler("--jobs=8"), makeflags, 3) == 0
    with server(named, b"") as makeflags:
        assert run(compiler("--jobs=8"), makeflags, 1) == 0
    with server(named, TOKENS) as makeflags:
        assert run(compiler("--jobs=8"), makeflags, 3, "rm running/$$; exit 1") == 1
    with server(named, TOKENS) as makeflags:
        stop = "kill -TERM $compiler; exec sleep 600"
        assert run(compiler("--jobs=8"), makeflags, 3, stop) == -signal.SIGTERM
        assert not list(WORK.glob("*.o"))
        assert not any(Path("/proc", tool.name).exists() for tool in (WORK / "started").iterdir())

# A thread's token: gfortran runs beside the device code.
with server(False, TOKENS) as makeflags:
    words = [*compiler("--jobs=8")[: -len(SOURCES)], "../grid.cuf"]
    assert run(words, makeflags, 1, "kill -TERM $compiler; exec sleep 600") == -signal.SIGTERM

with server(False, TOKENS) as makeflags:
    assert run(compiler("--jobs=2"), makeflags, 2) == 0
assert run(compiler("--jobs=4"), "-j4 --jobserver-auth=77,78", 4) == 0
assert run(compiler(), "-j1", 1) == 0
assert run(["taskset", "-c", str(min(os.sched_getaffinity(0))), *compiler()], "", 1) == 0

# make itself, which complains if a token is missing.
recipe = " ".join(compiler("--jobs=8"))
(WORK / "Makefile").write_text(f"all:\n\t+@{recipe}\n")
assert run(["sh", "-c", "make -s -j3 2> complaints"], "", 3) == 0
assert not (WORK / "complaints").read_text()
