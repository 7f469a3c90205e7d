// Tells LLVM of a structure's allocatable arrays what `noalias` and `readonly` tell it of a
// kernel's dummies. Their addresses are loaded from memory, so it would take any two to overlap. In
//
//     g%new(i, j) = g%old(i - 1, j) + g%old(i + 1, j)
//
// the loads of `old` become invariant, which on a GPU is ld.global.nc, and each array's accesses
// get an alias scope.
//
// An *array* here is a component of one *holder*, which is a parameter or another array. So
// b(i)%u and b(j)%u are one array, and a%u and b%u are two. The holders of a component count as
// one if any may be a device copy that only shows another's components. Nothing is said of a
// component that a pointer may reach.
#include "codegen/target/aliasing/components.h"

#include "codegen/target/waits.h"
#include "frontend/support/diagnostics.h"

#include <string.h>

typedef struct Array Array;

typedef struct Component {
    Name name;
    VEC(Array *) arrays;
    bool may_be_target, may_be_shown_twice;
} Component;

struct Array {
    Component *component;
    LLVMValueRef parameter; // its holder, unless that is
    const Array *parent;
    bool may_change;
    VEC(LLVMValueRef) accesses; // the loads and stores that can reach nothing else
};

typedef struct Survey {
    const Ir *ir;
    Arena *arena;
    unsigned kind;  // of COMPONENT_KIND
    Map slots;      // parameter to Slot
    Map components; // by their metadata
    Map arrays;     // by the loads of their addresses
    bool writes_by_pointer;
} Survey;

static bool passes_address_on(LLVMValueRef value) {
    if (LLVMIsACallInst(value)) {
        const char *name = target_name_of(LLVMGetCalledValue(value));
        return strcmp(name, BAR_HOST) == 0 || strcmp(name, LIFT_BAR) == 0;
    }
    return LLVMIsAGetElementPtrInst(value) || LLVMIsAAddrSpaceCastInst(value);
}

// What an address is an offset from. NULL if there is more than one such value.
static LLVMValueRef origin_of(LLVMValueRef address) {
    while (passes_address_on(address))
        address = LLVMGetOperand(address, 0);
    if (!LLVMIsASelectInst(address))
        return address;
    LLVMValueRef origin = origin_of(LLVMGetOperand(address, 1));
    return origin == origin_of(LLVMGetOperand(address, 2)) ? origin : NULL;
}

static Component *component_of(Survey *survey, LLVMValueRef node) {
    Component *component = map_get(&survey->components, node);
    if (component)
        return component;
    LLVMValueRef parts[2];
    LLVMGetMDNodeOperands(node, parts);
    unsigned length;
    const char *name = LLVMGetMDString(parts[0], &length);
    component = ARENA_NEW(survey->arena, Component);
    component->name = arena_copy(survey->arena, name, length);
    map_put(survey->arena, &survey->components, node, component);
    return component;
}

// NULL unless the value is the address of an allocatable component.
static Array *array_at(Survey *survey, LLVMValueRef load) {
    LLVMValueRef node = load && LLVMIsALoadInst(load) ? LLVMGetMetadata(load, survey->kind) : NULL;
    if (!node || map_get(&survey->arrays, load))
        return node ? map_get(&survey->arrays, load) : NULL;
    LLVMValueRef holder = origin_of(LLVMGetOperand(load, 0));
    const Slot *slot = holder ? map_get(&survey->slots, holder) : NULL;
    Array wanted = {component_of(survey, node), slot ? holder : NULL,
                    .parent = array_at(survey, holder)};
    wanted.component->may_be_target |= !wanted.parent && !(slot && slot->unaliased);
    wanted.component->may_be_shown_twice |= !slot || !slot->owns_components;
    Array *array = NULL;
    VEC_EACH (known, wanted.component->arrays)
        if ((*known)->parameter == wanted.parameter && (*known)->parent == wanted.parent)
            array = *known;
    if (!array) {
        *(array = ARENA_NEW(survey->arena, Array)) = wanted;
        VEC_PUSH(survey->arena, &wanted.component->arrays, array);
    }
    map_put(survey->arena, &survey->arrays, load, array);
    return array;
}

