// ptxas refuses DWARF in optimised code, so the device IR's compile unit asks only for .file and
// .loc. A target that can take more moves the procedures to a second unit.
#include "codegen/target/debug_units.h"

#include "codegen/target/target.h"

#include <string.h>

enum {
    DIRECTIVES_ONLY = 3, // LLVM's DebugDirectivesOnly, which the C API passes on but does not name
    DWARF_VERSION = 4,
};

// Of a DISubprogram, for which the C API has no accessors. A block has its parent there too.
enum { PARENT_OPERAND = 1, NAME_OPERAND = 2, UNIT_OPERAND = 5 };

static const char units[] = "llvm.dbg.cu";

static LLVMMetadataRef add_unit(const Ir *ir, LLVMDIBuilderRef builder, LLVMMetadataRef file,
                                int emission) {
    static const char producer[] = "cuf-llvm";
    return LLVMDIBuilderCreateCompileUnit(builder, LLVMDWARFSourceLanguageFortran90, file, producer,
                                          strlen(producer), ir->context->options.optimization > 0,
                                          "", 0, 0, "", 0, (LLVMDWARFEmissionKind)emission, 0,
                                          false, false, "", 0, "", 0);
}

static void add_flag(const Ir *ir, const char *name, unsigned value) {
    LLVMAddModuleFlag(ir->module, LLVMModuleFlagBehaviorWarning, name, strlen(name),
                      LLVMValueAsMetadata(target_int32(ir, value)));
}

void debug_units_start(const Ir *ir, LLVMDIBuilderRef builder, LLVMMetadataRef file) {
    add_unit(ir, builder, file, DIRECTIVES_ONLY);
    add_flag(ir, "Debug Info Version", LLVMDebugMetadataVersion());
    add_flag(ir, "Dwarf Version", DWARF_VERSION);
}

static bool is_for_gpu(const Ir *ir) {
    return strncmp(LLVMGetTarget(ir->module), "nvptx", strlen("nvptx")) == 0;
}

LLVMMetadataRef debug_units_add_function(const Ir *ir, LLVMDIBuilderRef builder,
                                         LLVMValueRef function, const char *name,
                                         LLVMMetadataRef file, unsigned line, LLVMDIFlags flags) {
    LLVMMetadataRef type =
        LLVMDIBuilderCreateSubroutineType(builder, file, NULL, 0, LLVMDIFlagZero);
    LLVMMetadataRef subprogram = LLVMDIBuilderCreateFunction(
        builder, file, name, strlen(name), "", 0, file, line, type, false, true, line, flags,
        ir->context->options.optimization > 0);
    LLVMSetSubprogram(function, subprogram);
    return subprogram;
}

static LLVMValueRef defined_callee(LLVMValueRef instruction) {
    LLVMValueRef callee =
        LLVMIsACallInst(instruction) ? LLVMIsAFunction(LLVMGetCalledValue(instruction)) : NULL;
    return callee && !LLVMIsDeclaration(callee) ? callee : NULL;
}

static bool will_be_inlined(LLVMValueRef function) {
    return target_has_attribute(function, LLVMAttributeFunctionIndex, "alwaysinline");
}

// The procedure that one of the compiler's own functions leads to, if any.
static LLVMMetadataRef wrapped_procedure(LLVMValueRef function) {
    LLVMMetadataRef found = LLVMGetSubprogram(function);
    for (LLVMValueRef at = target_first_instruction(function); at && !found;
         at = target_next_instruction(at)) {
        LLVMValueRef callee = defined_callee(at);
        if (callee && (LLVMGetSubprogram(callee) || will_be_inlined(callee)))
            found = wrapped_procedure(callee);
    }
    return found;
}

// The lines of an inlined procedure are lost unless its caller is described too.
static void describe_wrapper(const Ir *ir, LLVMDIBuilderRef builder, LLVMValueRef function,
                             LLVMMetadataRef unit) {
    LLVMMetadataRef wrapped = wrapped_procedure(function);
    if (!wrapped)
        return;
    unsigned line = LLVMDISubprogramGetLine(wrapped);
    LLVMMetadataRef subprogram =
        debug_units_add_function(ir, builder, function, target_name_of(function),
                                 LLVMDIScopeGetFile(wrapped), line, LLVMDIFlagArtificial);
    LLVMReplaceMDNodeOperandWith(LLVMMetadataAsValue(ir->llvm, subprogram), UNIT_OPERAND, unit);
    LLVMMetadataRef start = LLVMDIBuilderCreateDebugLocation(ir->llvm, line, 0, subprogram, NULL);
    for (LLVMValueRef at = target_first_instruction(function); at; at = target_next_instruction(at))
        if (defined_callee(at))
            LLVMInstructionSetDebugLoc(at, start);
}

