#include "rt/launch/flights.h"

#include "rt/core/devices.h"
#include "rt/core/ordering.h"
#include "rt/launch/batches.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { MOST_FLIGHTS = 8 };

// It stands for every launch from one line into one stream.
typedef struct Flight {
    const char *kernel, *site;
    Stream stream;
    uint64_t mark; // of the last; 0 if there is none
} Flight;

typedef struct Flights {
    pthread_mutex_t lock;
    _Atomic uint64_t last_mark;
    int count;
    Flight named[MOST_FLIGHTS]; // the latest is last
    Flight others;
} Flights;

static Flights all[CUF_MAX_DEVICES] = {[0 ... CUF_MAX_DEVICES - 1].lock =
                                           PTHREAD_MUTEX_INITIALIZER};

// This handle is another stream in each thread, so only a wait for the device covers it.
#define UNKNOWN_STREAM ((Stream)LAST_BUILT_IN_STREAM)

static Flights *lock_flights(int device) {
    pthread_mutex_lock(&all[device].lock);
    return &all[device];
}

static Flight take(Flights *flights, int index) {
    Flight flight = flights->named[index];
    memmove(&flights->named[index], &flights->named[index + 1],
            (--flights->count - index) * sizeof flight);
    return flight;
}

static void add_to_others(Flights *flights, Stream stream) {
    Flight *others = &flights->others;
    others->stream = others->mark && others->stream != stream ? UNKNOWN_STREAM : stream;
    others->mark = ++flights->last_mark;
}

void cufrt_note_flight(const char *kernel, const char *site, Stream stream) {
    if (cufrt_facts.launches_wait)
        return;
    Flights *flights = lock_flights(cufrt_device());
    for (int i = flights->count - 1; i >= 0; i--) {
        const Flight *old = &flights->named[i];
        if (old->kernel == kernel && old->site == site && old->stream == stream)
            take(flights, i);
    }
    if (flights->count == MOST_FLIGHTS)
        add_to_others(flights, take(flights, 0).stream);
    flights->named[flights->count++] = (Flight){kernel, site, stream, ++flights->last_mark};
    pthread_mutex_unlock(&flights->lock);
}

void cufrt_note_other_work(void) {
    if (!cufrt_on_gpu())
        return;
    Flights *flights = lock_flights(cufrt_device());
    add_to_others(flights, UNKNOWN_STREAM);
    pthread_mutex_unlock(&flights->lock);
}

uint64_t cufrt_flight_mark(void) {
    return all[cufrt_device()].last_mark;
}

static bool has_landed(const Flight *flight, uint64_t mark, const Stream *stream) {
    return flight->mark <= mark &&
           (!stream || (flight->stream == *stream && *stream != UNKNOWN_STREAM));
}

static void land(int device, uint64_t mark, const Stream *stream) {
    Flights *flights = lock_flights(device);
    for (int i = flights->count - 1; i >= 0; i--)
        if (has_landed(&flights->named[i], mark, stream))
            take(flights, i);
    if (has_landed(&flights->others, mark, stream))
        flights->others.mark = 0;
    pthread_mutex_unlock(&flights->lock);
}

Status cufrt_land_flights(uint64_t mark, const Stream *stream, Status waited) {
    if (!waited) {
        cufrt_note_wait(stream);
        cufrt_batching = (Batching){cufrt_batching.depth, .has_waited = true};
    }
    if (mark && !waited)
        land(cufrt_device(), mark, stream);
    return waited;
}

Status cufrt_await_flights(const Stream *stream) {
    uint64_t mark = cufrt_flight_mark();
    return cufrt_land_flights(mark, stream,
                              stream ? cufrt_backend->await_stream(cufrt_device(), *stream)
                                     : cufrt_backend->synchronize(cufrt_device()));
}

// One line may have launched into several streams.
static bool is_named_later(const Flights *flights, int index) {
    const Flight *flight = &flights->named[index];
    for (int i = index + 1; i < flights->count; i++)
        if (flights->named[i].kernel == flight->kernel && flights->named[i].site == flight->site)
            return true;
    return false;
}

Suspects cufrt_suspects(int device) {
    Suspects suspects = {0};
    Flights *flights = lock_flights(device);
    for (int i = flights->count - 1; i >= -1; i--) {
        const Flight *flight = i < 0 ? &flights->others : &flights->named[i];
        if (i < 0 ? !flight->mark : is_named_later(flights, i))
            continue;
        char *end = strchr(suspects.text, '\0');
        size_t room = suspects.text + sizeof suspects.text - end;
        if (i < 0)
            snprintf(end, room, suspects.count ? ", or other work" : "work on the device failed");
        else if (suspects.count)
            snprintf(end, room, ", or '%s' at %s", flight->kernel, flight->site ?: "another line");
        else
            snprintf(end, room, "kernel '%s' failed", flight->kernel);
        if (suspects.count++ == 0)
            suspects.site = flight->site;
    }
    pthread_mutex_unlock(&flights->lock);
    return suspects;
}

void cufrt_clear_flights(int device) {
    land(device, UINT64_MAX, NULL);
}

void cufrt_forget_flight_names(void) {
    for (int device = 0; device < CUF_MAX_DEVICES; device++) {
        Flights *flights = lock_flights(device);
        while (flights->count)
            add_to_others(flights, take(flights, 0).stream);
        pthread_mutex_unlock(&flights->lock);
    }
}
