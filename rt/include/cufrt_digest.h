// 128-bit FNV-1a, by which the compiler and the runtime name what is in the cache on disk.
#pragma once

#include <stddef.h>

typedef unsigned __int128 Digest;

static inline Digest cufrt_empty_digest(void) {
    return (Digest)0x6c62272e07bb0142U << 64U | 0x62b821756295c58dU;
}

static inline Digest cufrt_digest(Digest digest, const void *bytes, size_t size) {
    const Digest prime = (Digest)1 << 88U | 0x13bU;
    for (size_t i = 0; i < size; i++)
        digest = (digest ^ ((const unsigned char *)bytes)[i]) * prime;
    return digest;
}
