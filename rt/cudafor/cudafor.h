// The C side of rt/modules/cudafor/cuf_*.cuf, which says what each routine does. A name that ends
// in an underscore has gfortran's conventions; c_devptr, c_ptr and cudaEvent are each one pointer.
#pragma once

#include "rt/core/backend_parts.h"

// A `type(*), dimension(..)` dummy. It is NULL when absent.
typedef const CufDescriptor *Any;

// cudaExtent and cudaPos. `x` is in bytes.
typedef struct Triple {
    int64_t x, y, z;
} Triple;

// cudaPitchedPtr
typedef struct PitchedPointer {
    void *address;
    int64_t pitch, width, rows;
} PitchedPointer;

// cudaMemcpy3DParms
typedef struct Copy3D {
    struct {
        void *array;
        Triple position;
        PitchedPointer pointer;
    } source, target;
    Triple extent;
    int32_t direction;
} Copy3D;

// cudaPointerAttributes
typedef struct PointerAttributes {
    int32_t type, device;
    void *device_address, *host_address;
} PointerAttributes;

// An absent stream is this thread's default.
Stream cufrt_stream_argument(Any stream);

int32_t cuf_get_last_error(void);
int32_t cuf_peek_at_last_error(void);
void cuf_get_error_string_(char *result, size_t length, int32_t code);
void cuf_get_error_name_(char *result, size_t length, int32_t code);

int32_t cuf_get_device_count(int32_t *count);
int32_t cuf_get_device(int32_t *device);
int32_t cuf_set_device(int32_t device);
int32_t cuf_get_device_flags(int32_t *flags);
int32_t cuf_set_device_flags(int32_t flags);
int32_t cuf_device_synchronize(void);
int32_t cuf_thread_synchronize(void);
int32_t cuf_device_reset(void);
int32_t cuf_thread_exit(void);
int32_t cuf_driver_get_version(int32_t *version);
int32_t cuf_runtime_get_version(int32_t *version);
int32_t cuf_device_can_access_peer(int32_t *can, int32_t device, int32_t peer);
int32_t cuf_device_enable_peer_access(int32_t peer, int32_t flags);
int32_t cuf_device_disable_peer_access(int32_t peer);
int32_t cuf_get_device_properties_(DeviceProperties *properties, int32_t device);

int32_t cuf_device_get_attribute(int32_t *value, int32_t attribute, int32_t device);
int32_t cuf_device_get_p2p_attribute(int32_t *value, int32_t attribute, int32_t device,
                                     int32_t peer);
int32_t cuf_device_get_limit_(size_t *value, int32_t limit);
int32_t cuf_device_set_limit_(int32_t limit, Any given);
int32_t cuf_device_get_cache_config_(unsigned *preference);
int32_t cuf_device_set_cache_config_(unsigned preference);
int32_t cuf_device_get_shared_mem_config(int32_t *bank_size);
int32_t cuf_device_set_shared_mem_config(unsigned bank_size);
int32_t cuf_profiler_start(void);
int32_t cuf_profiler_stop(void);

int32_t cuf_malloc_(void **address, Any size);
int32_t cuf_malloc_managed_(void **address, Any size, const int32_t *flags);
int32_t cuf_malloc_host_(void **address, Any size);
int32_t cuf_host_alloc_(void **address, Any size, int32_t flags);
int32_t cuf_free_device_(void *address);
int32_t cuf_free_host(void *address);
int32_t cuf_malloc_async_(void **address, Any size, Any stream);
int32_t cuf_malloc_pitch_(void **address, Any pitch, Any width, Any height);
int32_t cuf_malloc_3d_(PitchedPointer *pointer, const Triple *extent);
int32_t cuf_malloc_variable_(CufDescriptor *variable, CufDeclared declared, Any count);
int32_t cuf_malloc_async_variable_(CufDescriptor *variable, CufDeclared declared, Any count,
                                   Any stream);
int32_t cuf_malloc_managed_variable_(CufDescriptor *variable, CufDeclared declared, Any count,
                                     Any flags);
