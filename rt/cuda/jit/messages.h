// What passes over the socket between a program and its compiler process. A message is a Heading
// and then some parts, each of which is its size and its bytes.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum MessageKind {
    MESSAGE_SPECIALIZE, // the settings, bitcode, entry and values; the answer has the PTX
    // PTX, for the driver to compile into its cache, with `number` as an option. The answer has one
    // empty part, and its `number` is the nanoseconds that the driver then takes to load that text.
    MESSAGE_ASSEMBLE,
    MESSAGE_SUCCESS,
    MESSAGE_FAILURE, // its one part is the cause
} MessageKind;

enum { MOST_PARTS = 4 };

typedef struct Message {
    struct Heading {
        int32_t version, kind;
        int64_t number;
    } heading;
    struct Part {
        void *bytes; // if received, a NUL follows them
        size_t size;
    } parts[MOST_PARTS];
} Message;

bool cufrt_send_message(int socket, Message message); // it fills in the version

// False at the end, or for a message of another version. The caller frees it even then.
bool cufrt_receive_message(int socket, Message *message);
void cufrt_free_message(Message *message);
