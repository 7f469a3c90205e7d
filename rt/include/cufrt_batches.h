// What generated code knows of batches. It is part of the ABI of cufrt_abi.h.
#pragma once

// Between these a thread reaches the device only through the runtime, waits for nothing by other
// means, and does little work of its own. So the runtime may hold its launches back until the end.
// They nest, and an end with no beginning does nothing. `site` is as in cufrt_abi.h.
void cuf_begin_batch_(void);
void cuf_end_batch_(const char *site);