// If a procedure were inlined through a wrapper that is not described, its code that has no line
// would seem to be the kernel's caller's, and a step would leave the kernel there.
static bool inline_wrappers_first(const Ir *ir, LLVMTargetMachineRef machine) {
    static const char name[] = "alwaysinline";
    VEC(LLVMValueRef) held = {0};
    EACH_FUNCTION(function, ir->module) {
        if (!LLVMGetSubprogram(function) || !will_be_inlined(function))
            continue;
        LLVMRemoveEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                                       LLVMGetEnumAttributeKindForName(name, strlen(name)));
        VEC_PUSH(&ir->context->arena, &held, function);
    }
    bool done = backend_run_passes(ir, machine, "always-inline");
    VEC_EACH (function, held)
        ir_add_attribute(*function, LLVMAttributeFunctionIndex, name);
    return done;
}

bool debug_units_have_lines_alone(const Ir *ir) {
    return LLVMGetNamedMetadataNumOperands(ir->module, units) == 1;
}

bool debug_units_prepare(const Ir *ir, LLVMTargetMachineRef machine) {
    if (!debug_units_have_lines_alone(ir))
        return true;
    LLVMValueRef first;
    LLVMGetNamedMetadataOperands(ir->module, units, &first);
    LLVMMetadataRef unit = LLVMValueAsMetadata(first);
    LLVMDIBuilderRef builder = LLVMCreateDIBuilder(ir->module);
    // With line tables alone, gdb would not see the frames of inlined procedures.
    if (!is_for_gpu(ir) || debug_keeps_variables(&ir->context->options))
        unit = add_unit(ir, builder, LLVMDIScopeGetFile(unit), LLVMDWARFEmissionFull);
    EACH_FUNCTION(function, ir->module) {
        LLVMMetadataRef subprogram = LLVMGetSubprogram(function);
        if (subprogram)
            LLVMReplaceMDNodeOperandWith(LLVMMetadataAsValue(ir->llvm, subprogram), UNIT_OPERAND,
                                         unit);
        else if (!will_be_inlined(function))
            describe_wrapper(ir, builder, function, unit);
    }
    LLVMDIBuilderFinalize(builder);
    LLVMDisposeDIBuilder(builder);
    return ir->context->options.optimization || inline_wrappers_first(ir, machine);
}

// Only a wrapper's call has a line and no column.
LLVMMetadataRef debug_units_caller(LLVMMetadataRef location) {
    LLVMMetadataRef caller = LLVMDILocationGetInlinedAt(location);
    bool is_wrapper =
        caller && !LLVMDILocationGetColumn(caller) && !LLVMDILocationGetInlinedAt(caller);
    return is_wrapper ? NULL : caller;
}

static LLVMValueRef operand_of(const Ir *ir, LLVMValueRef node, int index) {
    LLVMValueRef *operands =
        ARENA_ARRAY(&ir->context->arena, LLVMValueRef, LLVMGetMDNodeNumOperands(node));
    LLVMGetMDNodeOperands(node, operands);
    return operands[index];
}

// All of a wrapper's code is its own or was inlined into it.
static LLVMMetadataRef moved_to(const Ir *ir, LLVMMetadataRef location, LLVMMetadataRef wrapper) {
    LLVMMetadataRef caller = LLVMDILocationGetInlinedAt(location);
    return LLVMDIBuilderCreateDebugLocation(ir->llvm, LLVMDILocationGetLine(location),
                                            LLVMDILocationGetColumn(location),
                                            caller ? LLVMDILocationGetScope(location) : wrapper,
                                            caller ? moved_to(ir, caller, wrapper) : NULL);
}

void debug_units_describe_copy(const Ir *ir, LLVMValueRef copy, LLVMValueRef wrapper) {
    LLVMMetadataRef original = LLVMGetSubprogram(wrapper);
    if (!original)
        return;
    LLVMDIBuilderRef builder = LLVMCreateDIBuilder(ir->module);
    LLVMMetadataRef subprogram = debug_units_add_function(
        ir, builder, copy, target_name_of(wrapper), LLVMDIScopeGetFile(original),
        LLVMDISubprogramGetLine(original), LLVMDIFlagArtificial);
    LLVMValueRef unit = operand_of(ir, LLVMMetadataAsValue(ir->llvm, original), UNIT_OPERAND);
    LLVMReplaceMDNodeOperandWith(LLVMMetadataAsValue(ir->llvm, subprogram), UNIT_OPERAND,
                                 LLVMValueAsMetadata(unit));
    LLVMDIBuilderFinalize(builder);
    LLVMDisposeDIBuilder(builder);
    for (LLVMValueRef at = target_first_instruction(copy); at; at = target_next_instruction(at))
        if (LLVMInstructionGetDebugLoc(at))
            LLVMInstructionSetDebugLoc(at,
                                       moved_to(ir, LLVMInstructionGetDebugLoc(at), subprogram));
}

const char *debug_units_procedure_name(const Ir *ir, LLVMMetadataRef location) {
    LLVMValueRef scope = LLVMMetadataAsValue(ir->llvm, LLVMDILocationGetScope(location));
    while (LLVMGetMetadataKind(LLVMValueAsMetadata(scope)) != LLVMDISubprogramMetadataKind)
        scope = operand_of(ir, scope, PARENT_OPERAND);
    unsigned length;
    const char *name = LLVMGetMDString(operand_of(ir, scope, NAME_OPERAND), &length);
    return arena_copy(&ir->context->arena, name, length);
}
