// Large copies between pageable and device memory, shared among several threads.
#pragma once

#include "rt/cuda/driver.h"

// The device's context is current. Returns false if the copy is better left to the driver.
// Otherwise it has followed the stream's earlier work, and is done or has failed.
bool cufrt_stage_copy(int device, const Box *box, Stream stream, Status *status);

bool cufrt_shares_page_tables(int device); // with the host, so that it reads pageable memory itself

void cufrt_forget_staging(int device); // after a reset