static bool asks_for_bits(LLVMValueRef at) {
    return LLVMIsACallInst(at) &&
           strcmp(target_name_of(LLVMGetCalledValue(at)), "cuf.address_bits") == 0;
}

static bool only_reads(LLVMValueRef user, LLVMValueRef address) {
    if (LLVMIsAMemCpyInst(user) || LLVMIsAMemMoveInst(user))
        return LLVMGetOperand(user, 0) != address;
    if (LLVMIsALoadInst(user))
        return !LLVMGetVolatile(user);
    return LLVMIsAICmpInst(user) || asks_for_bits(user);
}

// A device copy of a TARGET is no TARGET itself, so the pointer may lead to any component.
static bool writes_by_pointer(Survey *survey, LLVMValueRef at) {
    bool may_write = LLVMIsAStoreInst(at) || LLVMIsAAtomicRMWInst(at) ||
                     LLVMIsAAtomicCmpXchgInst(at) ||
                     (LLVMIsACallInst(at) && !passes_address_on(at));
    LLVMValueRef address = may_write ? waits_address_of(at) : NULL;
    if (!address || asks_for_bits(at))
        return false;
    LLVMValueRef origin = origin_of(address);
    if (!origin)
        return true;
    const Slot *slot = map_get(&survey->slots, origin);
    if (slot)
        return !slot->unaliased && !slot->aggregate_bytes;
    return !LLVMIsAAllocaInst(origin) && !LLVMIsAConstant(origin) && !array_at(survey, origin) &&
           LLVMGetPointerAddressSpace(LLVMTypeOf(origin)) != SPACE_SHARED;
}

static void follow_uses(Survey *survey, LLVMValueRef load, Array *array) {
    Map addresses = {0};
    map_put(survey->arena, &addresses, load, load);
    for (int i = 0; i < addresses.entries.count; i++) {
        LLVMValueRef address = addresses.entries.items[i].value;
        for (LLVMUseRef use = LLVMGetFirstUse(address); use; use = LLVMGetNextUse(use)) {
            LLVMValueRef user = LLVMGetUser(use);
            if (passes_address_on(user) || LLVMIsASelectInst(user) || LLVMIsAPHINode(user))
                map_put(survey->arena, &addresses, user, user);
            else
                array->may_change |= !only_reads(user, address);
            if ((LLVMIsALoadInst(user) || LLVMIsAStoreInst(user)) &&
                origin_of(waits_address_of(user)) == load)
                VEC_PUSH(survey->arena, &array->accesses, user);
        }
    }
}

static void merge_holders(Survey *survey, Component *component) {
    Array *first = component->arrays.items[0];
    for (; component->arrays.count > 1; component->arrays.count--) {
        first->may_change |= VEC_LAST(component->arrays)->may_change;
        VEC_EACH (access, VEC_LAST(component->arrays)->accesses)
            VEC_PUSH(survey->arena, &first->accesses, *access);
    }
}

static LLVMValueRef node_of(const Ir *ir, LLVMValueRef *parts, int count) {
    return LLVMMDNodeInContext(ir->llvm, parts, (unsigned)count);
}

static LLVMValueRef text_node(const Ir *ir, const char *text) {
    return LLVMMDStringInContext(ir->llvm, text, (unsigned)strlen(text));
}

typedef VEC(Array *) ArrayList;