int32_t cuf_malloc_pitch_variable_(CufDescriptor *variable, CufDeclared declared, Any pitch,
                                   Any width, Any height);
int32_t cuf_free_async_(void *address, Any stream);
int32_t cuf_free_variable_(CufDescriptor *variable, CufDeclared declared);
int32_t cuf_free_async_variable_(CufDescriptor *variable, CufDeclared declared, Any stream);
int32_t cuf_mem_get_info(int64_t *free, int64_t *total);
void *cuf_devloc_(Any data);

int32_t cuf_host_register_(void *address, Any given_size, const int32_t *given_flags);
int32_t cuf_host_unregister(void *address);
int32_t cuf_host_get_device_pointer(void **device_address, void *address, int32_t flags);
int32_t cuf_host_get_flags(int32_t *flags, void *address);
int32_t cuf_pointer_get_attributes_d_(PointerAttributes *attributes, void *address);
int32_t cuf_pointer_get_attributes_h_(PointerAttributes *attributes, void *address);
int32_t cuf_pointer_get_attributes_(PointerAttributes *attributes, Any data);
int32_t cuf_mem_advise_(Any data, Any count, int32_t advice, int32_t place);
int32_t cuf_mem_advise_d_(void *address, Any size, int32_t advice, int32_t place);
int32_t cuf_mem_prefetch_(Any data, Any count, int32_t place, Any stream);
int32_t cuf_mem_prefetch_d_(void *address, Any size, int32_t place, Any stream);
int32_t cuf_stream_attach_(Any stream, Any data, Any count, const int32_t *flags);
int32_t cuf_stream_attach_d_(Any stream, void *address, Any size, const int32_t *flags);

int32_t cuf_stream_create(Stream *stream);
int32_t cuf_stream_create_with_flags(Stream *stream, int32_t flags);
int32_t cuf_stream_create_with_priority(Stream *stream, int32_t flags, int32_t priority);
int32_t cuf_device_get_stream_priority_range(int32_t *least, int32_t *greatest);
int32_t cuf_stream_get_flags_(Any stream, unsigned *flags);
int32_t cuf_stream_get_priority_(Any stream, int32_t *priority);
int32_t cuf_stream_destroy_(Any stream);
int32_t cuf_stream_query_(Any stream);
int32_t cuf_stream_synchronize_(Any stream);
int32_t cuf_stream_wait_event_(Any stream, Event event, const int32_t *flags);
int32_t cuf_set_default_stream_(Any stream);
int32_t cuf_set_array_stream_(Any array, Any stream);
Stream cuf_get_default_stream_(void);
Stream cuf_get_array_stream_(Any array);

int32_t cuf_event_create(Event *event);
int32_t cuf_event_create_with_flags(Event *event, int32_t flags);
int32_t cuf_event_destroy(Event event);
int32_t cuf_event_record_(Event event, Any stream);
int32_t cuf_event_query(Event event);
int32_t cuf_event_synchronize(Event event);
int32_t cuf_event_elapsed_time(float *milliseconds, Event start, Event end);

int32_t cuf_stream_begin_capture_(Any stream, const int32_t *given_mode);
int32_t cuf_stream_end_capture_(Any stream, Graph *graph);
int32_t cuf_stream_is_capturing_(Any stream, unsigned *state);
int32_t cuf_thread_exchange_capture_mode(unsigned *mode);
int32_t cuf_graph_create(Graph *graph, int32_t flags);
int32_t cuf_graph_destroy(Graph graph);
int32_t cuf_graph_instantiate_(ExecutableGraph *executable, Graph graph, Any given_flags);
int32_t cuf_graph_instantiate_with_log_(ExecutableGraph *executable, Graph graph, void **node,
                                        Any log, Any log_size);
int32_t cuf_graph_exec_destroy(ExecutableGraph executable);
int32_t cuf_graph_launch_(ExecutableGraph executable, Any stream);

// The specifics for typed data, and for each pairing of c_devptr (d) and c_ptr (h).
#define EACH_COPY_SPECIFIC(X)                                                                      \
    X(_, Any) X(_dd_, void *) X(_dh_, void *) X(_hd_, void *) X(_hh_, void *)

