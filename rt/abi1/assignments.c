// The assignments of objects with runtime ABI 1. Such an object does not say whether it shares
// memory with code that the runtime cannot see, so from its first assignment on they all wait.
#include "rt/core/ordering.h"

// NOLINTBEGIN(misc-use-internal-linkage): only old objects declare them
void cuf_copy_(const CufDescriptor *target, int32_t target_memory, const CufDescriptor *source,
               int32_t source_memory, const char *site) {
    cufrt_note_foreign_user();
    cuf_assign_section_(target, target_memory, source, source_memory, site);
}

void cuf_assign_(CufDescriptor *variable, int32_t memory, int32_t home, const CufDescriptor *source,
                 int32_t source_memory, const int64_t *lower, int32_t shrinks, const char *site) {
    cufrt_note_foreign_user();
    cuf_assign_allocatable_(variable, memory, home, source, source_memory, lower, shrinks, site);
}
// NOLINTEND(misc-use-internal-linkage)
