"""Builds and runs a program whose every file and folder has an odd name: odd_paths.py COMPILER."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

# The first would be an option, and a shell would run the second's commands.
NAMES = ["-run 12:30 it's \"\\ é#", " $(touch ran)`touch ran`,=\n\\"]


def build_and_run(compiler: str, name: str) -> None:
    sources, includes, modules, temporary = (name + role for role in "SIJT")
    for folder in sources, includes, modules, temporary:
        Path(folder).mkdir()
    kernel = shutil.copy("kernel.CUF", f"./{sources}/{name}.CUF")
    main = shutil.copy("main.cuf", f"./{name}.cuf")
    shutil.copy("store.txt", f"{includes}/store.h")

    def run(*words: str) -> str:
        environment = {**os.environ, "TMPDIR": temporary, "CUF_DEVICE": "cpu"}
        result = subprocess.run(
            words, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False
        )
        return result.stdout.decode()

    flags = [compiler, "-I" + includes, "-J" + modules, "-g", "-Mbounds"]
    print(run(*flags, "-E", kernel, "-o", "expanded.cuf"), end="")
    print(run(*flags, "-Wall", "-gpu=cc90,lineinfo", "expanded.cuf", main, "-o", name), end="")
    print(run("./" + name), run("./" + name, "fault"), sep="", end="")
    print(run(*flags, "-MM", "-MT", "all", kernel), end="")
    print("left behind:", list(Path(temporary).iterdir()), Path("ran").exists())


if __name__ == "__main__":
    for odd in NAMES:
        build_and_run(sys.argv[1], odd)
