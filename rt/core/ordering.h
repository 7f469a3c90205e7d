// Who waits for an assignment to device data. To the program an assignment is complete when its
// statement ends, and so is its stream's earlier work. The host waits there only if something that
// the runtime does not see could tell the difference. Otherwise the assignment is left unfinished,
// and whatever the runtime does see is ordered after it.
#pragma once

#include "rt/core/backend.h"

// ---- Around an assignment's work, all of which goes in one stream of the current device ----

// The device is ready. Each call is paired with an end, whatever fails between them.
void cufrt_begin_assignment(Stream stream);

// Says that the work reads or writes there. A launch does this for its kernel's parameters.
extern _Thread_local bool cufrt_is_assigning;
void cufrt_note_operand(const void *address);

// Waits if it must, and returns the first failure. `is_opaque` is for a kernel that may print, or
// reach memory by a pointer that is not among its parameters.
Status cufrt_end_assignment(Status status, bool is_opaque);

// Before a wait for the whole device that only keeps freed memory from being used too soon. If all
// the unfinished work is in the default stream, and the host cannot see it, that work counts as an
// assignment, and this returns true. Otherwise the caller must wait.
bool cufrt_defer_device_wait(void);

// ---- What must follow one ----

// Comes before any work is put in a stream of a GPU, and makes that stream follow. The host waits
// only if this is another device or another host thread than the assignment's.
Status cufrt_follow_assignments(int device, Stream stream);
Status cufrt_follow_with_event(int device, Stream stream); // which holds up nothing in the stream

// The host waits. It is for work in streams that the runtime does not know, such as a library's.
Status cufrt_finish_assignments(void);
Status cufrt_finish_assignments_beyond(int device); // before a call that waits for that device

// The host has waited for a stream of the current device, or with NULL for all of them.
void cufrt_note_wait(const Stream *stream);

void cufrt_forget_ordered_stream(Stream stream); // before it is destroyed
void cufrt_forget_ordering(int device);          // before a reset

// ---- What the runtime does not see. Each of these holds for the rest of the run ----

// The host can see what the device's work does: there is pinned or managed data, or device output.
// An assignment then waits if other work has come before it.
void cufrt_note_host_observer(CufMemory memory);

// Other code may use device memory in any stream, thread or process. Every assignment then waits.
void cufrt_note_foreign_user(void);
bool cufrt_has_foreign_user(void); // or a second thread

bool cufrt_has_observers(void); // either of those, or a second thread
