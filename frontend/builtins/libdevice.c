/* tl.extra.libdevice: the overloads of each function, under NVIDIA's symbols.
 * An overload is written `operands>result:symbol`, with a letter for each type. */
#include "frontend/builtins/builtin.h"

#include <string.h>

enum { GIVES_BOOL = 1, MOST_OPERANDS = 4 };

static Dtype dtype_of_letter(char letter) {
    if (letter == 'f' || letter == 'd')
        return DTYPE_OF(letter == 'f' ? SCALAR_F32 : SCALAR_F64);
    return dtype_integer(letter == 'i' || letter == 'u' ? 32 : 64, letter == 'u' || letter == 'U');
}

/* Triton wants an exact match. Failing one, a constant may take another type of its kind or above. */
static bool accepts(Dtype wanted, const Value *argument, bool exactly) {
    Dtype own = argument->dtype;
    if (argument->kind == VALUE_TENSOR)
        return dtype_equal(own, wanted);
    if (!tensor_dtype_of(argument, &own))
        return false;
    if (exactly)
        return dtype_equal(own, wanted);
    return dtype_is_float(wanted) || (value_is_integer(argument) && argument->integer >= dtype_min(wanted) &&
                                      argument->integer <= dtype_max(wanted));
}

static const char *next_overload(const char *overload) {
    overload += strcspn(overload, " ");
    return overload + strspn(overload, " ");
}

static const char *find_overload(const Call *call, bool exactly) {
    for (const char *overload = call->builtin->data; *overload; overload = next_overload(overload)) {
        bool matches = true;
        for (int i = 0; i < call->signature->count; i++)
            matches &= accepts(dtype_of_letter(overload[i]), call->arguments[i].value, exactly);
        if (matches)
            return overload;
    }
    return NULL;
}

static const Value *fail_overload(Evaluator *ev, const Call *call) {
    Text offered = {.arena = ev->arena}, given = {.arena = ev->arena};
    for (const char *overload = call->builtin->data; *overload; overload = next_overload(overload)) {
        text_printf(&offered, "%s(", offered.length ? " or " : "");
        for (int i = 0; i < call->signature->count; i++)
            text_printf(&offered, "%s%s", i ? ", " : "", dtype_name(ev->arena, dtype_of_letter(overload[i])));
        text_printf(&offered, ")");
    }
    for (int i = 0; i < call->signature->count; i++)
        text_printf(&given, "%s%s", i ? " and " : "", value_describe(ev, call->arguments[i].value));
    return call_fail(call, NULL, "takes %s, not %s; cast with .to()", offered.chars, given.chars);
}

static const Value *libdevice_function(Evaluator *ev, const Call *call) {
    const char *overload = find_overload(call, true);
    overload = overload ? overload : find_overload(call, false);
    if (!overload)
        return fail_overload(ev, call);
    int count = call->signature->count;
    const Value *operands[MOST_OPERANDS];
    for (int i = 0; i < count; i++) {
        const Value *argument = call->arguments[i].value;
        operands[i] = argument->kind == VALUE_TENSOR
                          ? argument
                          : tensor_constant(ev, argument, dtype_of_letter(overload[i]));
    }
    const char *name = strchr(overload, ':') + 1;
    const char *symbol = arena_printf(ev->arena, "__nv_%.*s", (int)strcspn(name, " "), name);
    const Value *result =
        foreign_call(ev, symbol, value_tuple(ev, count, operands), dtype_of_letter(overload[count + 1]));
    return call->builtin->variant == GIVES_BOOL ? tensor_cast(ev, result, DTYPE_BOOL) : result;
}

// clang-format off
#define PARAMETERS_1 "arg0"
#define PARAMETERS_2 "arg0 arg1"
#define PARAMETERS_3 "arg0 arg1 arg2"
#define PARAMETERS_4 "arg0 arg1 arg2 arg3"
#define ROW(name, arity, overloads) {name, HOME_LIBDEVICE, PARAMETERS_##arity, libdevice_function, 0, overloads}
#define TEST(name, overloads) {name, HOME_LIBDEVICE, PARAMETERS_1, libdevice_function, GIVES_BOOL, overloads}
/* One overload, whose symbol is the function's name. */
#define ONLY(name, arity, types) ROW(name, arity, types ":" name)
/* As in C's math.h: `name` for fp64 and `namef` for fp32. */
#define PAIR(name, arity, single, wide) ROW(name, arity, single ":" name "f " wide ":" name)
#define REAL1(name) PAIR(name, 1, "f>f", "d>d")
#define REAL2(name) PAIR(name, 2, "ff>f", "dd>d")
#define REAL3(name) PAIR(name, 3, "fff>f", "ddd>d")
#define REAL4(name) PAIR(name, 4, "ffff>f", "dddd>d")
/* What exists for each rounding: to nearest, to zero, down and up. */
#define ROUNDED1(name) ROW(name, 1, "f>f:f" name " d>d:d" name)
#define ROUNDED2(name) ROW(name, 2, "ff>f:f" name " dd>d:d" name)
#define ROUNDED(mode) \
    ROUNDED2("add" mode), ROUNDED2("sub" mode), ROUNDED2("mul" mode), ROUNDED2("div" mode), \
    ROUNDED1("rcp" mode), ROUNDED1("sqrt" mode), ROW("fma" mode, 3, "fff>f:fmaf" mode " ddd>d:fma" mode), \
    ONLY("double2float" mode, 1, "d>f"), ONLY("double2int" mode, 1, "d>i"), ONLY("double2uint" mode, 1, "d>i"), \
    ONLY("double2ll" mode, 1, "d>l"),    ONLY("double2ull" mode, 1, "d>l"), ONLY("float2int" mode, 1, "f>i"), \
    ONLY("float2uint" mode, 1, "f>i"),   ONLY("float2ll" mode, 1, "f>l"),   ONLY("float2ull" mode, 1, "f>l"), \
    ONLY("int2float" mode, 1, "i>f"),    ONLY("uint2float" mode, 1, "u>f"), ONLY("ll2float" mode, 1, "l>f"), \
    ONLY("ull2float" mode, 1, "U>f"),    ONLY("ll2double" mode, 1, "l>d"),  ONLY("ull2double" mode, 1, "U>d")

