#!/usr/bin/env python3
"""Prints rt/modules/libraries/curand_jumps.inc, the polynomials for curand_device's skips.

If a linear generator's step T has the characteristic polynomial P, then T**n = (x**n mod P)(T).
See Haramoto et al., "Efficient jump ahead for F2-linear random number generators", 2008.
"""

WORD = 0xFFFFFFFF
XORWOW_BITS = 160
XORWOW_JUMPS = 67 + 64
MRG_JUMPS = 127 + 64
# Each modulus, and the weights of the last three terms in the next one, oldest first.
MRG_PARTS = [(4294967087, [-810728, 1403580, 0]), (4294944443, [-1370589, 0, 527612])]


def xorwow_low_bits(count: int) -> list[int]:
    v = [1, 0, 0, 0, 0]
    bits = []
    for _ in range(count):
        t = v[0] ^ v[0] >> 2
        v = [*v[1:], (v[4] ^ v[4] << 4 ^ t ^ t << 1) & WORD]
        bits.append(v[4] & 1)
    return bits


def minimal_polynomial(bits: list[int]) -> int:
    """Berlekamp-Massey over GF(2). Bit k of the result is the coefficient of x**k."""
    current, earlier, length, gap, recent = 1, 1, 0, 1, 0
    for index, bit in enumerate(bits):
        recent = recent << 1 | bit
        if (current & recent).bit_count() % 2:
            corrected = current ^ earlier << gap
            if 2 * length <= index:
                earlier, length, gap = current, index + 1 - length, 0
            current = corrected
        gap += 1
    return int(f"{current:0{length + 1}b}"[::-1], 2)


def xorwow_jumps() -> list[list[int]]:
    modulus = minimal_polynomial(xorwow_low_bits(2 * XORWOW_BITS))
    assert modulus.bit_length() == XORWOW_BITS + 1
    power, rows = 2, []
    for _ in range(XORWOW_JUMPS):
        rows.append([centred(power >> 32 * word & WORD, WORD + 1) for word in range(5)])
        power = int("0".join(f"{power:b}"), 2)
        while power.bit_length() > XORWOW_BITS:
            power ^= modulus << power.bit_length() - modulus.bit_length()
    return rows


def mrg_jumps(modulus: int, weights: list[int]) -> list[list[int]]:
    power, rows = [0, 1, 0], []
    for _ in range(MRG_JUMPS):
        rows.append([centred(term, modulus) for term in power])
        square = [
            sum(a * power[k - i] for i, a in enumerate(power) if 0 <= k - i < 3) for k in range(5)
        ]
        for k in (4, 3):
            for i, weight in enumerate(weights):
                square[k - 3 + i] += weight * square[k]
        power = [term % modulus for term in square[:3]]
    return rows


def centred(value: int, modulus: int) -> int:
    return value - modulus if 2 * value >= modulus else value


def print_table(name: str, rows: list[list[int]]) -> None:
    width = len(rows[0])
    print(f"integer, parameter :: {name}({width}, 0:{len(rows) - 1}) = reshape([ &")
    print(
        ", &\n".join("  " + ", ".join(map(str, row)) for row in rows)
        + f"], [{width}, {len(rows)}])"
    )


print("! Written by scripts/curand_jumps.py. Column k holds the polynomial for 2**k steps.")
print_table("xorwow_jumps", xorwow_jumps())
first, second = (mrg_jumps(*part) for part in MRG_PARTS)
print_table("mrg_jumps", [a + b for a, b in zip(first, second, strict=True)])
