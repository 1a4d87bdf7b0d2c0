/* The functions that NVIDIA's driver gives a kernel: vprintf and __assertfail. */
#include "runtime/sim/nvidia/state.h"
#include "runtime/sim/rewrite.h"

#include <string.h>

/* Arguments lie in a buffer, each aligned to its size. */
static uint64_t take_argument(Thread *thread, uint64_t *cursor, uint32_t size) {
    uint64_t bits = 0, address = (*cursor + size - 1) / size * size;
    sim_read(thread, sim_locate(thread, SPACE_GENERIC, address, size, size, "read of a value to print"),
             &bits, ACCESS_LOAD);
    *cursor = address + size;
    return bits;
}

/* Prints the conversion that starts at `format`, and returns where it ends. */
static const char *print_conversion(Thread *thread, FILE *output, const char *format, uint64_t *cursor) {
    char spec[32];
    size_t style = 1 + strspn(format + 1, "#0- +.123456789"), length = strspn(format + style, "hl");
    char conversion = format[style + length];
    if (!conversion || !strchr("%cdiouxXpeEfFgGaAs", conversion) || style + length + 2 > sizeof spec)
        sim_fault(thread, SIM_UNSUPPORTED, "the simulator cannot print the format '%s'", format);
    bool is_integer = strchr("diouxX", conversion), is_long = is_integer && format[style] == 'l';
    snprintf(spec, sizeof spec, "%.*s%c", (int)(style + (is_integer ? length : 0)), format, conversion);
    if (conversion == '%')
        fputc('%', output);
    else if (conversion == 's')
        fprintf(output, spec, sim_locate_string(thread, take_argument(thread, cursor, 8)));
    else if (conversion == 'p' || is_long)
        fprintf(output, spec, take_argument(thread, cursor, 8));
    else if (conversion == 'c' || is_integer)
        fprintf(output, spec, (uint32_t)take_argument(thread, cursor, 4));
    else
        fprintf(output, spec, float_decode(&float_f64, take_argument(thread, cursor, 8)));
    return format + style + length + 1;
}

static void print(Thread *thread) {
    FILE *chosen = thread->cluster->launch->request->output, *output = chosen ? chosen : stdout;
    const char *format = sim_locate_string(thread, thread->frame[0]);
    uint64_t cursor = thread->frame[1];
    while (*format) {
        size_t plain = strcspn(format, "%");
        fwrite(format, 1, plain, output);
        format += plain;
        if (*format)
            format = print_conversion(thread, output, format, &cursor);
    }
    thread->frame[0] = 0;
}

/* Its arguments are the message, the file, the line and the function. */
static void fail_assertion(Thread *thread) {
    const char *message = sim_locate_string(thread, thread->frame[0]);
    Site site = *thread->site;
    if (!site.location.line) {
        site.location = (Location){sim_locate_string(thread, thread->frame[1]), (int)thread->frame[2], 0};
        thread->site = &site;
    }
    sim_fault(thread, SIM_ASSERT_FAILED, "assertion failed: %s", message);
}

static const struct {
    const char *name;
    int argument_count;
    Handler *run;
} functions[] = {{"vprintf", 2, print}, {"__assertfail", 5, fail_assertion}};

bool sim_ptx_rewrite_system_call(Rewriter *rewriter, const char *name) {
    int count = (int)LLVMGetNumArgOperands(rewriter->instruction);
    for (int i = 0; i < COUNT_OF(functions); i++) {
        if (strcmp(functions[i].name, name) != 0 || functions[i].argument_count != count)
            continue;
        for (int slot = 0; slot < count; slot++)
            sim_put(rewriter, slot, LLVMGetOperand(rewriter->instruction, slot));
        sim_call(rewriter, functions[i].run, NULL, count);
        sim_finish_call(rewriter);
        return true;
    }
    return false;
}
