/* The functions of libdevice that ocml lacks, because they are a few instructions: bits, integers and casts.
 */
#include "lowering/amd/amd.h"
#include "lowering/emit/casts.h"

#include <fnmatch.h>
#include <string.h>

typedef struct Request {
    const Code *code;
    const char *name, *data;
    LLVMTypeRef result;
    LLVMValueRef x, y, z;
} Request;

/* libdevice names the unsigned forms with a leading u. */
static bool is_signed(const Request *r) {
    return r->name[0] != 'u';
}

static int bits_of(const Request *r, LLVMValueRef x) {
    return code_bits(r->code, LLVMTypeOf(x));
}

static LLVMValueRef extend(const Request *r, LLVMValueRef x, int bits) {
    return LLVMBuildIntCast2(r->code->builder, x, code_int_type(r->code, bits), is_signed(r), "");
}

static LLVMValueRef same(const Request *r) {
    return r->x;
}

static LLVMValueRef intrinsic(const Request *r) {
    return CODE_INTRINSIC(r->code, r->data, r->x);
}

/* For those that could be told to give poison for their odd case. */
static LLVMValueRef total_intrinsic(const Request *r) {
    return CODE_INTRINSIC(r->code, r->data, r->x, code_int(r->code, 1, false));
}

static LLVMValueRef first_set(const Request *r) {
    return code_select(r->code, code_compare(r->code, LLVMIntEQ, r->x, 0), r->x,
                       code_with(r->code, LLVMAdd, total_intrinsic(r), 1));
}

static LLVMValueRef high_word(const Request *r) {
    return code_with(r->code, LLVMLShr, code_reinterpret(r->code, r->x, code_int_type(r->code, 64)), 32);
}

static LLVMValueRef join(const Request *r, LLVMValueRef low, LLVMValueRef high) {
    return code_reinterpret(r->code, code_vector(r->code, (LLVMValueRef[]){low, high}, 2),
                            code_int_type(r->code, 64));
}

static LLVMValueRef join_words(const Request *r) {
    return join(r, r->y, r->x);
}

static LLVMValueRef permute_bytes(const Request *r) {
    const Code *code = r->code;
    LLVMValueRef source = join(r, r->x, r->y), bytes[4];
    for (int i = 0; i < COUNT_OF(bytes); i++) {
        LLVMValueRef choice = code_with(code, LLVMAnd, code_with(code, LLVMLShr, r->z, 4ULL * i), 7);
        bytes[i] = extend(
            r, code_binary(code, LLVMLShr, source, extend(r, code_with(code, LLVMMul, choice, 8), 64)), 8);
    }
    return code_vector(code, bytes, COUNT_OF(bytes));
}

static LLVMValueRef doubly_wide(const Request *r, LLVMOpcode opcode) {
    int bits = 2 * bits_of(r, r->x);
    LLVMValueRef x = extend(r, r->x, bits);
    return code_binary(r->code, opcode, x, extend(r, r->y, bits));
}

static LLVMValueRef multiply_high(const Request *r) {
    return code_with(r->code, LLVMLShr, doubly_wide(r, LLVMMul), bits_of(r, r->x));
}

static LLVMValueRef multiply_24(const Request *r) {
    LLVMValueRef x = extend(r, extend(r, r->x, 24), 32);
    return code_binary(r->code, LLVMMul, x, extend(r, extend(r, r->y, 24), 32));
}

static LLVMValueRef average(const Request *r) {
    bool rounds_up = strchr(r->name, 'r');
    return code_with(r->code, LLVMLShr, code_with(r->code, LLVMAdd, doubly_wide(r, LLVMAdd), rounds_up), 1);
}

static LLVMValueRef add_distance(const Request *r) {
    LLVMValueRef distance =
        CODE_INTRINSIC(r->code, "llvm.abs", doubly_wide(r, LLVMSub), code_int(r->code, 1, false));
    return code_binary(r->code, LLVMAdd, extend(r, distance, 32), r->z);
}

static LLVMValueRef saturate(const Request *r) {
    LLVMValueRef positive = CODE_INTRINSIC(r->code, "llvm.maximumnum", r->x, code_float_like(r->x, 0));
    return CODE_INTRINSIC(r->code, "llvm.minimumnum", positive, code_float_like(r->x, 1));
}

static LLVMValueRef add(const Request *r) {
    return code_binary(r->code, LLVMFAdd, r->x, r->y);
}

static LLVMValueRef subtract(const Request *r) {
    return code_binary(r->code, LLVMFSub, r->x, r->y);
}

static LLVMValueRef multiply(const Request *r) {
    return code_binary(r->code, LLVMFMul, r->x, r->y);
}

static LLVMValueRef divide(const Request *r) {
    return code_binary(r->code, LLVMFDiv, r->x, r->y);
}

static LLVMValueRef divide_fast(const Request *r) {
    return code_binary(r->code, LLVMFMul, r->x, emit_approximation(r->code, APPROXIMATE_RECIPROCAL, r->y));
}

static LLVMValueRef reciprocal(const Request *r) {
    return code_binary(r->code, LLVMFDiv, code_float_like(r->x, 1), r->x);
}