const Builtin libdevice_builtins[] = {
    REAL1("floor"), REAL1("ceil"), REAL1("trunc"), REAL1("rint"), REAL1("nearbyint"), REAL1("round"),
    REAL1("sqrt"), REAL1("rsqrt"), REAL1("cbrt"), REAL1("rcbrt"),
    REAL1("exp"), REAL1("exp2"), REAL1("exp10"), REAL1("expm1"),
    REAL1("log"), REAL1("log2"), REAL1("log10"), REAL1("log1p"), REAL1("logb"),
    REAL1("sin"), REAL1("cos"), REAL1("tan"), REAL1("sinpi"), REAL1("cospi"),
    REAL1("asin"), REAL1("acos"), REAL1("atan"), REAL2("atan2"),
    REAL1("sinh"), REAL1("cosh"), REAL1("tanh"), REAL1("asinh"), REAL1("acosh"), REAL1("atanh"),
    REAL1("erf"), REAL1("erfinv"), REAL1("erfc"), REAL1("erfcx"), REAL1("erfcinv"),
    REAL1("normcdf"), REAL1("normcdfinv"), REAL1("lgamma"), REAL1("tgamma"),
    REAL1("j0"), REAL1("j1"), REAL1("y0"), REAL1("y1"), REAL1("cyl_bessel_i0"), REAL1("cyl_bessel_i1"),
    REAL2("copysign"), REAL2("nextafter"), REAL2("fmod"), REAL2("remainder"), REAL2("fdim"), REAL3("fma"),
    REAL2("hypot"), REAL2("rhypot"), REAL3("norm3d"), REAL3("rnorm3d"), REAL4("norm4d"), REAL4("rnorm4d"),
    PAIR("jn", 2, "if>f", "id>d"), PAIR("yn", 2, "if>f", "id>d"),
    PAIR("ldexp", 2, "fi>f", "di>d"), PAIR("scalbn", 2, "fi>f", "di>d"), PAIR("ilogb", 1, "f>i", "d>i"),
    PAIR("llrint", 1, "f>l", "d>l"), PAIR("llround", 1, "f>l", "d>l"),
    ROW("pow", 2, "fi>f:powif di>d:powi ff>f:powf dd>d:pow"),
    ROW("abs", 1, "i>i:abs l>l:llabs f>f:fabsf d>d:fabs"),
    ROW("signbit", 1, "f>i:signbitf d>i:signbitd"),
    TEST("isnan", "f>i:isnanf d>i:isnand"), TEST("isinf", "f>i:isinff d>i:isinfd"),
    TEST("finitef", "f>i:finitef"), TEST("isfinited", "d>i:isfinited"),

    ONLY("fast_sinf", 1, "f>f"), ONLY("fast_cosf", 1, "f>f"), ONLY("fast_tanf", 1, "f>f"),
    ONLY("fast_expf", 1, "f>f"), ONLY("fast_exp10f", 1, "f>f"), ONLY("fast_powf", 2, "ff>f"),
    ONLY("fast_logf", 1, "f>f"), ONLY("fast_log2f", 1, "f>f"), ONLY("fast_log10f", 1, "f>f"),
    ROW("fast_dividef", 2, "ff>f:fast_fdividef"), ROW("fast_tanhf", 1, "f>f:tanhf"),
    ONLY("saturatef", 1, "f>f"), ONLY("rcp64h", 1, "d>d"), ROW("rsqrt_rn", 1, "f>f:frsqrt_rn"),

    ROUNDED("_rn"), ROUNDED("_rz"), ROUNDED("_rd"), ROUNDED("_ru"),
    ONLY("int2double_rn", 1, "i>d"), ONLY("uint2double_rn", 1, "u>d"),
    ONLY("hiloint2double", 2, "ii>d"), ONLY("double2loint", 1, "d>i"), ONLY("double2hiint", 1, "d>i"),
    ONLY("int_as_float", 1, "i>f"), ONLY("uint_as_float", 1, "u>f"), ONLY("longlong_as_double", 1, "l>d"),
    ONLY("float_as_int", 1, "f>i"), ONLY("float_as_uint", 1, "f>i"), ONLY("double_as_longlong", 1, "d>l"),

    ROW("clz", 1, "i>i:clz l>i:clzll"), ROW("popc", 1, "i>i:popc l>i:popcll"),
    ROW("ffs", 1, "i>i:ffs l>i:ffsll"), ROW("brev", 1, "i>i:brev l>l:brevll"), ONLY("byte_perm", 3, "iii>i"),
    ROW("mulhi", 2, "ii>i:mulhi uu>u:umulhi ll>l:mul64hi UU>U:umul64hi"),
    ROW("mul24", 2, "ii>i:mul24 uu>u:umul24"), ROW("sad", 3, "iiu>i:sad uuu>u:usad"),
    ROW("hadd", 2, "ii>i:hadd uu>u:uhadd"), ROW("rhadd", 2, "ii>i:rhadd uu>u:urhadd"),
    {0},
};
// clang-format on
