// The GPU backend's operations on memory and settings.
#pragma once

#include "rt/core/backend_parts.h"

extern const MemoryOperations cufrt_cuda_memory;
extern const SettingOperations cufrt_cuda_settings;
