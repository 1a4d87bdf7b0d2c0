/* The functions of ockl that send a message to the host in parts: a format, and then its arguments. The real
 * ones are linked only into machine code. */
#include "runtime/sim/amd/amd.h"
#include "runtime/sim/print.h"

/* The first operand of each part is what beginning the message returned. */
enum { STREAM_OUTPUT, STREAM_ERROR };
enum { MOST_ARGUMENTS = 7 };

static void run_begin(Thread *thread, const AmdCall *call) {
    ((AmdThread *)thread->state)->message.count = 0;
    amd_set(thread, call->op->variant);
}

static uint64_t take_argument(Thread *thread, uint64_t *cursor, uint32_t size) {
    (void)size;
    const AmdThread *state = thread->state;
    if (*cursor >= (uint64_t)state->message.count)
        sim_fault(thread, SIM_ILLEGAL, "a message has fewer arguments than its format needs");
    return state->message.items[(*cursor)++];
}

/* Only a failed assertion writes to standard error, and its text comes last. */
static void add_part(Thread *thread, const AmdCall *call, int first, uint64_t count) {
    AmdThread *state = thread->state;
    for (uint64_t i = 0; i < count && i < MOST_ARGUMENTS; i++)
        VEC_PUSH(sim_arena(thread), &state->message, amd_get(thread, call, first + (int)i));
    uint64_t stream = amd_get(thread, call, 0), cursor = 0;
    amd_set(thread, stream);
    if (!amd_get(thread, call, call->operand_count - 1))
        return;
    uint64_t format = take_argument(thread, &cursor, sizeof format);
    if (stream == STREAM_ERROR)
        sim_fail_assertion(thread, state->message.items[state->message.count - 1]);
    sim_print(thread, format, take_argument, cursor);
}

static void run_add_string(Thread *thread, const AmdCall *call) {
    if (strlen(sim_locate_string(thread, amd_get(thread, call, 1))) + 1 != amd_get(thread, call, 2))
        sim_fault(thread, SIM_ILLEGAL, "a string in a message is not as long as it is said to be");
    add_part(thread, call, 1, 1);
}

static void run_add_arguments(Thread *thread, const AmdCall *call) {
    add_part(thread, call, 2, amd_get(thread, call, 1));
}

static bool has_operands(const AmdCall *call) {
    return call->result.bytes && (call->op->run == run_begin || call->operand_count == call->op->variant);
}

const AmdOp *sim_amd_find_message_op(const char *name) {
    static const AmdOp ops[] = {
        {"__ockl_fprintf_stdout_begin", run_begin, .is_well_formed = has_operands, .variant = STREAM_OUTPUT},
        {"__ockl_fprintf_stderr_begin", run_begin, .is_well_formed = has_operands, .variant = STREAM_ERROR},
        {"__ockl_fprintf_append_string_n", run_add_string, .is_well_formed = has_operands, .variant = 4},
        {"__ockl_fprintf_append_args", run_add_arguments, .is_well_formed = has_operands,
         .variant = MOST_ARGUMENTS + 3},
    };
    for (int i = 0; i < COUNT_OF(ops); i++)
        if (!strcmp(ops[i].name, name))
            return &ops[i];
    return NULL;
}
