/* What AMD's files share with each other, and with the list of targets. */
#pragma once

#include "lowering/emit/scalar_hooks.h"
#include "lowering/hooks.h"

/* Generations are numbered as AMD's device libraries number them. */
enum { GFX90A = 9010, GFX942 = 9402, GFX1100 = 11000, GFX1201 = 12001 };
enum { CODE_OBJECT_VERSION = 500 };

extern const Target amd_targets[];
extern const int amd_target_count;
extern const TargetHooks amd_hooks;
extern const ScalarHooks amd_scalar_hooks;

extern const MatrixInstruction *const amd_cdna2_instructions[];
extern const MatrixInstruction *const amd_cdna3_instructions[];
extern const MatrixInstruction *const amd_rdna3_instructions[];
extern const MatrixInstruction *const amd_rdna4_instructions[];

/* `scope` is as Triton names it. */
void amd_order(const Code *code, LLVMAtomicOrdering ordering, const char *scope);

/* A volatile access goes past the caches that are not coherent, and a streamed one is not kept in any. */
bool amd_is_volatile(MlirOperation op);
bool amd_is_streamed(MlirOperation op);

/* For an access that has a base. */
LLVMValueRef amd_buffer_load(const Code *code, const GlobalAccess *access, LLVMValueRef other);
void amd_buffer_store(const Code *code, const GlobalAccess *access, LLVMValueRef value);
LLVMValueRef amd_buffer_add(const Code *code, const GlobalAccess *access, LLVMValueRef value);

/* What follows "__nv_" in the symbol, or NULL if it is not one of libdevice's. */
const char *amd_libdevice_name(const char *symbol);

/* These are described in TargetHooks. */
void amd_load(const Code *code, const GlobalAccess *access, LLVMValueRef *words);
void amd_store(const Code *code, const GlobalAccess *access, LLVMValueRef *words);
bool amd_takes_buffer(MlirOperation op);
int amd_atomic_vector(const Target *target, MlirOperation op);
LLVMValueRef amd_atomic(const Code *code, const GlobalAccess *access, LLVMValueRef *values);
void amd_fence(const Code *code, const char *scope);
void amd_multiply(const Code *code, MatrixStep *step);
bool amd_link_reports(const Code *code);
bool amd_link_object(const Ir *ir, const char *object, Text *out_image);

/* And these in ScalarHooks. */
void amd_configure_library(const Code *code);
const char *amd_library_symbol(Arena *arena, const char *symbol);
LLVMValueRef amd_library_stand_in(const Code *code, const char *symbol, LLVMTypeRef type, LLVMValueRef *args);
void amd_print(const Code *code, LLVMValueRef format, int count, LLVMValueRef *args);
void amd_fail_assertion(const Code *code, LLVMValueRef message, LLVMValueRef file, int line,
                        LLVMValueRef function);
