// The driver has three ways to compile PTX, and all use its cache on disk:
//
// - cuModuleLoadData compiles one text at a time in a process, and then waits for the device.
// - cuLibraryLoadData, from CUDA 12.0, gives the same code, and works on many threads at once. It
//   leaves the device alone, but cuLibraryGetModule waits for it and holds up other threads'
//   launches.
// - cuLinkAddData works on many threads too, but its code keeps to the calling convention and takes
// more registers.
//
// So a job uses the second, or the third where there are texts to link. If it fails or the driver
// is older, the thread that needs the piece uses the first or third, and can say what went wrong.
#include "rt/cuda/code/pieces.h"

#include "rt/core/devices.h"
#include "rt/cuda/code/ptx_target.h"
#include "rt/cuda/cuda_c.h"
#include "rt/cuda/jit/registers.h"
#include "rt/cuda/services.h"

#include <assert.h>
#include <elf.h>
#include <stdlib.h>
#include <string.h>

enum { LOG_BYTES = 800 };

static const CufImage *image_of(const Piece *piece) {
    return piece->linked->images[0];
}

// ---- Failures ----

// PTX 7.0 came with CUDA 11.0, and their numbers have kept that distance, or CUDA's has run ahead.
static bool explain_old_driver(const CufImage *image, Status status) {
    enum { MAJOR_DISTANCE = 4 };
    const char *directive = image->ptx ? strstr(image->ptx, ".version ") : NULL;
    if (!directive || (status != STATUS_UNSUPPORTED_PTX_VERSION && status != STATUS_INVALID_PTX))
        return false;
    char *rest;
    long major = strtol(strchr(directive, ' '), &rest, 10), minor = strtol(rest + 1, NULL, 10);
    int driver = cufrt_facts.driver_version;
    if (((major + MAJOR_DISTANCE) * 1000) + (minor * 10) <= driver)
        return false;
    cufrt_explain(status,
                  "%s has PTX %ld.%ld, and the driver is for CUDA %d.%d; update the driver, or set "
                  "CUF_DEVICE=cpu",
                  image->source_path, major, minor, driver / 1000, driver % 1000 / 10);
    return true;
}

static Status check_architecture(const CufImage *image, int device) {
    int major, minor, needed = ptx_target_of(image->ptx);
    if (!cufrt_read_capability(device, &major, &minor) || needed <= (major * 10) + minor)
        return STATUS_OK;
    return cufrt_explain(STATUS_NO_KERNEL_IMAGE_FOR_DEVICE,
                         "%s needs compute capability %d.%d, and the GPU has %d.%d; compile it "
                         "with -gpu=cc%d%d",
                         image->source_path, needed / 10, needed % 10, major, minor, major, minor);
}

// Only cuModuleLoadDataEx gives the compiler's messages.
static Status explain_load_failure(const CufImage *image, const char *ptx, Status status) {
    if (cufrt_status_is_sticky(status) || explain_old_driver(image, status))
        return status;
    char log[LOG_BYTES] = "";
    unsigned options[] = {DRIVER_JIT_ERROR_LOG_BUFFER, DRIVER_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)(sizeof log - 1)};
    DriverModule module;
    if (!cufrt_driver.cuModuleLoadDataEx(&module, ptx, 2, options, values))
        cufrt_driver.cuModuleUnload(module);
    return cufrt_explain(status, "the driver did not load the PTX of %s%s%s", image->source_path,
                         *log ? ": " : "", log);
}

static Status explain_link_failure(const Piece *piece, const char *log, Status status) {
    for (int i = 0; i < piece->image_count; i++)
        if (explain_old_driver(piece->linked->images[i], status))
            return status;
    return cufrt_explain(
        status, "the driver did not link the PTX of %s with that of the procedures it calls: %s",
        image_of(piece)->source_path, log);
}

static Status check_images(const Piece *piece) {
    for (int i = 0; i < piece->image_count; i++) {
        const CufImage *image = piece->linked->images[i];
        if (!image->ptx && image != cuf_cuda_c_image)
            return cufrt_explain(STATUS_NO_KERNEL_IMAGE_FOR_DEVICE,
                                 "%s was compiled with -gpu=none", image->source_path);
        TRY(check_architecture(image, piece->device));
    }
    return STATUS_OK;
}

