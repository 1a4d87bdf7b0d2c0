/* Only an assembler knows how many registers a kernel takes: ptxas, or LLVM's for AMD. */
#include "tools/explain/explain.h"
#include "tools/ptxas.h"

#include <stdlib.h>
#include <string.h>

enum { REGISTER_BYTES = 4 };

static int number_after(const char *text, const char *label) {
    const char *found = strstr(text, label);
    return found ? (int)strtol(found + strlen(label), NULL, 10) : 0;
}

static Registers ask_ptxas(Arena *arena, const char *ptx) {
    Bytes cubin, report = {0};
    tcc_status *status = ptxas_assemble(arena, ptx, &cubin, &report);
    Registers registers = {0};
    if (status) {
        const char *message = report.size ? report.data : tcc_status_message(status) + strlen("error: ");
        registers.obstacle = arena_copy(arena, message, strcspn(message, "\n"));
    } else {
        registers = (Registers){number_after(report.data, ": Used "), 0,
                                number_after(report.data, "stack frame, "), "ptxas", NULL};
    }
    tcc_status_release(status);
    return registers;
}

tcc_status *explain_registers(Arena *arena, const tcc_kernel *kernel, bool is_general,
                              Registers *out_registers) {
    const Variant *variant;
    TCC_TRY(tcc_kernel_variant(kernel, is_general, arena, &variant));
    const char *assembly = variant->image.data;
    if (strcmp(tcc_kernel_backend(kernel), "cuda") == 0)
        *out_registers = ask_ptxas(arena, assembly);
    else
        *out_registers = (Registers){
            number_after(assembly, " .vgpr_count:"), number_after(assembly, " .sgpr_count:"),
            number_after(assembly, " .vgpr_spill_count:") * REGISTER_BYTES, "the code object", NULL};
    return NULL;
}
