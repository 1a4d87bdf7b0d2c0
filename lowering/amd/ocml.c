/* libdevice's functions by way of AMD's library, ocml, and the settings that AMD's libraries ask for. */
#include "ir/integers.h"
#include "lowering/amd/amd.h"

#include <string.h>

static const char libdevice_prefix[] = "__nv_";

/* Whole names that follow no rule. */
static const char *const irregular[][2] = {
    {"erf", "erf_f64"},
    {"normcdf", "ncdf_f64"},
    {"signbitd", "signbit_f64"},
    {"isnand", "isnan_f64"},
    {"isinfd", "isinf_f64"},
    {"finitef", "isfinite_f32"},
    {"isfinited", "isfinite_f64"},
    {"frsqrt_rn", "rsqrt_f32"},
    {"fast_powf", "powr_f32"},
    {"fast_tanf", "tan_f32"},
    {"fsqrt_rn", "sqrt_f32"},
    {"dsqrt_rn", "sqrt_f64"},
    {"fmaf_rn", "fma_f32"},
    {"fma_rn", "fma_f64"},
};

/* Starts of names. Of two that match, the first counts. */
static const char *const renamed[][2] = {
    {"normcdf", "ncdf"},  {"cyl_bessel_", ""},  {"norm3d", "len3"}, {"norm4d", "len4"},
    {"rnorm3d", "rlen3"}, {"rnorm4d", "rlen4"}, {"powi", "pown"},   {"fast_", "native_"},
};

/* libdevice has fadd_rz, dadd_rz, fmaf_rz and fma_rz, where ocml has add_rtz_f32 and so on. */
static const char *rounded_name(Arena *arena, const char *name, size_t length) {
    static const char modes[] = "nzdu", ocml_modes[] = "eznp";
    const char *mode =
        length > 5 && strncmp(name + length - 3, "_r", 2) == 0 ? strchr(modes, name[length - 1]) : NULL;
    if (!mode || !strchr("fd", *name) || strchr(name, '2'))
        return NULL;
    bool is_fma = strncmp(name, "fma", 3) == 0, is_f32 = name[is_fma ? 3 : 0] == 'f';
    return arena_printf(arena, "%.*s_rt%c_f%d", is_fma ? 3 : (int)length - 4, name + !is_fma,
                        ocml_modes[mode - modes], is_f32 ? 32 : 64);
}

static const char *ocml_name(Arena *arena, const char *name) {
    for (int i = 0; i < COUNT_OF(irregular); i++)
        if (strcmp(name, irregular[i][0]) == 0)
            return irregular[i][1];
    const char *rounded = rounded_name(arena, name, strlen(name)), *start = "";
    if (rounded)
        return rounded;
    bool is_f32 = name[strlen(name) - 1] == 'f';
    for (int i = 0; i < COUNT_OF(renamed); i++) {
        if (strncmp(name, renamed[i][0], strlen(renamed[i][0])) == 0) {
            start = renamed[i][1];
            name += strlen(renamed[i][0]);
            break;
        }
    }
    return arena_printf(arena, "%s%.*s_f%d", start, (int)strlen(name) - is_f32, name, is_f32 ? 32 : 64);
}

const char *amd_libdevice_name(const char *symbol) {
    size_t length = strlen(libdevice_prefix);
    return strncmp(symbol, libdevice_prefix, length) == 0 && symbol[length] ? symbol + length : NULL;
}

const char *amd_library_symbol(Arena *arena, const char *symbol) {
    const char *name = amd_libdevice_name(symbol);
    return name ? arena_printf(arena, "__ocml_%s", ocml_name(arena, name)) : symbol;
}

void amd_configure_library(const Code *code) {
    const struct {
        const char *name;
        int value;
    } settings[] = {
        {"__oclc_ISA_version", code->target->generation},
        {"__oclc_ABI_version", CODE_OBJECT_VERSION},
        {"__oclc_wavefrontsize64", code->target->warp_size == 64},
        {"__oclc_wavefrontsize_log2", log2_ceil(code->target->warp_size)},
        {"__oclc_correctly_rounded_sqrt32", true},
        {"__oclc_daz_opt", false},
        {"__oclc_finite_only_opt", false},
        {"__oclc_unsafe_math_opt", false},
    };
    for (int i = 0; i < COUNT_OF(settings); i++) {
        LLVMValueRef global = LLVMGetNamedGlobal(code->module, settings[i].name);
        if (global)
            LLVMSetInitializer(global,
                               LLVMConstInt(LLVMGlobalGetValueType(global), settings[i].value, false));
    }
    for (LLVMValueRef global = LLVMGetFirstGlobal(code->module); global; global = LLVMGetNextGlobal(global))
        if (!LLVMIsDeclaration(global))
            LLVMSetLinkage(global, LLVMPrivateLinkage);
}
