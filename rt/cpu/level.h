#pragma once

// Sets cuf_cpu_level.
void cufrt_choose_cpu_level(void);
