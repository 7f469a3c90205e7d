// The CPU backend's operations on memory and settings.
#pragma once

#include "rt/core/backend_parts.h"

extern const MemoryOperations cufrt_cpu_memory;
extern const SettingOperations cufrt_cpu_settings;

void cufrt_reset_settings(int device);
