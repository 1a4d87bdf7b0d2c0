#include "lowering/emit/lines.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

struct LineInfo {
    const Code *code;
    LLVMDIBuilderRef builder;
    LLVMMetadataRef kernel;
    Table locations;
};

static LLVMMetadataRef file_of(const LineInfo *lines, Span span) {
    const char *path = span.source ? span.source->path : "";
    return LLVMDIBuilderCreateFile(lines->builder, path, strlen(path), "", 0);
}

LineInfo *lines_begin(const Code *code) {
    static const char version[] = "Debug Info Version";
    if (!code->options->line_info)
        return NULL;
    const Ir *ir = code->ir;
    LineInfo *lines = ARENA_NEW(ir->arena, LineInfo, 1);
    *lines = (LineInfo){code, LLVMCreateDIBuilder(code->module), NULL, {.arena = ir->arena}};
    LLVMAddModuleFlag(code->module, LLVMModuleFlagBehaviorWarning, version, strlen(version),
                      LLVMValueAsMetadata(code_i32(code, LLVMDebugMetadataVersion())));
    Span home = ir_location_span(ir, mlirOperationGetLocation(ir->kernel));
    int line = home.source ? diag_position(home.source, home.begin).line : 1;
    LLVMMetadataRef file = file_of(lines, home);
    LLVMDIBuilderCreateCompileUnit(lines->builder, LLVMDWARFSourceLanguagePython, file, "", 0, true, "", 0, 0,
                                   "", 0, LLVMDWARFEmissionLineTablesOnly, 0, false, false, "", 0, "", 0);
    LLVMMetadataRef type = LLVMDIBuilderCreateSubroutineType(lines->builder, file, NULL, 0, LLVMDIFlagZero);
    lines->kernel = LLVMDIBuilderCreateFunction(lines->builder, file, ir->name, strlen(ir->name), "", 0, file,
                                                line, type, false, true, line, LLVMDIFlagZero, true);
    LLVMSetSubprogram(code->function, lines->kernel);
    lines_mark(lines, ir->kernel);
    return lines;
}

void lines_mark(LineInfo *lines, MlirOperation op) {
    if (!lines)
        return;
    MlirLocation key = mlirOperationGetLocation(op);
    LLVMMetadataRef location = table_get(&lines->locations, key.ptr);
    if (!location) {
        Span span = ir_location_span(lines->code->ir, key);
        Position position = span.source ? diag_position(span.source, span.begin) : (Position){0};
        LLVMMetadataRef scope =
            LLVMDIBuilderCreateLexicalBlockFile(lines->builder, lines->kernel, file_of(lines, span), 0);
        location = LLVMDIBuilderCreateDebugLocation(lines->code->context, position.line, position.column,
                                                    scope, NULL);
        table_set(&lines->locations, key.ptr, location);
    }
    LLVMSetCurrentDebugLocation2(lines->code->builder, location);
}

void lines_end(LineInfo *lines) {
    if (!lines)
        return;
    LLVMDIBuilderFinalize(lines->builder);
    LLVMDisposeDIBuilder(lines->builder);
}