// ---- Texts ----

const PtxIndex *cufrt_index_of(CufImage *image) {
    if (!image->state && image->ptx)
        image->state = cufrt_index_ptx(image->ptx);
    return image->state;
}

bool cufrt_can_cut(const Linked *linked, int image_count, const char *entry) {
    for (int i = 0; i < image_count; i++)
        if (!linked->images[i]->ptx) // as for CUDA C, which may call any procedure
            return false;
    for (int i = 0; i < image_count; i++) {
        const PtxIndex *index = cufrt_index_of(linked->images[i]);
        if (!index || !cufrt_can_cut_ptx(index))
            return false;
    }
    return cufrt_entry_length(linked->images[0]->state, entry) > 0;
}

size_t cufrt_piece_length(const Piece *piece) {
    return cufrt_entry_length(image_of(piece)->state, piece->entry);
}

static bool cut_texts(const Piece *piece, char **texts) {
    assert(piece->image_count > 0);
    const PtxIndex *indexes[piece->image_count];
    for (int i = 0; i < piece->image_count; i++)
        if (!(indexes[i] = piece->linked->images[i]->state)) // its library is being closed
            return false;
    return cufrt_cut_ptx(indexes, piece->image_count, &piece->entry, 1, texts);
}

static void free_texts(char **texts, int count) {
    for (int i = 0; i < count; i++) {
        free(texts[i]);
        texts[i] = NULL;
    }
}

static bool copy_whole_texts(Piece *piece) {
    for (int i = 0; i < piece->image_count; i++) {
        const char *ptx =
            i == 0 && piece->specialized ? piece->specialized : piece->linked->images[i]->ptx;
        if (ptx && !(piece->texts[i] = strdup(ptx))) {
            free_texts(piece->texts, i);
            return false;
        }
    }
    return true;
}

static Status provide_texts(Piece *piece) {
    if (piece->texts[0])
        return STATUS_OK;
    if (!(piece->entry ? cut_texts(piece, piece->texts) : copy_whole_texts(piece)))
        return STATUS_MEMORY_ALLOCATION;
    int major, minor;
    int architecture =
        cufrt_read_capability(piece->device, &major, &minor) ? (major * 10) + minor : 0;
    for (int i = 0; i < piece->image_count; i++) {
        char *given = piece->texts[i];
        piece->texts[i] = given ? cufrt_ptx_for_gpu(given, architecture) : NULL;
        if (i == 0 && piece->registers && piece->texts[0]) {
            free(given);
            given = piece->texts[0];
            piece->texts[0] = cufrt_limit_registers(given, piece->registers);
        }
        bool has_failed = given && !piece->texts[i];
        free(given);
        if (has_failed) {
            free_texts(piece->texts, piece->image_count);
            return STATUS_MEMORY_ALLOCATION;
        }
    }
    return STATUS_OK;
}

static bool any_mentions(char *const *texts, int count, const char *name) {
    for (int i = 0; i < count; i++)
        if (cufrt_ptx_mentions(texts[i], name))
            return true;
    return false;
}

bool cufrt_piece_reads(const Piece *piece, const CufVariable *variable) {
    char *texts[piece->image_count];
    if (!cut_texts(piece, texts))
        return true;
    bool reads = false;
    for (int i = 0; i < piece->image_count; i++) {
        const CufImage *image = piece->linked->images[i];
        for (int k = 0; k < image->constant_count; k++)
            reads |= image->constants[k].variable == variable &&
                     cufrt_ptx_mentions(texts[i], image->constants[k].ptx_name);
    }
    free_texts(texts, piece->image_count);
    return reads;
}

// ---- Compiling ----

unsigned cufrt_debug_option(const char *text) {
    if (!strstr(text, "\n\t.loc\t"))
        return 0;
    return strstr(text, "\n\t.section\t.debug_info") ? DRIVER_JIT_GENERATE_DEBUG_INFO
                                                     : DRIVER_JIT_GENERATE_LINE_INFO;
}

static unsigned debug_option(const Piece *piece) {
    unsigned option = 0;
    for (int i = 0; i < piece->image_count && option != DRIVER_JIT_GENERATE_DEBUG_INFO; i++)
        if (piece->texts[i])
            option = cufrt_debug_option(piece->texts[i]) ?: option;
    return option;
}

