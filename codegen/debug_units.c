// ptxas refuses DWARF in optimised code, so the device IR's compile unit asks only for .file and
// .loc. A target that can take more moves the procedures to a second unit.
#include "codegen/debug_units.h"

#include "codegen/target.h"

#include <string.h>

enum {
    DIRECTIVES_ONLY = 3, // LLVM's DebugDirectivesOnly, which the C API passes on but does not name
    UNIT_OPERAND = 5,    // of a DISubprogram
    DWARF_VERSION = 4,
};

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

void debug_units_prepare(const Ir *ir) {
    static const char units[] = "llvm.dbg.cu";
    if (LLVMGetNamedMetadataNumOperands(ir->module, units) != 1)
        return;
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
}
