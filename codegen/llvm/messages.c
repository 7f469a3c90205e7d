// What device code tells the host: output, STOP, and failures. Each is a message in the mailbox of
// cufrt_abi.h. It holds values, so that gfortran's library does all the formatting.
#include "codegen/llvm/build.h"
#include "frontend/ast/constant.h"

#include <string.h>
#include <strings.h>

enum { WORD = sizeof(int64_t), STANDARD_ERROR = 0, STANDARD_OUTPUT = 6 };

// A message is gathered on the thread's stack, and sent a part at a time, so it can be of any size.
typedef struct Message {
    LLVMValueRef mailbox, part;
    LLVMValueRef kind, used; // variables: of this part, and its bytes so far
} Message;

enum { PART_BYTES = 128 };

typedef struct Item {
    const Array *array;
    const Expr *expr; // in place of the array; it is evaluated when its turn comes
} Item;

typedef VEC(Item) ItemList;

static LLVMValueRef mailbox_field(Emitter *e, const Message *message, size_t offset) {
    return advance(e, message->mailbox, i64(e, (int64_t)offset));
}

static LLVMValueRef read_field(Emitter *e, const Message *message, size_t offset) {
    LLVMValueRef value =
        LLVMBuildLoad2(BUILDER, int_type(e, 64), mailbox_field(e, message, offset), "");
    LLVMSetVolatile(value, true);
    return value;
}

static LLVMValueRef add_to_field(Emitter *e, const Message *message, size_t offset,
                                 LLVMValueRef amount) {
    static const char device[] = "device";
    return LLVMBuildAtomicRMWSyncScope(
        BUILDER, LLVMAtomicRMWBinOpAdd, mailbox_field(e, message, offset), amount,
        LLVMAtomicOrderingMonotonic, LLVMGetSyncScopeID(e->ir.llvm, device, strlen(device)));
}

// Returns its position in the mailbox.
static LLVMValueRef send_part(Emitter *e, const Message *message, int flags) {
    LLVMValueRef arguments[] = {message->mailbox, either(e, get(e, message->kind), i64(e, flags)),
                                generic(e, message->part), get(e, message->used)};
    return ir_call_named(&e->ir, "cuf_device_send", int_type(e, 64), arguments,
                         COUNT_OF(arguments));
}

static void make_room(Emitter *e, const Message *message, int words) {
    LLVMBasicBlockRef after = open_if(
        e, compare(e, LLVMIntSGT, get(e, message->used), i64(e, PART_BYTES - (words * WORD))));
    LLVMBuildStore(BUILDER, send_part(e, message, CUF_MESSAGE_IS_CONTINUED), message->part);
    set(e, message->used, i64(e, WORD));
    set(e, message->kind, either(e, get(e, message->kind), i64(e, CUF_MESSAGE_CONTINUES)));
    fall_into(e, after);
}

// There is room for it.
static void put_word(Emitter *e, const Message *message, LLVMValueRef value) {
    LLVMBuildStore(BUILDER, value,
                   advance(e, message->part, increase(e, message->used, i64(e, WORD))));
}

static void put_text(Emitter *e, const Message *message, Value text) {
    make_room(e, message, 1);
    put_word(e, message,
             either(e, LLVMBuildShl(BUILDER, text.length, i64(e, CUF_ITEM_LENGTH_SHIFT), ""),
                    i64(e, CUF_ITEM_CHARACTER)));
    // A limit that is not constant keeps LLVM from unrolling this cold loop.
    LLVMValueRef is_open = LLVMBuildIsNotNull(BUILDER, message->mailbox, "");
    Counter counter;
    LLVMValueRef index = counter_open(e, &counter, choose(e, is_open, text.length, i64(e, 0)));
    LLVMValueRef in_word = both(e, index, i64(e, WORD - 1));
    LLVMBasicBlockRef after = open_if(e, compare(e, LLVMIntEQ, in_word, i64(e, 0)));
    make_room(e, message, 1);
    put_word(e, message, i64(e, 0));
    fall_into(e, after);
    LLVMValueRef offset = plus(e, minus(e, get(e, message->used), i64(e, WORD)), in_word);
    LLVMBuildStore(BUILDER,
                   LLVMBuildLoad2(BUILDER, int_type(e, 8), advance(e, text.ref, index), ""),
                   advance(e, message->part, offset));
    counter_close(e, &counter);
}

static void put_array(Emitter *e, const Message *message, const Array *array);

static void put_components(Emitter *e, const Message *message, Value value) {
    Place object = place_of_value(e, value);
    VEC_EACH (component, value.type.derived->components)
        put_array(e, message, array_of_place(e, place_of_component(e, &object, *component)));
}