static Status keep_cubin(Piece *piece, const void *bytes, size_t size) {
    if (!(piece->cubin.bytes = malloc(size)))
        return STATUS_MEMORY_ALLOCATION;
    memcpy(piece->cubin.bytes, bytes, size);
    piece->cubin.size = size;
    return STATUS_OK;
}

static Status link_texts(Piece *piece, char log[LOG_BYTES]) {
    unsigned debug = debug_option(piece);
    unsigned options[] = {DRIVER_JIT_ERROR_LOG_BUFFER, DRIVER_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
                          debug};
    void *values[] = {log, (void *)(LOG_BYTES - 1), (void *)1};
    DriverLink link;
    TRY(cufrt_driver.cuLinkCreate(debug ? 3 : 2, options, values, &link));
    Status status = STATUS_OK;
    for (int i = 0; i < piece->image_count && !status; i++) {
        char *text = piece->texts[i];
        status =
            text ? cufrt_driver.cuLinkAddData(link, DRIVER_JIT_INPUT_PTX, text, strlen(text) + 1,
                                              piece->linked->images[i]->source_path, 0, NULL, NULL)
                 : cufrt_link_cuda_c(link);
    }
    void *cubin;
    size_t size;
    status = status ?: cufrt_driver.cuLinkComplete(link, &cubin, &size);
    status = status ?: keep_cubin(piece, cubin, size);
    cufrt_driver.cuLinkDestroy(link);
    return status;
}

static void make_library(Piece *piece) {
    unsigned option = debug_option(piece);
    DriverLibrary library;
    if (!cufrt_driver.cuLibraryLoadData(&library, piece->texts[0], &option, (void *[]){(void *)1},
                                        option != 0, NULL, NULL, 0))
        piece->library = library;
}

// Another thread may be capturing a stream.
static void compile(Job *job) {
    Piece *piece = (Piece *)job;
    if (cufrt_enter(piece->device) || provide_texts(piece))
        return;
    unsigned mode = CAPTURE_RELAXED;
    cufrt_driver.cuThreadExchangeStreamCaptureMode(&mode);
    if (piece->image_count > 1)
        link_texts(piece, (char[LOG_BYTES]){0});
    else if (cufrt_driver.cuLibraryLoadData)
        make_library(piece);
}

// ---- Loading ----

static Status load_text(Piece *piece) {
    const char *text = piece->texts[0];
    unsigned option = debug_option(piece);
    Status status = option ? cufrt_driver.cuModuleLoadDataEx(&piece->module, text, 1, &option,
                                                             (void *[]){(void *)1})
                           : cufrt_driver.cuModuleLoadData(&piece->module, text);
    return status ? explain_load_failure(image_of(piece), text, status) : STATUS_OK;
}

static Status load_linked(Piece *piece) {
    char log[LOG_BYTES] = "";
    Status status = piece->cubin.bytes ? STATUS_OK : link_texts(piece, log);
    status = status ?: cufrt_driver.cuModuleLoadData(&piece->module, piece->cubin.bytes);
    return status ? explain_link_failure(piece, log, status) : STATUS_OK;
}

static void drop_library(Piece *piece) {
    if (piece->library)
        cufrt_driver.cuLibraryUnload(piece->library);
    piece->library = NULL;
}

static Status load_module(Piece *piece) {
    if (piece->code) {
        Status status = cufrt_driver.cuModuleLoadData(&piece->module, piece->code->cubin);
        piece->is_refused = status != STATUS_OK;
        return status;
    }
    TRY(provide_texts(piece));
    if (piece->library && !cufrt_driver.cuLibraryGetModule(&piece->module, piece->library))
        return STATUS_OK;
    drop_library(piece);
    return piece->image_count > 1 ? load_linked(piece) : load_text(piece);
}

static void unload_module(Piece *piece) {
    if (!piece->library)
        cufrt_driver.cuModuleUnload(piece->module);
    drop_library(piece);
}

// To ask the driver for a name that is not there would count as an error in compute-sanitizer.
static bool may_have_kept(struct Cubin cubin, const char *name) {
    return cubin.size < SELFMAG || memcmp(cubin.bytes, ELFMAG, SELFMAG) != 0 ||
           memmem(cubin.bytes, cubin.size, name, strlen(name) + 1);
}

