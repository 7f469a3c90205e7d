"""Checks and damages a cache of specialised kernels: jit_cache.py FOLDER ACTION [PROGRAM]."""

import os
import subprocess
import sys
from pathlib import Path

folder, action = Path(sys.argv[1]), sys.argv[2]
files = sorted(folder.iterdir())
assert len(files) == 4, files

if action == "assemble":
    for file in files:
        ptx = file.read_text().split("\n", 1)[1]
        assert ptx.count(".entry") == 1
        Path("one.ptx").write_text(ptx)
        subprocess.run(["ptxas", "-arch=sm_90", "-O0", "one.ptx", "-o", "one.cubin"], check=True)
        print(ptx)
elif action in ("spoil", "outdate"):
    whole = [file.read_bytes() for file in files]
    spoilt = [b"", whole[1][:-20], whole[2].replace(b"ret;", b"brk;"), whole[0]]
    if action == "outdate":
        newer, older = whole[0].replace(b"cache 2", b"cache 3"), whole[1].split(b" ", 4)[4]
        spoilt = [newer, older, whole[2][:20], whole[3] + b"more"]
    for file, contents in zip(files, spoilt, strict=True):
        file.write_bytes(contents)
else:  # processes at once, in a cache that is too small for all that they write
    for file in files:
        file.unlink()
    other = folder / "notes.txt"
    other.write_text("not the cache's")
    ranks = [
        subprocess.Popen(sys.argv[3:], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        for _ in range(4)
    ]
    for rank in ranks:
        outcomes = [line.rsplit(": ", 1)[1] for line in rank.communicate()[1].splitlines()]
        assert rank.returncode == 0 and len(outcomes) == 8, outcomes
        assert set(outcomes) <= {"compiled", "from the cache"}, outcomes
    other.unlink()
    left = list(folder.iterdir())
    assert 0 < len(left) < 4 and all(file.suffix == ".cufjit" for file in left), left
    assert sum(file.stat().st_size for file in left) <= 1024 * int(os.environ["CUF_CACHE_SIZE"])
