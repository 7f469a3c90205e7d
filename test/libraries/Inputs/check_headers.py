"""Writes C that compiles only if a table agrees with NVIDIA's header.

usage: check_headers.py CLAIMS_FOLDER CUDA_INCLUDE OUTPUT_FOLDER
"""

import re
import subprocess
import sys
from pathlib import Path

PRELUDE = """
#include <stddef.h>
#include <stdint.h>
typedef struct CUstream_st *Stream;
#define VALUE(type) (*(__typeof__(type) *)0)
/* How the ABI passes it. NVIDIA's complex numbers are structs, and go where C's do. */
#define CLASS(type) (__builtin_classify_type(VALUE(type)) == 9 ? 12 : \\
                     __builtin_classify_type(VALUE(type)))
#define ALIKE(a, b) (sizeof(a) == sizeof(b) && CLASS(a) == CLASS(b))
#define TARGET(type) __typeof__(*VALUE(type))
"""


def split_parameter(text: str) -> tuple[str, str]:
    """Its type and its name, which is empty if it has none."""
    pointers = "*" * text.count("[")
    match = re.fullmatch(r"(.*[ *])(\w+)", re.sub(r"\[.*", "", text).strip())
    if not match or match[1].strip() == "const":
        return text.strip(), ""
    return match[1].strip() + pointers, match[2].lower()


def compare_types(ours: str, theirs: str, what: str) -> list[str]:
    if ours == "void" or theirs == "void":
        return [f'_Static_assert({int(ours == theirs)}, "{what}");']
    if not re.match(r"(void|char|u?int\d+_t|size_t|float|double|Stream)\b", ours):
        ours = theirs if "*" not in ours else "void *"  # a struct of the same name
    lines = [f'_Static_assert(ALIKE({ours}, {theirs}), "{what}");']
    if ours.endswith("*") and ours != "void *" and not re.fullmatch(r"(const )?void \*", theirs):
        # Halves are structs in the header, and integers in the table.
        test = "sizeof(TARGET({})) == sizeof(TARGET({}))"
        if not ours.startswith("uint16_t"):
            test = "ALIKE(TARGET({}), TARGET({}))"
        lines.append(f'_Static_assert({test.format(ours, theirs)}, "{what} points elsewhere");')
    return lines


def check_routine(fields: list[str], prototypes: dict[str, tuple[str, str]]) -> list[str]:
    name, result, *arguments = fields
    if name not in prototypes:
        return [f"#error {name} is not in the header"]
    their_result, listed = prototypes[name]
    theirs = [
        split_parameter(each) for each in listed.split(",") if each.strip() not in ("", "void")
    ]
    ours = [split_parameter(each) for each in arguments]
    if len(ours) != len(theirs):
        return [f"#error {name} has {len(theirs)} arguments, not {len(ours)}"]
    lines = compare_types(result, their_result, f"the result of {name}")
    their_names = [each for _, each in theirs]
    for place, ((our_type, our_name), (their_type, _)) in enumerate(zip(ours, theirs, strict=True)):
        lines += compare_types(our_type, their_type, f"{our_name} of {name}")
        if our_name in their_names and their_names.index(our_name) != place:
            lines.append(f"#error {our_name} of {name} is in the wrong place")
    return lines


def read_prototypes(includes: str, folder: str) -> dict[str, tuple[str, str]]:
    command = ["cc", "-E", "-P", "-w", "-I", folder, "-"]
    text = subprocess.run(command, input=includes, text=True, stdout=subprocess.PIPE, check=True)
    plain = re.sub(r"__attribute__\s*\(\((?:[^()]|\([^()]*\))*\)\)", " ", text.stdout)
    plain = re.sub(r'\b(extern|static|inline)\b|"C"', " ", " ".join(plain.split()))
    found = re.findall(r"(?<=[;{}])\s*([\w ]+?[ *]+)(\w+) ?\(([^()]*)\) *(?=[;{])", plain)
    declared = [each for each in found if each[0].split()[:1] not in (["return"], ["else"])]
    return {name: (result.strip(), listed) for result, name, listed in declared}


def main() -> None:
    claims_folder, include_folder, output_folder = sys.argv[1:]
    for path in sorted(Path(claims_folder).glob("*.claims")):
        claims = [line.split(";") for line in path.read_text().splitlines()]
        headers = [fields[1] for fields in claims if fields[0] == "header"]
        if not all((Path(include_folder) / header).exists() for header in headers):
            print(f"{path.stem}: its header is not installed")
            continue
        includes = "".join(f"#include <{header}>\n" for header in headers)
        prototypes = read_prototypes(includes, include_folder)
        lines = [includes, PRELUDE]
        for kind, *fields in claims:
            if kind == "routine":
                lines += check_routine(fields, prototypes)
            elif kind == "constant":
                lines.append(f'_Static_assert((int){fields[0]} == {fields[1]}, "{fields[0]}");')
        (Path(output_folder) / f"{path.stem}.c").write_text("\n".join(lines) + "\n")
        print(f"{path.stem}: {len(claims) - len(headers)} rows and constants")


if __name__ == "__main__":
    main()
