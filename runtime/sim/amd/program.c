/* A thread's place in the launch, and the barrier.
 *
 * s_barrier does not wait for accesses in flight. So it passes on only what a thread did before its last
 * release fence, and others may rely on that only after their next acquire fence. */
#include "runtime/sim/amd/amd.h"
#include "runtime/sim/rewrite.h"

/* The hidden arguments of code objects from version 5 on (LLVM's AMDGPU guide). The rest read as poison. */
typedef struct HiddenArguments {
    uint32_t block_count[3];
    uint16_t group_size[3], remainder[3];
    uint8_t rest[232];
} HiddenArguments;

static void run_thread_id(Thread *thread, const AmdCall *call) {
    amd_set(thread, call->op->variant ? 0 : thread->index);
}

static void run_program_id(Thread *thread, const AmdCall *call) {
    amd_set(thread, thread->program->id[call->op->variant]);
}

static void run_hidden_arguments(Thread *thread, const AmdCall *call) {
    const uint32_t *grid = thread->cluster->launch->request->grid;
    HiddenArguments *hidden = (HiddenArguments *)thread->frame[call->result.slot];
    *hidden =
        (HiddenArguments){{grid[0], grid[1], grid[2]}, .group_size = {sim_kernel(thread)->threads, 1, 1}};
    memset(hidden->rest, SIM_POISON, sizeof hidden->rest);
}

static uint64_t wave_bit(const Thread *thread) {
    return (uint64_t)1 << thread->warp->index;
}

void sim_amd_leave_barrier(Thread *thread) {
    Barrier *barrier = &((AmdProgram *)thread->program->state)->barrier;
    if (barrier->arrived && barrier->arrived >= thread->program->live_warps)
        sim_barrier_open(thread->cluster, barrier);
}

static void run_barrier(Thread *leader, const AmdCall *call) {
    (void)call;
    AmdProgram *program = leader->program->state;
    Barrier *barrier = &program->barrier;
    for (int lane = 0; lane < sim_kernel(leader)->target->warp_size; lane++) {
        const Thread *thread = &leader->warp->threads[lane];
        race_advance(leader->cluster, barrier->gathered, thread->agent,
                     ((AmdThread *)thread->state)->released);
    }
    uint32_t phase = barrier->phase;
    barrier->arrived++;
    sim_amd_leave_barrier(leader);
    while (barrier->phase == phase)
        sim_wait(leader, &barrier->waiters, "a barrier");
    program->unacquired |= wave_bit(leader);
}

static void release(Thread *thread) {
    ((AmdThread *)thread->state)->released = thread->cluster->now++;
}

static void acquire(Thread *thread) {
    AmdProgram *program = thread->program->state;
    if (program->unacquired & wave_bit(thread))
        race_join(thread->cluster, thread->warp->clock, program->barrier.released);
    program->unacquired &= ~wave_bit(thread);
}

static bool reaches_other_waves(const Rewriter *rewriter) {
    static const char *const narrow[] = {"singlethread", "singlethread-one-as", "wavefront",
                                         "wavefront-one-as"};
    for (int i = 0; i < COUNT_OF(narrow); i++)
        if (LLVMGetSyncScopeID(rewriter->context, narrow[i], strlen(narrow[i])) ==
            LLVMGetAtomicSyncScopeID(rewriter->instruction))
            return false;
    return true;
}

void sim_amd_rewrite_fence(Rewriter *rewriter) {
    if (!rewriter->kernel->shared_bytes || !reaches_other_waves(rewriter))
        return;
    LLVMAtomicOrdering ordering = LLVMGetOrdering(rewriter->instruction);
    if (ordering != LLVMAtomicOrderingRelease)
        sim_call(rewriter, acquire, NULL, 0);
    if (ordering != LLVMAtomicOrderingAcquire)
        sim_call(rewriter, release, NULL, 0);
}

const AmdOp sim_amd_program_ops[] = {
    {"workitem.id.x", run_thread_id, .variant = 0},
    {"workitem.id.y", run_thread_id, .variant = 1},
    {"workitem.id.z", run_thread_id, .variant = 2},
    {"workgroup.id.x", run_program_id, .variant = 0},
    {"workgroup.id.y", run_program_id, .variant = 1},
    {"workgroup.id.z", run_program_id, .variant = 2},
    {"implicitarg.ptr", run_hidden_arguments, .buffer_bytes = sizeof(HiddenArguments)},
    {"s.barrier", run_barrier, .is_collective = true},
    {.name = "iglp.opt"},
    {.name = "s.setprio"},
    {.name = "s.sleep"},
    {.name = "sched.barrier"},
    {.name = "sched.group.barrier"},
    {0},
};
