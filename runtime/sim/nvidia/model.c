/* The NVIDIA model: binds the operands of inline assembly and intrinsics to frame slots, and runs the
 * programs. */
#include "runtime/sim/nvidia/state.h"
#include "runtime/sim/rewrite.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* What a register holds until it is written: a NaN as a float of any width. */
static const uint64_t unset_register = 0x7ffa7ffa7ffa7ffa;

typedef struct Call {
    const PtxProgram *program;
    VEC(int) unset_results;
} Call;

static void run_call(Thread *thread) {
    const Call *call = thread->site->data;
    VEC_EACH(slot, &call->unset_results)
        thread->frame[*slot] = unset_register;
    ThreadState *state = thread_state(thread);
    for (state->next_instruction = 0; state->next_instruction < call->program->instructions.count;) {
        const PtxInstruction *in = &call->program->instructions.items[state->next_instruction++];
        sim_budget(thread)->spent += BUDGET_PTX_WORK;
        if (ptx_value(thread, &in->guard) & 1)
            in->op->run(thread, in);
    }
}

const PtxProgram *sim_ptx_running_program(const Thread *thread) {
    return ((const Call *)thread->site->data)->program;
}

/* What `$n` stands for. Results come first, in the slots of the same numbers. */
typedef struct Binding {
    int slot;           /* -1 for a constant that is written into the text */
    LLVMValueRef value; /* NULL for a result */
    bool is_predicate;
} Binding;

typedef struct Bindings {
    Binding *items;
    int result_count, count;
} Bindings;

static bool bind_in_order(Rewriter *rewriter, LLVMValueRef call, Bindings *out) {
    LLVMTypeRef type = LLVMTypeOf(call);
    bool is_struct = LLVMGetTypeKind(type) == LLVMStructTypeKind;
    out->result_count =
        is_struct ? (int)LLVMCountStructElementTypes(type) : LLVMGetTypeKind(type) != LLVMVoidTypeKind;
    out->count = out->result_count + (int)LLVMGetNumArgOperands(call);
    out->items = ARENA_NEW(rewriter->scratch, Binding, out->count);
    for (int i = 0; i < out->count; i++) {
        LLVMValueRef value = i < out->result_count ? NULL : LLVMGetOperand(call, i - out->result_count);
        if (!sim_fits_word(rewriter, value       ? LLVMTypeOf(value)
                                     : is_struct ? LLVMStructGetTypeAtIndex(type, i)
                                                 : type))
            return sim_refuse(rewriter, "the simulator does not model operands of over 64 bits");
        out->items[i] = (Binding){.slot = i, .value = value};
    }
    return true;
}

static bool apply_constraints(Rewriter *rewriter, const char *constraint, Bindings *bindings) {
    for (int i = 0; i < bindings->count && *constraint; i++) {
        Binding *binding = &bindings->items[i];
        int length = (int)strcspn(constraint, ",");
        const char *letter = constraint + strspn(constraint, "=&");
        if (isdigit(*letter))
            binding->slot = (int)strtol(letter, NULL, 10);
        else if (strchr("ni", *letter) && binding->value && LLVMIsAConstantInt(binding->value))
            binding->slot = -1;
        else if (!strchr("bchrlfd", *letter))
            return sim_refuse(rewriter, "the simulator does not model the constraint '%.*s'", length,
                              constraint);
        if (binding->slot >= bindings->count)
            return sim_refuse(rewriter, "operand %d of the assembly is tied to one that does not exist", i);
        binding->is_predicate =
            isdigit(*letter) ? bindings->items[binding->slot].is_predicate : *letter == 'b';
        constraint += length + (constraint[length] == ',');
    }
    return true;
}

/* Resolves LLVM's `$` escapes. NULL if refused. */
static const char *substitute(Rewriter *rewriter, const char *source, const Bindings *bindings) {
    Text text = {.arena = rewriter->scratch};
    for (;;) {
        size_t plain = strcspn(source, "$");
        text_append(&text, source, plain);
        source += plain;
        if (!*source++)
            return text.chars;
        if (*source == '$') {
            text_append(&text, source++, 1);
            continue;
        }
        bool is_braced = *source == '{';
        char *end;
        unsigned long number = strtoul(source + is_braced, &end, 10);
        /* `${:uid}` has no number, and may stand for nothing, since no other assembly sees this one's names.
         */
        bool has_number = end != source + is_braced;
        if (has_number ? number >= (unsigned)bindings->count : !is_braced) {
            sim_refuse(rewriter, "the assembly names an operand that it does not have");
            return NULL;
        }
        if (has_number && bindings->items[number].slot >= 0)
            text_printf(&text, "#%s%d", bindings->items[number].is_predicate ? "p" : "",
                        bindings->items[number].slot);
        else if (has_number)
            text_printf(&text, "%lld", LLVMConstIntGetSExtValue(bindings->items[number].value));
        source = is_braced ? strchrnul(end, '}') : end;
        source += is_braced && *source;
    }
}

