// What is known of all the registered images together.
#pragma once

#include "rt/core/backend.h"

#include <stdatomic.h>

// For an image with kernels. The last is followed by the first; NULL if it is not registered.
CufImage *cufrt_next_image_with_kernels(const CufImage *image);

bool cufrt_program_reads_last_error(void);
void cufrt_note_unknown_kernels(void); // such as nvcc's
bool cufrt_program_polls(void);        // one of its kernels may wait for a flag in memory

// Of the static shared variables of all images, as the CPU target lays them out.
int64_t cufrt_static_shared_bytes(void);
void cufrt_make_room_for_shared(int64_t bytes); // for an image that is not registered

// Gives memory on the current device to the constant data of every image. A kernel can call into
// another image, so its own is not enough.
Status cufrt_prepare_constants(void);
void cufrt_reset_images(int device); // after a reset

extern atomic_bool cufrt_any_constant_is_exposed; // see cuf_expose_constant

// Makes every kernel that reads the constant variable ready on the current device.
Status cufrt_load_readers(const CufVariable *variable);

// The same for every kernel that is likely to run. One that fails is left for a launch to report.
void cufrt_load_all_images(void);

CufKernel *cufrt_kernel_of(CufLauncher *launcher);  // NULL if there is none
CufKernel *cufrt_external_kernel(const char *name); // likewise, of one outside any module

// A kernel's limits on the current device.
int32_t cufrt_most_threads(const CufKernel *kernel);
int32_t cufrt_most_dynamic_shared(const CufKernel *kernel);
