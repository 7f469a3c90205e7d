// OpenMP constructs that copy CUDA data. gfortran makes each copy in host memory, at the moment
// that OpenMP asks for, so the clauses stay. Where a thread starts its block, section or iteration,
// the copy is moved to its own kind of memory; a copy that is there already is left alone.
//
// gfortran cannot read device memory. So the clause is given a host copy of such an original, and a
// BLOCK inside the construct gives the thread's copy of that the original's name:
//
//                                         block; real, allocatable :: t(:); t = d
//     !$omp do lastprivate(d)             !$omp do lastprivate(t)
//     do i = 1, n                         do i = 1, n
//                                           block; real, allocatable :: d(:); move_alloc(t, d)
//       call k<<<1, 1>>>(d)                 d to the device; call k<<<1, 1>>>(d); d to the host
//                                           move_alloc(d, t); end block
//     end do                              end do
//                                         d = t; end block
//
// COPYIN and COPYPRIVATE are given a host copy too, which each thread assigns to its variable.
#include "codegen/host/openmp/openmp_copies.h"

#include "codegen/host/data/components.h"
#include "codegen/host/data/hidden_transfers.h"
#include "codegen/host/data/static_data.h"

#include <string.h>

static bool is_one_of(const char *name, const char *const *names, int count) {
    for (int i = 0; i < count; i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

bool openmp_is_worksharing(const OpenMpDirective *directive) {
    static const char *const names[] = {"do", "dosimd", "sections", "single", "scope", "loop"};
    return is_one_of(directive->name, names, COUNT_OF(names));
}

// ---- Variables and their host copies ----

static bool is_allocatable(const Symbol *symbol) {
    return SYMBOL_HAS(symbol, ALLOCATABLE) || storage_is_made_allocatable(symbol);
}

static bool is_broadcast(const Private *variable) {
    return (variable->sharing & (SHARING_COPYIN | SHARING_COPYPRIVATE)) && !variable->is_plain &&
           !variable->symbol->type.polymorphic;
}

// A copy that is not allocatable would be on the stack, from where it cannot be moved.
static bool is_hidden(const Private *variable) {
    const Symbol *symbol = variable->symbol;
    bool is_read = variable->sharing & (SHARING_STARTS_AS_ORIGINAL | SHARING_UPDATES_ORIGINAL);
    bool is_on_stack =
        !is_allocatable(symbol) && (symbol->memory >= MEMORY_MANAGED || symbol->may_be_managed);
    return (variable->sharing & SHARING_PRIVATE) && !variable->is_plain &&
           (is_on_stack || (is_read && openmp_holds_device_data(symbol)));
}

static Data original(const Private *variable) {
    Data data = data_of_symbol(variable->symbol, variable->name);
    data.is_allocatable = SYMBOL_HAS(variable->symbol, ALLOCATABLE);
    data.home = components_home(variable->symbol);
    return data;
}

static Data own_copy(const Private *variable) {
    Data data = original(variable);
    data.is_allocatable = is_allocatable(variable->symbol) || is_hidden(variable);
    if (variable->symbol->may_be_managed)
        data.home = MEMORY_MANAGED;
    return data;
}

static Data host_copy(const Private *variable) {
    const Symbol *symbol = variable->symbol;
    return (Data){variable->host_copy, symbol->type, symbol->shape.rank, .is_allocatable = true};
}

static const char *declaration(Lowering *lowering, const Private *variable, const char *name,
                               const char *model, bool is_saved) {
    const Symbol *symbol = variable->symbol;
    const char *length =
        original(variable).has_fixed_length ? lowering_format(lowering, "len(%s)", model) : ":";
    return lowering_format(lowering, "%s, allocatable, target%s :: %s%s",
                           lowering_type(lowering, symbol->type, length, variable->location),
                           is_saved ? ", save" : "", name,
                           lowering_deferred_shape(lowering, symbol->shape.rank));
}

static void assign_if_allocated(Site *site, Data target, Data source) {
    if (source.is_allocatable)
        site_add(site, "if (allocated(%s)) then", source.text);
    int depth = site->closers.count;
    transfer_assign(site, target, source, false);
    site_close_to(site, depth);
    if (source.is_allocatable && target.is_allocatable)
        site_add(site, "else if (allocated(%s)) then; deallocate(%s)", target.text, target.text);
    if (source.is_allocatable)
        site_add(site, "end if");
}

static void discard(Site *site, const char *name) {
    site_add(site, "if (allocated(%s)) deallocate(%s)", name, name);
}

// Returns the depth to close the site to, once it has used the variable.
static int prepare(Site *site, const Private *variable) {
    int depth = site->closers.count;
    site->bound = (Map){0};
    if (!static_data_pin(site, variable->symbol, variable->name, variable->name))
        storage_prepare(site, variable->symbol, variable->name);
    return depth;
}

static void report(Site *site, const Private *variable, Direction direction) {
    if (openmp_holds_device_data(variable->symbol))
        report_transfer_of(site, variable->symbol->name, direction, "for OpenMP's copy of it");
}

static void load(Site *site, const Private *variable) {
    report(site, variable, TO_HOST);
    int depth = prepare(site, variable);
    discard(site, variable->host_copy);
    assign_if_allocated(site, host_copy(variable), original(variable));
    components_evict(site, host_copy(variable));
    site_close_to(site, depth);
}

static void store(Site *site, const Private *variable) {
    report(site, variable, TO_DEVICE);
    int depth = prepare(site, variable);
    components_rehome(site, host_copy(variable));
    assign_if_allocated(site, original(variable), host_copy(variable));
    components_rehome(site, original(variable));
    discard(site, variable->host_copy);
    site_close_to(site, depth);
}

static bool check_private(Lowering *lowering, const Private *variable) {
    const Symbol *symbol = variable->symbol;
    bool is_device = memory_is_device_only(symbol->memory);
    const char *fault = NULL;
    if (symbol->memory == MEMORY_CONSTANT)
        fault = "is constant data";
    else if (is_device && host_type_has(symbol->type, host_component_is_allocatable))
        fault = "is device data with allocatable components";
    else if (is_hidden(variable) && SYMBOL_HAS(symbol, OPTIONAL))
        fault = "is optional";
    else if (is_hidden(variable) && (symbol->type.polymorphic || symbol->shape.rank < 0))
        fault = "is a dummy whose type or rank is not known";
    if (fault)
        diag_unsupported(lowering->context, variable->location, "an OpenMP copy of '%s', which %s",
                         variable->name, fault);
    return !fault;
}

// ---- Around the construct ----

static void begin_once(const Wrapping *wrapping, Site *site) {
    if (!wrapping->lock)
        return;
    site_add(site, "!$omp single");
    site_add(site, "continue");
}

static void end_once(const Wrapping *wrapping, Site *site) {
    if (wrapping->lock)
        site_add(site, "!$omp end single");
}

// To gfortran even a saved variable is private if it is declared inside a parallel construct.
static void declare_for_team(Lowering *lowering, const Private *variable) {
    lowering_add(lowering, &lowering_unit_frame(lowering)->declarations, variable->location, "%s",
                 declaration(lowering, variable, variable->host_copy, variable->name, true));
    for (const OpenMpConstruct *outer = lowering->construct; outer; outer = outer->outer)
        VEC_EACH (item, outer->directive.items)
            if (name_is(item->clause, "default"))
                edits_replace(&lowering->edits, item->text, item->span,
                              lowering_format(lowering, "%s) shared(%s",
                                              edits_read(&lowering->edits, item->text, item->span),
                                              variable->host_copy));
}

static void declare_host_copies(Wrapping *wrapping) {
    Lowering *lowering = wrapping->lowering;
    Site *site = &wrapping->before;
    site_open_block(site);
    if (wrapping->lock)
        site_add(site, "integer, save :: %s = 0; integer :: %s_was", wrapping->lock,
                 wrapping->lock);
    VEC_EACH (variable, wrapping->construct->privates) {
        if (!is_hidden(variable) && !is_broadcast(variable))
            continue;
        const char *name = variable->host_copy = site_new_name(site);
        bool is_copied_in = variable->sharing & SHARING_COPYIN;
        if (wrapping->lock && is_hidden(variable))
            declare_for_team(lowering, variable);
        else
            site_add(site, "%s",
                     declaration(lowering, variable, name, variable->name, is_copied_in));
        if (!is_copied_in)
            continue;
        site_add(site, "logical, save :: %s_is_new = .false.", name);
        site_add(site, "!$omp threadprivate(%s, %s_is_new)", name, name);
    }
}

// The copies that a team shares are static, so another team waits for its turn.
static void take_lock(Site *site, const char *lock) {
    site_add(site, "do");
    site_add(site, "!$omp atomic capture seq_cst");
    site_add(site, "%s_was = %s; %s = 1", lock, lock, lock);
    site_add(site, "!$omp end atomic");
    site_add(site, "if (%s_was == 0) exit; end do", lock);
}

static void replace_in_clauses(Lowering *lowering, const OpenMpDirective *directive,
                               const Private *variable, const char *text) {
    VEC_EACH (item, directive->items)
        if (item->name == variable->name && openmp_clause_sharing(item->clause))
            edits_replace(&lowering->edits, item->text, item->span, text);
}

static void hide_originals(Wrapping *wrapping) {
    Lowering *lowering = wrapping->lowering;
    begin_once(wrapping, &wrapping->before);
    if (wrapping->lock)
        take_lock(&wrapping->before, wrapping->lock);
    site_add(&wrapping->start, "block");
    VEC_EACH (variable, wrapping->construct->privates)
        if (is_hidden(variable)) {
            load(&wrapping->before, variable);
            replace_in_clauses(lowering, &wrapping->construct->directive, variable,
                               variable->host_copy);
            site_add(&wrapping->start, "%s",
                     declaration(lowering, variable, variable->name, variable->host_copy, false));
        }
    end_once(wrapping, &wrapping->before);
}

static void restore_originals(Wrapping *wrapping) {
    Site *site = &wrapping->after;
    if (wrapping->lock)
        site_add(site, "!$omp barrier");
    begin_once(wrapping, site);
    VEC_EACH (variable, wrapping->construct->privates)
        if (is_hidden(variable) && (variable->sharing & SHARING_UPDATES_ORIGINAL))
            store(site, variable);
        else if (is_hidden(variable))
            discard(site, variable->host_copy);
    if (wrapping->lock) {
        site_add(site, "!$omp atomic write seq_cst");
        site_add(site, "%s = 0", wrapping->lock);
    }
    end_once(wrapping, site);
}

static void receive(Site *site, const Private *variable) {
    site_add(site, "if (%s_is_new) then", variable->host_copy);
    store(site, variable);
    site_add(site, "%s_is_new = .false.; end if", variable->host_copy);
}

static void broadcast(Wrapping *wrapping, const Private *variable) {
    Lowering *lowering = wrapping->lowering;
    const char *name = variable->host_copy;
    if (variable->sharing & SHARING_COPYPRIVATE) {
        load(&wrapping->finish, variable);
        store(&wrapping->after, variable);
    } else {
        load(&wrapping->before, variable);
        site_add(&wrapping->before, "%s_is_new = .true.", name);
        receive(&wrapping->start, variable);
        if (strcmp(wrapping->construct->directive.name, "parallel") != 0) { // a thread had no work
            site_add(&wrapping->after, "!$omp parallel");
            receive(&wrapping->after, variable);
            site_add(&wrapping->after, "!$omp end parallel");
        }
        name = lowering_format(lowering, "%s, %s_is_new", name, name);
    }
    replace_in_clauses(lowering, &wrapping->construct->directive, variable, name);
    replace_in_clauses(lowering, &wrapping->construct->end, variable, name);
}

// ---- Inside the construct ----

// gfortran gives no default value to the copy of an allocatable, which is what it sees.
static void give_default_value(Site *site, const Private *variable) {
    const Symbol *symbol = variable->symbol;
    Data copy = own_copy(variable);
    if (variable->sharing != SHARING_PRIVATE || SYMBOL_HAS(symbol, ALLOCATABLE) ||
        !copy.is_allocatable || host_type_has(symbol->type, host_component_is_allocatable))
        return;
    runtime_open_if_on_host(site, copy);
    copy.memory = MEMORY_HOST;
    storage_give_default_value(site, copy);
    site_close_to(site, 0);
}

static void move_own_copy(Wrapping *wrapping, const Private *variable) {
    Data copy = own_copy(variable);
    if (is_hidden(variable))
        site_add(&wrapping->start, "call move_alloc(%s, %s)", variable->host_copy, copy.text);
    if (host_type_has(copy.type, host_component_has_default))
        give_default_value(&wrapping->start, variable);
    components_rehome(&wrapping->start, copy);
    components_rehome_variable(&wrapping->start, copy);

    bool updates = variable->sharing & SHARING_UPDATES_ORIGINAL;
    if (updates && memory_is_device_only(copy.memory))
        runtime_rehome(&wrapping->finish, copy, MEMORY_HOST);
    else if (updates && openmp_holds_device_data(variable->symbol))
        components_evict(&wrapping->finish, copy);
    if (is_hidden(variable))
        site_add(&wrapping->finish, "call move_alloc(%s, %s)", copy.text, variable->host_copy);
}

// gfortran reads the original itself, and may give it new memory.
static void share_original(Wrapping *wrapping, const Private *variable) {
    Data data = original(variable);
    site_close_to(&wrapping->before, prepare(&wrapping->before, variable));
    if (!(variable->sharing & SHARING_UPDATES_ORIGINAL) ||
        !(data.is_allocatable || components_have_home(data.type)))
        return;
    // The threads of a team do not all end it at once.
    bool is_in_team = openmp_is_worksharing(&wrapping->construct->directive);
    if (is_in_team) {
        site_add(&wrapping->after, "!$omp barrier");
        site_add(&wrapping->after, "!$omp single");
        site_add(&wrapping->after, "continue");
    }
    components_rehome(&wrapping->after, data);
    components_rehome_variable(&wrapping->after, data);
    if (is_in_team)
        site_add(&wrapping->after, "!$omp end single");
}

bool openmp_make_copies(Lowering *lowering, OpenMpConstruct *construct, Wrapping *result) {
    const Stmt *first = construct->statements.items[construct->directive.first];
    Site blank = site_at(lowering, first->text, statement_text_location(first->text, 0));
    Wrapping wrapping = {lowering, construct, .before = blank, blank, blank, blank};
    bool has_work = false;
    VEC_EACH (variable, construct->privates) {
        if (!variable->is_plain && !check_private(lowering, variable))
            return false;
        has_work |= !variable->is_plain;
        wrapping.hides |= is_hidden(variable);
        if (variable->is_plain && variable->sharing) // managed data is bound before it
            storage_prepare(&blank, variable->symbol, variable->name);
    }
    if (!has_work)
        return false;
    if (wrapping.hides && openmp_is_worksharing(&construct->directive))
        wrapping.lock = site_new_name(&blank);
    // OpenMP takes a BLOCK just after a directive for the whole of the construct.
    site_add(&wrapping.start, "continue");
    declare_host_copies(&wrapping);
    if (wrapping.hides)
        hide_originals(&wrapping);
    VEC_EACH (variable, construct->privates) {
        if (is_broadcast(variable))
            broadcast(&wrapping, variable);
        else if (!variable->is_plain)
            move_own_copy(&wrapping, variable);
        if (!variable->is_plain && !variable->host_copy)
            share_original(&wrapping, variable);
    }
    edits_append(&lowering->edits, &construct->before_cycle, wrapping.finish.lines);
    if (wrapping.hides) {
        site_add(&wrapping.finish, "end block");
        restore_originals(&wrapping);
    }
    site_add(&wrapping.after, "end block");
    *result = wrapping;
    return true;
}
