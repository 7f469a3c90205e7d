#include "rt/cuda/jit/messages.h"

#include "rt/include/cufjit_specialize.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>

static bool transfer(int socket, void *bytes, size_t size, bool sends) {
    for (char *at = bytes; size;) {
        ssize_t count = sends ? send(socket, at, size, MSG_NOSIGNAL) : recv(socket, at, size, 0);
        if (count < 0 && errno == EINTR)
            continue;
        if (count <= 0)
            return false;
        at += count;
        size -= count;
    }
    return true;
}

bool cufrt_send_message(int socket, Message message) {
    message.heading.version = CUFJIT_SPECIALIZE_VERSION;
    bool is_sent = transfer(socket, &message.heading, sizeof message.heading, true);
    for (struct Part *part = message.parts; is_sent && part < message.parts + MOST_PARTS; part++)
        is_sent = transfer(socket, &part->size, sizeof part->size, true) &&
                  transfer(socket, part->bytes, part->size, true);
    return is_sent;
}

bool cufrt_receive_message(int socket, Message *message) {
    *message = (Message){0};
    bool is_whole = transfer(socket, &message->heading, sizeof message->heading, false) &&
                    message->heading.version == CUFJIT_SPECIALIZE_VERSION;
    for (struct Part *part = message->parts; is_whole && part < message->parts + MOST_PARTS; part++)
        is_whole = transfer(socket, &part->size, sizeof part->size, false) &&
                   part->size <= INT32_MAX && (part->bytes = calloc(part->size + 1, 1)) &&
                   transfer(socket, part->bytes, part->size, false);
    return is_whole;
}

void cufrt_free_message(Message *message) {
    for (int i = 0; i < MOST_PARTS; i++)
        free(message->parts[i].bytes);
}