// Each part of the machine code has all the variables of its image.
static bool may_have(const Piece *piece, const char *name) {
    return piece->code ? cufrt_ptx_mentions(image_of(piece)->ptx, name)
                       : any_mentions(piece->texts, piece->image_count, name) &&
                             may_have_kept(piece->cubin, name);
}

static Status find_constant(Piece *piece, const CufConstantUse *use) {
    ConstantCopies *copies = &piece->constants;
    for (int i = 0; i < copies->count; i++)
        if (copies->items[i].variable == use->variable) // linked images share one copy
            return STATUS_OK;
    if (use->variable->size == 0 || !(piece->code || may_have(piece, use->ptx_name)))
        return STATUS_OK;
    DriverAddress address;
    size_t size;
    Status status = cufrt_driver.cuModuleGetGlobal(&address, &size, piece->module, use->ptx_name);
    if (status)
        return status == STATUS_SYMBOL_NOT_FOUND ? STATUS_OK : status;
    if ((int64_t)size < use->variable->size)
        return cufrt_explain(STATUS_INVALID_SYMBOL, "'%s' has grown since %s was compiled",
                             use->variable->name, image_of(piece)->source_path);
    struct ConstantCopy *longer = realloc(copies->items, (copies->count + 1) * sizeof *longer);
    if (!longer)
        return STATUS_MEMORY_ALLOCATION;
    longer[copies->count++] = (struct ConstantCopy){use->variable, address};
    copies->items = longer;
    return STATUS_OK;
}

static Status set_variables(Piece *piece) {
    if (may_have(piece, CUF_SERVICES_NAME))
        TRY(cufrt_set_services(piece->device, piece->module, piece->linked));
    piece->constants.count = 0;
    for (int i = 0; i < piece->image_count; i++) {
        const CufImage *image = piece->linked->images[i];
        for (int k = 0; k < image->constant_count; k++)
            TRY(find_constant(piece, &image->constants[k]));
    }
    return cufrt_keep_constants(&piece->constants);
}

// In ABI 1 the reductions of loop kernels would pass for polls.
static bool may_poll(const Piece *piece) {
    bool polls = false;
    for (int i = 0; piece->entry && i < piece->image_count; i++)
        polls |= piece->linked->images[i]->abi_version > 1
                     ? strstr(piece->texts[i], CUF_POLL_MARK) != NULL
                     : ptx_may_poll(piece->texts[i]) && !strstr(piece->entry, "_loop_");
    return polls;
}

Status cufrt_load_piece(Piece *piece) {
    TRY(check_images(piece));
    Status status = load_module(piece);
    if (!status && (status = set_variables(piece)))
        unload_module(piece);
    if (status)
        piece->module = NULL;
    else
        piece->polls = may_poll(piece);
    free_texts(piece->texts, piece->image_count);
    return status;
}

bool cufrt_find_global_in(const Piece *piece, const char *name, DriverAddress *address,
                          size_t *size) {
    return may_have_kept(piece->cubin, name) &&
           !cufrt_driver.cuModuleGetGlobal(address, size, piece->module, name);
}

// ---- A piece's life ----

Piece *cufrt_new_piece(int device, const Linked *linked, int image_count) {
    Piece *piece = calloc(1, sizeof *piece + (image_count * sizeof *piece->texts));
    if (piece) {
        piece->job.run = compile;
        piece->device = piece->constants.device = device;
        piece->linked = linked;
        piece->image_count = image_count;
    }
    return piece;
}

void cufrt_free_piece(Piece *piece, bool is_context_going) {
    cufrt_drop_constants(&piece->constants);
    DriverContext callers;
    if (piece->module && !is_context_going && !cufrt_driver.cuCtxGetCurrent(&callers)) {
        if (!IN_CONTEXT(piece->device, cuCtxSynchronize()))
            unload_module(piece);
        cufrt_driver.cuCtxSetCurrent(callers);
    }
    drop_library(piece);
    free_texts(piece->texts, piece->image_count);
    free(piece->constants.items);
    free(piece->cubin.bytes);
    free(piece);
}
