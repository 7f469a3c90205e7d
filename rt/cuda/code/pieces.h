// A piece is device code that becomes one module on one device: a variant of a kernel, cut from its
// image's PTX; a part of the image's machine code; or all of a PTX text.
//
// Callers hold one lock between them.
#pragma once

#include "rt/cuda/code/constants.h"
#include "rt/cuda/code/jobs.h"
#include "rt/cuda/code/ptx_index.h"
#include "rt/launch/linking.h"

typedef struct Piece {
    Job job; // cuts out `entry` and compiles it. Until that is done, the rest is the job's
    struct Piece *next;
    int device;
    const Linked *linked;
    int image_count; // of `linked`: 1 unless the code calls other images

    // At most one of these is set.
    const char *entry;
    const CufMachineCode *code;
    const char *specialized; // stands for the first image's PTX until the piece is loaded

    int registers; // a limit on those of `entry`, or 0

    DriverLibrary library; // what the job made of one text
    struct Cubin {
        void *bytes; // what was made of several
        size_t size;
    } cubin;

    bool is_expected; // it was queued before it was needed
    bool is_refused;  // machine code that the driver did not take
    bool polls;       // its entry may wait for the host; known once it is loaded
    DriverModule module;
    ConstantCopies constants;
    char *texts[]; // what the driver is given of each image, until the piece is loaded
} Piece;

// NULL if there is no memory.
Piece *cufrt_new_piece(int device, const Linked *linked, int image_count);

// NULL if the image has no PTX, or if there is no memory. It is the image's `state`.
const PtxIndex *cufrt_index_of(CufImage *image);

// Whether a piece can have that entry of the first image.
bool cufrt_can_cut(const Linked *linked, int image_count, const char *entry);

size_t cufrt_piece_length(const Piece *piece); // of its entry's PTX

// Whether the module of a piece with an entry would have a copy of the variable.
bool cufrt_piece_reads(const Piece *piece, const CufVariable *variable);

// The option that makes the driver keep what the text has for debuggers; 0 if it has nothing.
unsigned cufrt_debug_option(const char *text);

// Sets `module`. Any job is done, the device's context is current, and capture is relaxed.
Status cufrt_load_piece(Piece *piece);

bool cufrt_find_global_in(const Piece *piece, const char *name, DriverAddress *address,
                          size_t *size);

// No job is running. A module is left to its context if that is about to go.
void cufrt_free_piece(Piece *piece, bool is_context_going);