static void put_value(Emitter *e, const Message *message, Value value) {
    static const int categories[] = {[TYPE_INTEGER] = CUF_ITEM_INTEGER,
                                     [TYPE_REAL] = CUF_ITEM_REAL,
                                     [TYPE_COMPLEX] = CUF_ITEM_COMPLEX,
                                     [TYPE_LOGICAL] = CUF_ITEM_LOGICAL};
    Type type = value.type;
    if (type.category == TYPE_CHARACTER) {
        put_text(e, message, value);
        return;
    }
    if (type.category == TYPE_DERIVED) {
        put_components(e, message, value);
        return;
    }
    if (type.category == TYPE_REAL && type.kind < 4)
        type.kind = 4;
    LLVMValueRef number = scalar_convert(&e->ir, value.ref, value.type, type);
    make_room(e, message, type.category == TYPE_COMPLEX ? 3 : 2);
    put_word(e, message, i64(e, categories[type.category] + type.kind));
    if (type.category != TYPE_COMPLEX)
        put_word(e, message, number);
    for (unsigned part = 0; type.category == TYPE_COMPLEX && part < 2; part++)
        put_word(e, message, LLVMBuildExtractValue(BUILDER, number, part, ""));
}

static void put_array(Emitter *e, const Message *message, const Array *array) {
    LoopNest nest;
    nest_open(e, &nest, array->rank, array->extents);
    put_value(e, message, array_element(e, array, nest.index));
    nest_close(e, &nest);
}

static bool is_printable(Type type) {
    if (type.category != TYPE_DERIVED)
        return type_is_numeric(type) || type.category == TYPE_LOGICAL ||
               type.category == TYPE_CHARACTER;
    bool printable = !type.polymorphic;
    VEC_EACH (component, type.derived->components)
        printable = printable && (*component)->kind == SYMBOL_COMPONENT &&
                    !symbol_is_indirect(*component) && is_printable((*component)->type);
    return printable;
}

static const Array *array_of_value(Emitter *e, Value value) {
    return array_of_place(e, place_of_value(e, value));
}

static void put_expr(Emitter *e, const Message *message, const Expr *expr) {
    StackMark mark;
    stack_open(e, &mark);
    if (expr->kind == EXPR_IMPLIED_DO) {
        CountedLoop loop =
            loop_limits(e, &(LoopControl){expr->implied_do.variable, expr->implied_do.first,
                                          expr->implied_do.last, expr->implied_do.step});
        loop_open(e, &loop);
        VEC_EACH (item, expr->implied_do.items)
            put_expr(e, message, *item);
        loop_close(e, &loop);
    } else {
        put_array(e, message, array_of(e, expr));
    }
    stack_close(e, &mark);
}

static void put_items(Emitter *e, const Message *message, ItemList items) {
    VEC_EACH (item, items)
        if (item->array)
            put_array(e, message, item->array);
        else
            put_expr(e, message, item->expr);
}

static LLVMValueRef find_mailbox(Emitter *e) {
    return ir_call_named(&e->ir, "cuf_device_mailbox", pointer_type(e, SPACE_GLOBAL),
                         &e->frame.thread, 1);
}

// A procedure's messages share one.
static LLVMValueRef room_for_part(Emitter *e) {
    unsigned mark = ir_metadata_kind(e->ir.llvm, "cuf.message_part");
    for (LLVMValueRef at = LLVMGetFirstInstruction(e->frame.locals); at;
         at = LLVMGetNextInstruction(at))
        if (LLVMGetMetadata(at, mark))
            return at;
    LLVMValueRef part = stack_fixed(e, PART_BYTES, WORD);
    LLVMSetMetadata(part, mark, LLVMMDNodeInContext(e->ir.llvm, NULL, 0));
    return part;
}

static void send(Emitter *e, int kind, ItemList items) {
    Message message = {.mailbox = find_mailbox(e),
                       .part = room_for_part(e),
                       .kind = stack_variable(e, int_type(e, 64), i64(e, kind)),
                       .used = stack_variable(e, int_type(e, 64), i64(e, 0))};
    put_items(e, &message, items);
    send_part(e, &message, 0);
}

// ---- The kinds of message ----

// With a NUL after it.
static Place place_of_text(Emitter *e, const char *text) {
    Constant *constant =
        constant_new(e->ir.context, type_character((int64_t)strlen(text) + 1), 0, NULL);
    constant->elements[0].characters = text;
    Place place = place_of_constant(e, constant);
    place.type.length--;
    place.length = i64(e, place.type.length);
    return place;
}

