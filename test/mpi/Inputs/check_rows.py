"""Holds the rows of routines.def against mpi.h. Usage: check_rows.py PREPROCESSED_ROWS_H

A Fortran routine has the arguments of the C one, then the error code, then the strings' lengths.
"""

import re
import sys
from pathlib import Path

text = Path(sys.argv[1]).read_text()
declared = {
    name.lower(): [" ".join(each.split()) for each in parameters.split(",")]
    for name, parameters in re.findall(r"\bint\s+(MPIX?_\w+)\s*\(([^()]*)\)", text)
}
most_arguments = int(re.findall(r"MPI_ARGUMENTS = (\d+)", text)[0])

# What the parameter at each field's position must look like.
FIELDS = {
    "comm": "MPI_Comm ",
    "request": "MPI_Request |MPI_File ",
    "rank": r"int (root|dest|source)$",
    "displacements": r"displs\[",
    "at": r"void ?\*",
}


def check(name: str, row: str, parameters: list[str]) -> None:
    def require(position: str, pattern: str) -> None:
        index = sum(map(int, position.split("+"))) - 1
        assert index < 0 or re.search(pattern, parameters[index]), (name, position, pattern)

    lengths = sum("char" in each for each in parameters)
    assert len(parameters) + 1 + lengths <= most_arguments, (name, "has too many arguments")
    for field, position in re.findall(r"\.(\w+) = ([\d +]+)", row):
        if field in FIELDS:
            require(position, FIELDS[field])
    buffers = re.findall(r"\{([\d +]+), (\w+), ([\d +]+), ([\d +]+)", row)
    for at, is_written, count, datatype in buffers:
        require(at, r"^void ?\*" if is_written in ("1", "true") else r"void ?\*")
        require(count, "count|size")
        require(datatype, "MPI_Datatype ")
    data = [each for each in parameters if re.search(r"void ?\*", each)]
    assert "ENDS" in row or len(data) == len(buffers) + row.count(".at ="), (name, "buffers")


rows = [
    each for each in re.findall(r"\bROW (\w+) (.*?)END_ROW", text, re.DOTALL) if each[0] in declared
]
for name, row in rows:
    check(name, row, declared[name])
print(len(rows), "routines agree")
