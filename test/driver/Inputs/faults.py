"""Makes each step of a compile fail in each way, and checks that nothing is changed or left."""

import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

COMPILER = sys.argv[1]
TOP = Path.cwd()
WORK, TEMPORARY, TOOLS, RECORD = (TOP / name for name in ("work", "temporary", "tools", "tool.pid"))
STAND_IN = Path(__file__).with_name("stand_in.sh")
INTERRUPTIONS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGPIPE]
BLOCK = "exec sleep 600 >&- 2>&-"

CUDA = ["-c", "-O0", "-MD", "-gpu=cc80,keep", "../kernel.cuf", "-o", "result"]
PLAIN = ["-c", "-MD", "../plain.f90", "-o", "result"]
LINK = ["../main.o", "-o", "result"]
STEPS = [
    ("f951", CUDA),
    ("ptxas", CUDA),
    ("objcopy", CUDA),
    ("ld", CUDA),
    ("f951", PLAIN),
    ("objcopy", PLAIN),
    ("collect2", LINK),
    ("collect2", ["-shared", *LINK]),
    ("collect2", ["--run", "../main.o"]),
]
EARLIER = dict.fromkeys(["result", "result.d", "m.mod", "kernel.ptx"], b"earlier")


def outputs() -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in WORK.iterdir()}


def compile_with(words: list[str], step: str, fault: str, size: int = -1) -> tuple[int, str]:
    def prepare() -> None:
        for number in INTERRUPTIONS:
            signal.signal(number, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if size >= 0:
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    for folder in (WORK, TEMPORARY):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
    for name, contents in EARLIER.items():
        (WORK / name).write_bytes(contents)
    RECORD.unlink(missing_ok=True)
    variables = {f"CUF_{tool.name.upper()}": str(tool) for tool in TOOLS.iterdir()}
    variables |= {"TMPDIR": str(TEMPORARY), "STEP": step, "FAULT": fault, "RECORD": str(RECORD)}
    done = subprocess.run(
        [COMPILER, "--host=-wrapper", f"--host={STAND_IN}", *words],
        cwd=WORK,
        env=os.environ | variables,
        preexec_fn=prepare,
        stderr=subprocess.PIPE,
        text=True,
        check=False,
    )
    return done.returncode, done.stderr


def expect(result: tuple[int, str], status: int, message: str = "") -> None:
    if RECORD.exists() and Path("/proc", RECORD.read_text().strip()).exists():
        os.kill(int(RECORD.read_text()), signal.SIGKILL)
        sys.exit(f"the tool was left running: {result}")
    assert result[0] == status, result
    assert message in result[1], result
    assert outputs() == EARLIER, list(outputs())
    assert not list(TEMPORARY.iterdir())


def check_steps() -> None:
    for index, (step, words) in enumerate(STEPS):
        print(step, *words, flush=True)
        number = INTERRUPTIONS[index % len(INTERRUPTIONS)]
        expect(compile_with(words, step, f"kill -{number.value} $compiler; {BLOCK}"), -number)
        # gfortran itself is killed, and leaves its own child behind.
        victim = f"$PPID; {BLOCK}" if step in ("f951", "collect2") else "$$"
        expect(compile_with(words, step, f"kill -KILL {victim}"), 1, "was ended: Killed")
        if step != "ptxas" and (step, words) != ("f951", PLAIN):
            expect(compile_with(words, step, "echo no room >&2; exit 1"), 1, "no room")


def check_own_faults() -> None:
    crash = "internal compiler error: it crashed while compiling '../kernel.cuf'"
    expect(compile_with(CUDA, "ld", f"kill -ILL $compiler; {BLOCK}"), -signal.SIGILL, crash)

    # The module and the rule fit, and the object does not.
    too_large = "prlimit --pid $compiler --fsize=2000"
    expect(compile_with(CUDA[:3] + CUDA[4:], "ld", too_large), 1, "'result': File too large")
    expect(compile_with(LINK, "collect2", too_large), 1, "'result': File too large")
    expect(compile_with(["--emit-ptx", *CUDA[4:]], "", "", size=100), 1, "File too large")
    expect(compile_with(LINK, "", "", size=0), 1, "File size limit exceeded")
    expect(compile_with(LINK, "collect2", "exit 1"), 1, "left no message")

    if b"__asan_init" not in Path(COMPILER).read_bytes():  # whose allocator never fails
        exhaust = 'truncate -s 200M "$5"; prlimit --pid $compiler --data=1000000'
        message = "error: out of memory while compiling '../kernel.cuf'"
        expect(compile_with(CUDA, "ptxas", exhaust), 1, message)

    # Nothing can be tidied after SIGKILL, but no output has been touched.
    for words in (PLAIN, CUDA):
        assert compile_with(words, "objcopy", "kill -KILL $compiler")[0] == -signal.SIGKILL
        assert outputs().items() >= EARLIER.items()


TOOLS.mkdir()
for tool_name in ("objcopy", "ld", "ptxas"):
    (TOOLS / tool_name).symlink_to(STAND_IN)
check_steps()
check_own_faults()
