// What tuning may cost the program: a small share of the time since its first launch. The costs are
// events, loads, and launches of a schedule that proves slower. Callers hold one lock between them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

int64_t cufrt_tuning_age(void); // nanoseconds since the first call

bool cufrt_can_afford(int64_t nanoseconds);
void cufrt_charge(int64_t nanoseconds); // or gives back, if negative
