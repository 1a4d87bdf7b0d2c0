/* The functions that NVIDIA's driver gives a kernel: vprintf and __assertfail. */
#include "runtime/sim/nvidia/state.h"
#include "runtime/sim/print.h"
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

static void print(Thread *thread) {
    sim_print(thread, thread->frame[0], take_argument, thread->frame[1]);
    thread->frame[0] = 0;
}

/* Its arguments are the message, the file, the line and the function. */
static void fail_assertion(Thread *thread) {
    Site site = *thread->site;
    if (!site.location.line) {
        site.location = (Location){sim_locate_string(thread, thread->frame[1]), (int)thread->frame[2], 0};
        thread->site = &site;
    }
    sim_fail_assertion(thread, thread->frame[0]);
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