static void add_text(Emitter *e, ItemList *items, const char *text) {
    VEC_PUSH(e->arena, items, (Item){.array = array_of_place(e, place_of_text(e, text))});
}

static const char *site_text(Emitter *e) {
    return arena_format(e->arena, "%s:%d", e->at.file ? e->at.file->path : "", e->at.line);
}

// The start of a message that ends the kernel.
static ItemList origin_items(Emitter *e, Place site) {
    static const Predefined which[] = {PREDEFINED_BLOCK_IDX, PREDEFINED_THREAD_IDX};
    ItemList items = {0};
    VEC_PUSH(e->arena, &items, (Item){.array = array_of_place(e, site)});
    for (int i = 0; i < COUNT_OF(which); i++)
        for (int axis = 0; axis < 3; axis++) {
            Value index = {.type = type_of(TYPE_INTEGER, 4), .ref = thread_word(e, which[i], axis)};
            VEC_PUSH(e->arena, &items, (Item){.array = array_of_value(e, index)});
        }
    return items;
}

static void end_kernel(Emitter *e, const char *cause, LLVMBasicBlockRef next) {
    LLVMValueRef text =
        generic(e, place_of_text(e, arena_format(e->arena, "%s: %s", site_text(e), cause)).address);
    ir_call_named(&e->ir, "cuf_device_fail", void_type(e), &text, 1);
    LLVMBuildUnreachable(BUILDER);
    start_block(e, next);
}

// Only the first thread to fail sends. The others wait for it, since their traps would end it too.
static void send_first_failure(Emitter *e, ItemList items) {
    Message message = {.mailbox = find_mailbox(e)};
    LLVMValueRef earlier = add_to_field(e, &message, offsetof(CufMailbox, failures), i64(e, 1));
    LLVMBasicBlockRef wait = open_if(e, compare(e, LLVMIntEQ, earlier, i64(e, 0)));
    send(e, CUF_MESSAGE_CHECK, items);
    LLVMBuildFence(BUILDER, LLVMAtomicOrderingAcquireRelease, false, "");
    add_to_field(e, &message, offsetof(CufMailbox, failure_is_sent), i64(e, 1));
    fall_into(e, wait);
    LLVMValueRef is_sent = read_field(e, &message, offsetof(CufMailbox, failure_is_sent));
    continue_if(e, compare(e, LLVMIntNE, is_sent, i64(e, 0)), wait);
}

enum { SENDER_PARAMETERS = 5 };

// void (thread, site, its length, cause, its length, numbers...). It is shared, since checks can be
// many.
static LLVMValueRef check_sender(Emitter *e, int numbers) {
    const char *name = arena_format(e->arena, "cuf.send_check.%d", numbers);
    LLVMValueRef function = LLVMGetNamedFunction(e->ir.module, name);
    if (function)
        return function;
    LLVMTypeRef text = pointer_type(e, SPACE_GLOBAL), length = int_type(e, 64);
    int count = SENDER_PARAMETERS + numbers;
    LLVMTypeRef first[] = {pointer_type(e, SPACE_GENERIC), text, length, text, length};
    LLVMTypeRef *types = ARENA_ARRAY(e->arena, LLVMTypeRef, count);
    for (int i = 0; i < count; i++)
        types[i] = i < SENDER_PARAMETERS ? first[i] : length;
    function = add_function(e, name, LLVMFunctionType(void_type(e), types, count, false), false);
    ir_add_attribute(function, LLVMAttributeFunctionIndex, "noinline");
    ir_add_attribute(function, LLVMAttributeFunctionIndex, "cold");
    Emitter caller = *e;
    LLVMBasicBlockRef block = LLVMGetInsertBlock(BUILDER);
    frame_open(e, e->frame.procedure, function);
    Type any_text = type_character(LENGTH_UNKNOWN);
    ItemList items = origin_items(e, place_contiguous(e, any_text, LLVMGetParam(function, 1),
                                                      LLVMGetParam(function, 2), 0, NULL));
    Place cause = place_contiguous(e, any_text, LLVMGetParam(function, 3),
                                   LLVMGetParam(function, 4), 0, NULL);
    VEC_PUSH(e->arena, &items, (Item){.array = array_of_place(e, cause)});
    for (int i = SENDER_PARAMETERS; i < count; i++) {
        Value number = {.type = type_of(TYPE_INTEGER, 8), .ref = LLVMGetParam(function, i)};
        VEC_PUSH(e->arena, &items, (Item){.array = array_of_value(e, number)});
    }
    send_first_failure(e, items);
    fall_into(e, e->frame.exit);
    frame_close(e, NULL);
    e->frame = caller.frame;
    e->at = caller.at;
    debug_resume(e);
    LLVMPositionBuilderAtEnd(BUILDER, block);
    return function;
}