static const PtxProgram *find_program(Rewriter *rewriter, const char *text, int slot_count) {
    const char *key = arena_printf(rewriter->scratch, "%d %s", slot_count, text);
    const PtxProgram *program = table_find(&rewriter->programs, key, strlen(key));
    if (!program) {
        program = sim_ptx_parse(rewriter, text, slot_count);
        table_insert(&rewriter->programs, key, strlen(key), program);
    }
    return program;
}

static bool call_program(Rewriter *rewriter, const char *source, const Bindings *bindings) {
    Arena *arena = &rewriter->kernel->arena;
    const char *text = substitute(rewriter, source, bindings);
    Call *call = ARENA_NEW(arena, Call, 1);
    call->program = text ? find_program(rewriter, text, bindings->count) : NULL;
    if (!call->program)
        return false;
    bool *is_set = ARENA_NEW(rewriter->scratch, bool, bindings->count);
    for (const Binding *each = bindings->items; each < bindings->items + bindings->count; each++) {
        if (!each->value || each->slot < 0 || LLVMIsUndef(each->value))
            continue;
        sim_put(rewriter, each->slot, each->value);
        is_set[each->slot] = true;
    }
    for (int slot = 0; slot < bindings->result_count; slot++)
        if (!is_set[slot])
            VEC_PUSH(arena, &call->unset_results, slot);
    sim_call(rewriter, run_call, call, call->program->slot_count);
    sim_finish_call(rewriter);
    return true;
}

static bool rewrite_call(Rewriter *rewriter, LLVMValueRef call) {
    LLVMValueRef callee = LLVMGetCalledValue(call);
    Bindings bindings;
    if (!bind_in_order(rewriter, call, &bindings))
        return false;
    if (LLVMIsAInlineAsm(callee)) {
        size_t length;
        return apply_constraints(rewriter, LLVMGetInlineAsmConstraintString(callee, &length), &bindings) &&
               call_program(rewriter, LLVMGetInlineAsmAsmString(callee, &length), &bindings);
    }
    const char *name = sim_value_name(callee);
    const char *source = sim_ptx_for_intrinsic(rewriter->scratch, name, bindings.count);
    if (source)
        return call_program(rewriter, source, &bindings);
    return sim_ptx_rewrite_system_call(rewriter, name) ||
           sim_refuse(rewriter, "the simulator does not model %s", name);
}

static int count_engines(const SimKernel *kernel) {
    return MBARRIER_ENGINES + 2 * kernel->cluster_size * kernel->threads / PTX_LANES;
}

static ClusterState *create_state(Cluster *cluster) {
    Arena *arena = &cluster->launch->arena;
    for (int i = 0; i < cluster->thread_count; i++)
        cluster->threads[i].state = ARENA_NEW(arena, ThreadState, 1);
    for (int i = 0; i < cluster->launch->kernel->cluster_size; i++)
        cluster->programs[i].state = ARENA_NEW(arena, ProgramState, 1);
    ClusterState *state = ARENA_NEW(arena, ClusterState, 1);
    state->warps = ARENA_NEW(arena, WarpState, cluster->warp_count);
    return state;
}

static void start_cluster(Cluster *cluster) {
    if (!cluster->state)
        cluster->state = create_state(cluster);
    ClusterState *state = cluster->state;
    sim_barrier_reset(cluster, &state->barrier);
    for (WarpState *warp = state->warps; warp < state->warps + cluster->warp_count; warp++) {
        *warp = (WarpState){.sums = warp->sums, .free_sums = warp->free_sums};
        warp->sums.count = warp->free_sums.count = 0;
    }
    state->mbarrier_count = 0;
    for (int i = 0; i < cluster->launch->kernel->cluster_size; i++)
        ((ProgramState *)cluster->programs[i].state)->named_in_use = 0;
}

static void end_thread(Thread *thread) {
    ThreadState *state = thread_state(thread);
    if (state->bulk_stores.copies.count)
        sim_fault(
            thread, SIM_RACE,
            "the thread ends while a bulk copy that it started still reads shared memory; a wait is missing");
    if (!thread->cluster->live_threads)
        sim_ptx_check_mbarriers_idle(thread);
    sim_ptx_leave_barriers(thread);
    state->loads.copies.count = state->loads.commits.count = state->bulk_stores.commits.count = 0;
    state->failed_wait = NULL;
}

const Model sim_nvidia_model = {
    .backend = "cuda",
    .rewrite_call = rewrite_call,
    .check_tensor_map = sim_ptx_check_tensor_map,
    .count_engines = count_engines,
    .start_cluster = start_cluster,
    .end_thread = end_thread,
};
