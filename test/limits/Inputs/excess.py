"""Writes NAME.CUF in the current folder for each way to go past, or near to, a limit."""

from collections.abc import Callable
from pathlib import Path


def lines(line: Callable[[int], str], count: int) -> str:
    return "".join(line(i) + "\n" for i in range(1, count + 1))


def kernel(data: str, body: str) -> str:
    heading = "attributes(global) subroutine k(a, n)\nreal a(*)\ninteger, value :: n"
    return f"module m\n{data}\ncontains\n{heading}\n{body}\nend subroutine\nend module\n"


def doubling_macros(first: str, count: int) -> str:
    return f"#define A0 {first}\n" + lines(lambda i: f"#define A{i} A{i - 1} A{i - 1}", count)


def doubling_types(first: str, count: int) -> str:
    pairs = lines(lambda i: f"type t{i}\ntype(t{i - 1}) a, b\nend type", count)
    return f"type t0\n{first}\nend type\n{pairs}"


def doubling_calls(count: int) -> str:
    def body(i: int) -> str:
        return f"call s{i + 1}(a)\n" * 2 if i < count else "a(1) = sqrt(a(1))\n"

    return lines(lambda i: f"attributes(device) subroutine s{i}(a)\nreal a(*)\n{body(i)}end", count)


SOURCES = {
    "brackets": kernel("", "a(1) = " + "(" * 257 + "n" + ")" * 257),
    "most_brackets": kernel("", "a(1) = " + "(" * 256 + "n" + ")" * 256),
    "terms": kernel("", "a(1) = n" + " + n" * 4096),
    "most_terms": kernel("", "a(1) = 1" + " + 1" * 4000),
    "prefixes": kernel("", "if (" + ".not." * 100000 + "n > 0) return"),
    "constructs": kernel("", "block\n" * 255 + "end block\n" * 255),
    "most_constructs": kernel("", "block\n" * 254 + "a(1) = 254\n" + "end block\n" * 254),
    "definitions": lines(lambda i: f"integer, parameter :: p{i} = p{i + 1}" + "+1" * 999, 20)
    + "end",
    "include": "include 'include.CUF'\n" * 2,
    "included_text": "#ifndef A\n#define A\n"
    + '#include "included_text.CUF"\n' * 400
    + "#endif\n!"
    + "-" * 100000,
    "line_expansion": doubling_macros("x", 40) + "A40\n",
    "file_expansion": doubling_macros("x" * 5000, 7) + "A7\n" * 60,
    "macro_calls": "#define F(x) x\ni = " + "F(" * 201 + "1" + ")" * 201,
    "condition": "#if " + "(" * 300 + "1" + ")" * 300 + "\n#endif\n",
    "elements": kernel("real, parameter :: p(1048577) = 1", "a(1) = p(n)"),
    "trips": kernel("integer, parameter :: p(*) = [(i, i = 1, 65537)]", "a(1) = p(n)"),
    "work": kernel(lines(lambda i: f"real, parameter :: p{i}(1000000) = {i}", 20), "a(1) = p20(n)"),
    "saved": kernel("", "real :: d(2000000) = 1\na(1) = d(n)"),
    "data": kernel("real, device :: d(2000000)\ndata d /2000000*1./", "a(1) = d(n)"),
    "strings": kernel("character(999999), parameter :: s(999999) = 'a'", "a(1) = ichar(s(n)(n:n))"),
    "defaults": kernel(doubling_types("real :: r(99) = 1", 18), "type(t18) x\na(1) = 1"),
    "empty_types": kernel(doubling_types("", 18), "type(t18) x, y\nx = y\na(1) = 18"),
    "parts": doubling_types("real, device, allocatable :: r(:)", 40) + "end",
    "variable": kernel("real, device :: d(2000000000, 2000000000, 9)", "a(1) = d(n, 1, 1)"),
    "static_size": kernel("integer m\nreal, device :: d(m)", "a(1) = d(n)"),
    "calls": kernel("", "call s1(a)").replace("contains\n", "contains\n" + doubling_calls(30)),
    "search": "i = index(repeat('a', 4000000), repeat('a', 2000000) // 'b')\nend\n",
}

for name, source in SOURCES.items():
    Path(f"{name}.CUF").write_text(source + "\n")