static void give_scopes(const Ir *ir, ArrayList arrays) {
    Arena *arena = &ir->context->arena;
    LLVMValueRef domain = node_of(ir, (LLVMValueRef[]){text_node(ir, COMPONENT_KIND)}, 1);
    LLVMValueRef *scopes = ARENA_ARRAY(arena, LLVMValueRef, 2 * arrays.count); // twice over
    for (int i = 0; i < arrays.count; i++)
        scopes[i] = scopes[arrays.count + i] =
            node_of(ir, (LLVMValueRef[]){text_node(ir, arena_format(arena, "%d", i)), domain}, 2);
    for (int i = 0; i < arrays.count; i++) {
        LLVMValueRef own = node_of(ir, &scopes[i], 1);
        LLVMValueRef others = node_of(ir, &scopes[i + 1], arrays.count - 1);
        VEC_EACH (access, arrays.items[i]->accesses) {
            LLVMSetMetadata(*access, ir_metadata_kind(ir->llvm, "alias.scope"), own);
            LLVMSetMetadata(*access, ir_metadata_kind(ir->llvm, "noalias"), others);
        }
    }
}

static void report(const Ir *ir, const DeviceKernel *kernel, const char *fact, Name name) {
    if (ir->context->options.report_loops)
        diag_info(ir->context, kernel->procedure->symbol->location, "component '%s' %s", name,
                  fact);
}

static void describe_arrays(Survey *survey, const DeviceKernel *kernel) {
    const Ir *ir = survey->ir;
    VEC_EACH (entry, survey->arrays.entries)
        follow_uses(survey, (LLVMValueRef)entry->key, entry->value);
    ArrayList written = {0};
    VEC_EACH (entry, survey->components.entries) {
        Component *component = entry->value;
        if (component->may_be_target) {
            report(ir, kernel, "may overlap other data", component->name);
            continue;
        }
        if (component->may_be_shown_twice)
            merge_holders(survey, component);
        VEC_EACH (array, component->arrays) {
            if ((*array)->may_change || survey->writes_by_pointer) {
                VEC_PUSH(survey->arena, &written, *array);
                continue;
            }
            report(ir, kernel, "is only read", component->name);
            VEC_EACH (load, (*array)->accesses)
                LLVMSetMetadata(*load, ir_metadata_kind(ir->llvm, "invariant.load"),
                                node_of(ir, NULL, 0));
        }
    }
    if (written.count > 1)
        give_scopes(ir, written);
}

// A component of what may be a target may be one too.
static void inherit_targets(Survey *survey) {
    for (bool changed = true; changed;) {
        changed = false;
        VEC_EACH (entry, survey->arrays.entries) {
            const Array *array = entry->value;
            if (array->parent && array->parent->component->may_be_target &&
                !array->component->may_be_target)
                changed = array->component->may_be_target = true;
        }
    }
}

static LLVMValueRef truth(const Ir *ir, bool value) {
    return LLVMConstInt(LLVMInt1TypeInContext(ir->llvm), value, false);
}

void components_describe(const Ir *ir, const DeviceKernel *kernel, LLVMValueRef usual,
                         const Slot *const *slots) {
    if (!kernel->has_components)
        return;
    Survey survey = {ir, &ir->context->arena, .kind = ir_metadata_kind(ir->llvm, COMPONENT_KIND)};
    for (unsigned i = 0; i < LLVMCountParams(usual); i++)
        map_put(survey.arena, &survey.slots, LLVMGetParam(usual, i), (void *)slots[i]);
    LLVMValueRef question = LLVMGetNamedFunction(ir->module, COMPONENTS_ARE_SMALL);
    bool sees_all_writes = !waits_may_see_other_kernels(ir, usual);
    for (LLVMValueRef at = target_first_instruction(usual); at; at = target_next_instruction(at)) {
        if (LLVMIsACallInst(at) && LLVMGetCalledValue(at) == question)
            LLVMReplaceAllUsesWith(at, truth(ir, true));
        sees_all_writes &= !waits_calls_procedure(at);
        array_at(&survey, at);
        survey.writes_by_pointer |= writes_by_pointer(&survey, at);
    }
    inherit_targets(&survey);
    if (sees_all_writes)
        describe_arrays(&survey, kernel);
}

static LLVMValueRef expand_to_false(const Ir *ir, LLVMValueRef call, const void *unused) {
    (void)call;
    (void)unused;
    return truth(ir, false);
}

void components_finish(const Ir *ir) {
    target_expand_calls(ir, COMPONENTS_ARE_SMALL, expand_to_false, NULL);
}
