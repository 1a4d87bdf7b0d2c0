/* printf, over arguments that the kernel holds. */
#include "runtime/sim/print.h"

#include "runtime/floats.h"
#include "runtime/sim/memory.h"

#include <string.h>

/* Prints the conversion that starts at `format`, and returns where it ends. */
static const char *print_conversion(Thread *thread, FILE *output, const char *format, TakeArgument *take,
                                    uint64_t *cursor) {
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
        fprintf(output, spec, sim_locate_string(thread, take(thread, cursor, 8)));
    else if (conversion == 'p' || is_long)
        fprintf(output, spec, take(thread, cursor, 8));
    else if (conversion == 'c' || is_integer)
        fprintf(output, spec, (uint32_t)take(thread, cursor, 4));
    else
        fprintf(output, spec, float_decode(&float_f64, take(thread, cursor, 8)));
    return format + style + length + 1;
}

void sim_print(Thread *thread, uint64_t format_address, TakeArgument *take, uint64_t cursor) {
    FILE *chosen = thread->cluster->launch->request->output, *output = chosen ? chosen : stdout;
    const char *format = sim_locate_string(thread, format_address);
    while (*format) {
        sim_budget(thread)->spent += BUDGET_PRINT_WORK;
        size_t plain = strcspn(format, "%");
        fwrite(format, 1, plain, output);
        format += plain;
        if (*format)
            format = print_conversion(thread, output, format, take, &cursor);
    }
}

void sim_fail_assertion(Thread *thread, uint64_t message_address) {
    sim_fault(thread, SIM_ASSERT_FAILED, "assertion failed: %s", sim_locate_string(thread, message_address));
}