#define DECLARE_COPIES(suffix, Side)                                                               \
    int32_t cuf_memcpy##suffix(Side target, Side source, Any count, Any direction);                \
    int32_t cuf_memcpy_async##suffix(Side target, Side source, Any count, Any direction,           \
                                     Any stream);                                                  \
    int32_t cuf_memcpy_2d##suffix(Side target, Any target_pitch, Side source, Any source_pitch,    \
                                  Any width, Any height, Any direction);                           \
    int32_t cuf_memcpy_2d_async##suffix(Side target, Any target_pitch, Side source,                \
                                        Any source_pitch, Any width, Any height, Any direction,    \
                                        Any stream);
EACH_COPY_SPECIFIC(DECLARE_COPIES)
#undef DECLARE_COPIES

int32_t cuf_memcpy_peer_(Any target, int32_t target_device, Any source, int32_t source_device,
                         Any count);
int32_t cuf_memcpy_peer_dd_(void *target, int32_t target_device, void *source,
                            int32_t source_device, Any count);
int32_t cuf_memcpy_peer_async_(Any target, int32_t target_device, Any source, int32_t source_device,
                               Any count, Any stream);
int32_t cuf_memcpy_peer_async_dd_(void *target, int32_t target_device, void *source,
                                  int32_t source_device, Any count, Any stream);

int32_t cuf_memset_(Any target, Any value, Any count);
int32_t cuf_memset_d_(void *target, Any value, Any count);
int32_t cuf_memset_async_(Any target, Any value, Any count, Any stream);
int32_t cuf_memset_async_d_(void *target, Any value, Any count, Any stream);

int32_t cuf_memcpy_3d_(const Copy3D *given);
int32_t cuf_memcpy_3d_async_(const Copy3D *given, Any stream);
int32_t cuf_memcpy_to_symbol_(Any symbol, Any source, Any count, Any offset, Any direction);
int32_t cuf_memcpy_to_symbol_async_(Any symbol, Any source, Any count, Any offset, Any direction,
                                    Any stream);
int32_t cuf_memcpy_from_symbol_(Any target, Any symbol, Any count, Any offset, Any direction);
int32_t cuf_memcpy_from_symbol_async_(Any target, Any symbol, Any count, Any offset, Any direction,
                                      Any stream);
int32_t cuf_get_symbol_address_(void **address, Any symbol);
int32_t cuf_get_symbol_size_(int64_t *size, Any symbol);
int32_t cuf_memset_2d_(Any target, Any pitch, Any value, Any width, Any height);
int32_t cuf_memset_2d_d_(void *target, Any pitch, Any value, Any width, Any height);
int32_t cuf_memset_2d_async_(Any target, Any pitch, Any value, Any width, Any height, Any stream);
int32_t cuf_memset_2d_async_d_(void *target, Any pitch, Any value, Any width, Any height,
                               Any stream);
int32_t cuf_memset_3d_(const PitchedPointer *target, Any value, const Triple *extent);
int32_t cuf_memset_3d_async_(const PitchedPointer *target, Any value, const Triple *extent,
                             Any stream);

// cudaFuncAttributes
typedef struct KernelAttributes {
    int64_t shared_bytes, constant_bytes, local_bytes;
    int32_t most_threads, registers, ptx_version, binary_version, caches_all;
    int32_t most_dynamic_shared_bytes, carveout;
} KernelAttributes;

int32_t cuf_func_get_attributes_(KernelAttributes *attributes, CufLauncher *launcher);
int32_t cuf_func_set_attribute_(CufLauncher *launcher, int32_t which, Any value);
int32_t cuf_func_set_cache_config_(CufLauncher *launcher, uint32_t preference);
int32_t cuf_func_set_shared_config_(CufLauncher *launcher, uint32_t bank_size);
int32_t cuf_occupancy_(int32_t *blocks, CufLauncher *launcher, int32_t threads, Any shared_bytes,
                       const uint32_t *flags);
int32_t cuf_best_block_size_(int32_t *grid, int32_t *size, CufLauncher *launcher, Any shared_bytes,
                             const int32_t *limit);