static void send_check(Emitter *e, const char *cause, ValueList numbers) {
    Place texts[] = {place_of_text(e, site_text(e)), place_of_text(e, cause)};
    ValueList arguments = {0};
    VEC_PUSH(e->arena, &arguments, e->frame.thread);
    for (int i = 0; i < COUNT_OF(texts); i++) {
        VEC_PUSH(e->arena, &arguments, in_space(e, texts[i].address, SPACE_GLOBAL));
        VEC_PUSH(e->arena, &arguments, texts[i].length);
    }
    VEC_EACH (number, numbers)
        VEC_PUSH(e->arena, &arguments, *number);
    LLVMValueRef sender = check_sender(e, numbers.count);
    LLVMBuildCall2(BUILDER, LLVMGlobalGetValueType(sender), sender, arguments.items,
                   arguments.count, "");
}

void emit_failed_check(Emitter *e, Location at, const char *text, ValueList numbers,
                       LLVMBasicBlockRef next) {
    Location statement = e->at;
    e->at = at;
    send_check(e, text, numbers);
    end_kernel(e, "a check failed", next);
    e->at = statement;
}

typedef VEC(int64_t) WordList;

static void add_text_words(Emitter *e, WordList *words, const char *text) {
    int64_t length = (int64_t)strlen(text);
    VEC_PUSH(e->arena, words, (length << CUF_ITEM_LENGTH_SHIFT) | CUF_ITEM_CHARACTER);
    for (int64_t at = 0; at < length; at += WORD) {
        int64_t word = 0;
        memcpy(&word, text + at, length - at < WORD ? length - at : WORD);
        VEC_PUSH(e->arena, words, word);
    }
}

// Only a GPU does. Ordinary kernels can fail, so the message is a constant that needs no stack.
static void send_failure(Emitter *e, const char *cause) {
    enum { INDICES = 6 };
    WordList words = {0};
    add_text_words(e, &words, site_text(e));
    int64_t origin = words.count * (int64_t)WORD;
    for (int i = 0; i < INDICES; i++) {
        VEC_PUSH(e->arena, &words, CUF_ITEM_INTEGER + sizeof(int32_t));
        VEC_PUSH(e->arena, &words, 0);
    }
    add_text_words(e, &words, cause);
    int64_t bytes = words.count * (int64_t)WORD;
    Constant *constant = constant_new(e->ir.context, type_character(bytes), 0, NULL);
    constant->elements[0].characters = (const char *)words.items;
    LLVMValueRef data = place_of_constant(e, constant).address;
    LLVMSetAlignment(data, WORD);
    LLVMValueRef arguments[] = {find_mailbox(e), i64(e, CUF_MESSAGE_FAILURE), generic(e, data),
                                i64(e, bytes), i64(e, origin)};
    ir_call_named(&e->ir, "cuf_device_send_failure", int_type(e, 64), arguments,
                  COUNT_OF(arguments));
}

void emit_failure_if(Emitter *e, LLVMValueRef condition, const char *cause) {
    LLVMBasicBlockRef after = open_if(e, condition);
    if (e->device->target == TARGET_GPU) // where a trap carries no cause
        send_failure(e, cause);
    end_kernel(e, cause, after);
}

void emit_stop(Emitter *e, const Stmt *stmt) {
    Expr *code = stmt->stop.code;
    if (code && (code->rank ||
                 (code->type.category != TYPE_INTEGER && code->type.category != TYPE_CHARACTER))) {
        diag_error(e->ir.context, code->span.location,
                   "a stop code must be an integer or character scalar");
        return;
    }
    if (stmt->stop.quiet)
        unsupported_value(e, stmt->stop.quiet, "QUIET=");
    ItemList items = origin_items(e, place_of_text(e, site_text(e)));
    if (code)
        VEC_PUSH(e->arena, &items, (Item){.array = array_of(e, code)});
    send(e, stmt->stop.is_error ? CUF_MESSAGE_ERROR_STOP : CUF_MESSAGE_STOP, items);
    end_kernel(e, "STOP", new_block(e, "unreached"));
}

// ---- PRINT and WRITE ----

typedef struct Controls {
    const Expr *unit, *format, *advance;
} Controls;