static LLVMValueRef float_to_int(const Request *r) {
    return amd_scalar_hooks.float_to_int(r->code, intrinsic(r), code_bits(r->code, r->result),
                                         !strstr(r->name, "2u"));
}

static LLVMValueRef int_to_float(const Request *r) {
    return code_cast(r->code, is_signed(r) ? LLVMSIToFP : LLVMUIToFP, r->x, r->result);
}

static LLVMValueRef double_to_float(const Request *r) {
    return cast_float(r->code, r->x, SCALAR_F64, SCALAR_F32,
                      strchr(r->name, 'z') ? ROUND_TOWARD_ZERO : ROUND_NEAREST_EVEN);
}

typedef struct StandIn {
    const char *names; /* a pattern */
    const char
        *operands; /* a pattern too, over f for a float, d for a double, i for an i32 and l for an i64 */
    LLVMValueRef (*emit)(const Request *r);
    const char *data;
} StandIn;

/* Each result is then cut or reinterpreted to the type that the call has. */
// clang-format off
static const StandIn stand_ins[] = {
    {"@(*_as_*|double2loint)",          "?",          same,            NULL},
    {"double2hiint",                    "d",          high_word,       NULL},
    {"hiloint2double",                  "ii",         join_words,      NULL},
    {"?(ll)abs",                        "[il]",       total_intrinsic, "llvm.abs"},
    {"clz?(ll)",                        "[il]",       total_intrinsic, "llvm.ctlz"},
    {"ffs?(ll)",                        "[il]",       first_set,       "llvm.cttz"},
    {"popc?(ll)",                       "[il]",       intrinsic,       "llvm.ctpop"},
    {"brev?(ll)",                       "[il]",       intrinsic,       "llvm.bitreverse"},
    {"byte_perm",                       "iii",        permute_bytes,   NULL},
    {"?(u)mul?(64)hi",                  "@(ii|ll)",   multiply_high,   NULL},
    {"?(u)mul24",                       "ii",         multiply_24,     NULL},
    {"?(u)?(r)hadd",                    "ii",         average,         NULL},
    {"?(u)sad",                         "iii",        add_distance,    NULL},
    {"saturatef",                       "f",          saturate,        NULL},
    {"[fd]add_rn",                      "@(ff|dd)",   add,             NULL},
    {"[fd]sub_rn",                      "@(ff|dd)",   subtract,        NULL},
    {"[fd]mul_rn",                      "@(ff|dd)",   multiply,        NULL},
    {"[fd]div_rn",                      "@(ff|dd)",   divide,          NULL},
    {"fast_fdividef",                   "ff",         divide_fast,     NULL},
    {"@([fd]rcp_rn|rcp64h)",            "[fd]",       reciprocal,      NULL},
    {"@(*2?(u)@(int|ll)_rn|llrint?(f))", "[fd]",      float_to_int,    "llvm.rint"},
    {"*2?(u)@(int|ll)_rz",              "[fd]",       float_to_int,    "llvm.trunc"},
    {"*2?(u)@(int|ll)_rd",              "[fd]",       float_to_int,    "llvm.floor"},
    {"*2?(u)@(int|ll)_ru",              "[fd]",       float_to_int,    "llvm.ceil"},
    {"llround?(f)",                     "[fd]",       float_to_int,    "llvm.round"},
    {"?(u)@(int|ll)2@(float|double)_rn", "[il]",      int_to_float,    NULL},
    {"double2float_r[nz]",              "d",          double_to_float, NULL},
};
// clang-format on

static char type_letter(const Code *code, LLVMTypeRef type) {
    static const Scalar scalars[] = {SCALAR_F32, SCALAR_F64, SCALAR_I32, SCALAR_I64};
    int i = 0;
    while (i < COUNT_OF(scalars) && code_type(code, scalars[i]) != type)
        i++;
    return "fdilx"[i];
}

LLVMValueRef amd_library_stand_in(const Code *code, const char *symbol, LLVMTypeRef type,
                                  LLVMValueRef *args) {
    enum { MOST_OPERANDS = 3 };
    const char *name = amd_libdevice_name(symbol);
    int count = (int)LLVMCountParamTypes(type);
    if (!name || count > MOST_OPERANDS)
        return NULL;
    char letters[MOST_OPERANDS + 1] = {0};
    LLVMValueRef operands[MOST_OPERANDS] = {0};
    for (int i = 0; i < count; i++) {
        operands[i] = args[i];
        letters[i] = type_letter(code, LLVMTypeOf(args[i]));
    }
    for (const StandIn *row = stand_ins; row < stand_ins + COUNT_OF(stand_ins); row++) {
        if (fnmatch(row->names, name, FNM_EXTMATCH) != 0 ||
            fnmatch(row->operands, letters, FNM_EXTMATCH) != 0)
            continue;
        Request request = {code,        name,        row->data,  LLVMGetReturnType(type),
                           operands[0], operands[1], operands[2]};
        return code_reinterpret(code, row->emit(&request), request.result);
    }
    return NULL;
}
