/* Writing one thread's LLVM IR: the state and the short-hands that every part of emission uses. */
#pragma once

#include "lowering/lower.h"

#include <llvm-c/Core.h>

enum { ADDRESS_SPACE_GLOBAL = 1, ADDRESS_SPACE_SHARED = 3 };

typedef struct Code {
    Ir *ir;
    const LowerOptions *options;
    const Target *target;
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMValueRef function;
    LLVMBuilderRef builder;
    int first_tensor_map; /* among the parameters */
} Code;

/* fp8 is held as i8, and a pointer is in the global address space. */
LLVMTypeRef code_type(const Code *code, Scalar scalar);
LLVMTypeRef code_int_type(const Code *code, int bits);
LLVMTypeRef code_void_type(const Code *code);
LLVMValueRef code_int(const Code *code, int bits, uint64_t value);
LLVMValueRef code_i32(const Code *code, uint32_t value);
/* Of the same type as `like`. */
LLVMValueRef code_int_like(LLVMValueRef like, uint64_t value);
LLVMValueRef code_float_like(LLVMValueRef like, double value);
/* The size of an integer, a float, a pointer or a whole vector. */
int code_bits(const Code *code, LLVMTypeRef type);
/* 1 for anything but a vector. */
int code_lanes(LLVMValueRef value);
/* A vector of `element` as long as `like`, or `element` itself if `like` is no vector. */
LLVMTypeRef code_type_like(LLVMValueRef like, LLVMTypeRef element);

LLVMValueRef code_binary(const Code *code, LLVMOpcode opcode, LLVMValueRef x, LLVMValueRef y);
/* An integer operation with a constant, left out where it would change nothing. */
LLVMValueRef code_with(const Code *code, LLVMOpcode opcode, LLVMValueRef x, uint64_t constant);
LLVMValueRef code_compare(const Code *code, LLVMIntPredicate predicate, LLVMValueRef x, uint64_t constant);
LLVMValueRef code_compare_float(const Code *code, LLVMRealPredicate predicate, LLVMValueRef x,
                                double constant);
LLVMValueRef code_cast(const Code *code, LLVMOpcode opcode, LLVMValueRef x, LLVMTypeRef type);
LLVMValueRef code_select(const Code *code, LLVMValueRef condition, LLVMValueRef x, LLVMValueRef y);
/* For predicates, where NULL means always. */
LLVMValueRef code_both(const Code *code, LLVMValueRef x, LLVMValueRef y);
/* Keeps the bits, between any integers, floats, vectors and pointers; zero-extends or truncates. */
LLVMValueRef code_reinterpret(const Code *code, LLVMValueRef x, LLVMTypeRef type);
/* A vector of the values, or the value itself if there is one. */
LLVMValueRef code_vector(const Code *code, const LLVMValueRef *values, int count);
/* Member `index` of a vector or struct, or the value itself if it is neither. */
LLVMValueRef code_member(const Code *code, LLVMValueRef value, int index);

/* Calls a function or an intrinsic, declared on first use from the types given. */
LLVMValueRef code_call(const Code *code, const char *name, LLVMTypeRef result, int count, LLVMValueRef *args);
/* The same for an intrinsic such as "llvm.fma", which is overloaded on its first argument's type. */
LLVMValueRef code_call_overloaded(const Code *code, const char *name, int count, LLVMValueRef *args);
/* And for one that is overloaded on another type. */
LLVMValueRef code_call_intrinsic(const Code *code, const char *name, LLVMTypeRef type, int count,
                                 LLVMValueRef *args);
#define CODE_INTRINSIC(code, name, ...)                                                                      \
    code_call_overloaded(code, name, COUNT_OF(((LLVMValueRef[]){__VA_ARGS__})), (LLVMValueRef[]){__VA_ARGS__})

/* Gives the result of a pure function of its parameters. */
typedef LLVMValueRef FunctionBody(const Code *code, const LLVMValueRef *params);
/* Calls a function that is never inlined, and that `body` writes on first use. */
LLVMValueRef code_call_outlined(const Code *code, const char *name, FunctionBody *body, LLVMTypeRef result,
                                int count, LLVMValueRef *args);
/* Attributes without a value, such as "noinline". */
void code_set_attribute(LLVMValueRef function, const char *name);
/* A string attribute of the kernel, or of one of its parameters. */
void code_annotate(const Code *code, LLVMAttributeIndex index, const char *name, const char *value);
/* A node of one constant, or an empty one if `value` is NULL. */
void code_set_metadata(const Code *code, LLVMValueRef instruction, const char *kind, LLVMValueRef value);

typedef enum AsmKind {
    ASM_PURE,    /* may be merged, moved and deleted */
    ASM_ORDERED, /* stays in order with every other effect, and under the same control flow */
} AsmKind;

LLVMValueRef code_asm(const Code *code, AsmKind kind, const char *text, const char *constraints,
                      LLVMTypeRef result, int count, LLVMValueRef *args);

LLVMBasicBlockRef code_new_block(const Code *code, const char *name);
/* A variable of the kernel. It ends up in a register if it is only loaded and stored whole. */
LLVMValueRef code_variable(const Code *code, LLVMTypeRef type);

/* Code between these two runs only where `condition` holds. NULL means always, and makes no branch. */
typedef struct Branch {
    LLVMBasicBlockRef from, taken, join;
} Branch;

Branch code_if(const Code *code, LLVMValueRef condition);
void code_end_if(const Code *code, Branch *branch);
/* Straight after code_end_if: `inside` if the branch was taken, else `otherwise`. */
LLVMValueRef code_merge(const Code *code, const Branch *branch, LLVMValueRef inside, LLVMValueRef otherwise);