static bool read_controls(Emitter *e, const Stmt *stmt, Controls *controls) {
    static const char *const names[] = {"unit", "fmt", "advance"};
    const Expr **slots[] = {&controls->unit, &controls->format, &controls->advance};
    for (int i = 0; i < stmt->io.controls.count; i++) {
        const Argument *control = &stmt->io.controls.items[i];
        int which = control->keyword ? 0 : i;
        while (control->keyword && which < COUNT_OF(names) &&
               strcmp(control->keyword, names[which]) != 0)
            which++;
        if (which >= COUNT_OF(names)) {
            diag_unsupported(e->ir.context, control->span.location,
                             "this specifier in device code");
            return false;
        }
        *slots[which] = control->value;
    }
    if (!controls->format)
        diag_unsupported(e->ir.context, e->at, "unformatted output in device code");
    return controls->format;
}

static bool choose_kind(Emitter *e, Controls controls, int *kind) {
    int64_t unit = STANDARD_OUTPUT;
    if (controls.unit && controls.unit->kind != EXPR_STAR &&
        (!expr_integer_value(controls.unit, &unit) ||
         (unit != STANDARD_OUTPUT && unit != STANDARD_ERROR))) {
        diag_unsupported(e->ir.context, controls.unit->span.location,
                         "writing to this unit in device code");
        diag_note(e->ir.context, NOWHERE, "it can write to *, output_unit or error_unit");
        return false;
    }
    *kind = CUF_MESSAGE_WRITE + (unit == STANDARD_ERROR ? CUF_WRITE_TO_ERROR : 0);
    if (controls.format->kind == EXPR_STAR)
        *kind += CUF_WRITE_LIST_DIRECTED;
    if (!controls.advance)
        return true;
    const Constant *advance = controls.advance->value;
    if (!advance || advance->type.category != TYPE_CHARACTER || advance->rank ||
        controls.format->kind == EXPR_STAR) {
        diag_error(e->ir.context, controls.advance->span.location,
                   "ADVANCE= in device code needs a constant 'yes' or 'no', and a format");
        return false;
    }
    if (advance->type.length >= 2 && strncasecmp(advance->elements[0].characters, "no", 2) == 0)
        *kind += CUF_WRITE_NO_ADVANCE;
    return true;
}

typedef struct FormatSearch {
    int64_t label;
    const char *format;
} FormatSearch;

static void find_format(Stmt *stmt, void *state) {
    FormatSearch *search = state;
    if (stmt->kind == STMT_FORMAT && stmt->label == search->label)
        search->format = stmt->format;
    if (stmt->kind == STMT_KERNEL_LOOP)
        find_format(stmt->kernel_loop.loop, search);
    else if (stmt_is_executable(stmt))
        stmt_visit_children(stmt, find_format, search);
}

static bool add_format(Emitter *e, ItemList *items, const Expr *format) {
    if (format->kind == EXPR_STAR)
        return true;
    add_text(e, items, site_text(e));
    if (format->type.category == TYPE_CHARACTER && !format->rank) {
        VEC_PUSH(e->arena, items, (Item){.array = array_of(e, format)});
        return true;
    }
    FormatSearch search = {0};
    // A loop kernel has the labels of the unit around it.
    const Scope *scope = e->frame.procedure->scope;
    while (!scope->unit || (e->frame.procedure->loop && scope == e->frame.procedure->scope))
        scope = scope->parent;
    if (expr_integer_value(format, &search.label))
        VEC_EACH (stmt, scope->unit->statements)
            find_format(*stmt, &search);
    if (search.format)
        add_text(e, items, search.format);
    else
        diag_error(e->ir.context, format->span.location,
                   "a format must be *, a character scalar, or the label of a FORMAT statement");
    return search.format;
}

static bool check_printable(Emitter *e, ExprList items) {
    bool printable = true;
    VEC_EACH (item, items) {
        if ((*item)->kind == EXPR_IMPLIED_DO) {
            printable &= check_printable(e, (*item)->implied_do.items);
        } else if (!is_printable((*item)->type)) {
            diag_error(e->ir.context, (*item)->span.location,
                       "an item of %s cannot be printed whole; list its components",
                       type_text(e->ir.context, (*item)->type));
            printable = false;
        }
    }
    return printable;
}

void emit_io(Emitter *e, const Stmt *stmt) {
    Controls controls = {0};
    int kind;
    ItemList items = {0};
    if (!read_controls(e, stmt, &controls) || !choose_kind(e, controls, &kind) ||
        !add_format(e, &items, controls.format) || !check_printable(e, stmt->io.items))
        return;
    VEC_EACH (item, stmt->io.items)
        VEC_PUSH(e->arena, &items, (Item){.expr = *item});
    send(e, kind, items);
    if (!e->device->writes)
        e->device->first_write = stmt->span.location;
    e->device->writes = true;
}
