"""Holds status.def against the error codes of driver_types.h. Usage: error_codes.py HEADER TABLE"""

import re
import sys
from pathlib import Path

NEWEST_FOLLOWED = 13000
UNCORRECTABLE_MEMORY = "cudaErrorECCUncorrectable"  # the header does not say, but it lasts too

header, table = (Path(name) for name in sys.argv[1:])
version = re.search(r"define CUDA_VERSION (\d+)", header.with_name("cuda.h").read_text())
assert version
rows = re.findall(r'^STATUS\(\w+, \d+, (\w+), "(\w+)"', table.read_text(), re.MULTILINE)
is_sticky = {name: sticky == "true" for sticky, name in rows}
codes = re.findall(r"/\*\*((?:(?!\*/).)*)\*/\s*(cudaError\w+)\s*=", header.read_text(), re.DOTALL)
assert len(codes) > len(rows) // 2
for comment, name in codes:
    ends_process = "terminated and relaunched" in " ".join(comment.replace("*", " ").split())
    if name not in is_sticky:
        assert int(version[1]) > NEWEST_FOLLOWED, f"{name} is missing"
    elif name != UNCORRECTABLE_MEMORY and int(version[1]) == NEWEST_FOLLOWED:
        assert is_sticky[name] == ends_process, f"{name} has the wrong stickiness"
