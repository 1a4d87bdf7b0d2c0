/* Threads as fibers. A stack is aligned to its size and its last word names its thread, so compiled code
 * needs no hidden parameter. A thread holds a stack only while it runs: those that never wait all use the
 * same one. */
#include "runtime/sim/machine.h"

#include <sys/mman.h>

/* Boost.Context's switch, which has C linkage but no C header. */
typedef struct Transfer {
    void *from, *data;
} Transfer;
Transfer jump_fcontext(void *to, void *data);
void *make_fcontext(void *top, size_t size, void (*function)(Transfer));

enum { CACHE_LINE_BYTES = 64, STAGGERED_LINES = 32 };

#ifdef TCC_SANITIZE
#include <sanitizer/asan_interface.h>

/* AddressSanitizer must know which stack is in use. All fibers share the host thread's fake stack. */
static void leave_for(Launch *launch, const Thread *thread) {
    const void *stack = thread ? thread->stack : launch->host_stack;
    size_t bytes = thread ? launch->kernel->stack_bytes : launch->host_stack_bytes;
    __sanitizer_start_switch_fiber(&launch->fake_stack, stack, bytes);
}

static void arrive_in(Launch *launch, const Thread *thread) {
    __sanitizer_finish_switch_fiber(launch->fake_stack, thread ? &launch->host_stack : NULL,
                                    thread ? &launch->host_stack_bytes : NULL);
}

/* A fiber's last frames never return, so they are still marked. */
static void forget_frames(const Thread *thread) {
    if (thread->fiber)
        __asan_unpoison_memory_region(thread->fiber,
                                      -(uintptr_t)thread->fiber % sim_kernel(thread)->stack_bytes);
}
#else
#define leave_for(launch, thread) ((void)0)
#define arrive_in(launch, thread) ((void)0)
#define forget_frames(thread) ((void)0)
#endif

static Thread **owner_word(const void *on_stack, size_t stack_bytes) {
    return (Thread **)(((uintptr_t)on_stack | (stack_bytes - 1)) + 1) - 1;
}

bool sim_map_stacks(Cluster *cluster) {
    size_t stack_bytes = cluster->launch->kernel->stack_bytes;
    size_t bytes = (cluster->thread_count + 1) * stack_bytes;
    char *mapping =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED)
        return false;
    madvise(mapping, bytes, MADV_NOHUGEPAGE); /* most of each stack is never touched */
    cluster->mapping = mapping;
    cluster->mapping_bytes = bytes;
    cluster->free_stacks = ARENA_NEW(&cluster->launch->arena, char *, cluster->thread_count);
    char *first = mapping + (-(uintptr_t)mapping & (stack_bytes - 1));
    for (int i = 0; i < cluster->thread_count; i++)
        cluster->free_stacks[cluster->free_stack_count++] = first + i * stack_bytes;
    return true;
}

void sim_unmap_stacks(Cluster *cluster) {
    for (int i = 0; i < cluster->thread_count; i++)
        forget_frames(&cluster->threads[i]);
    munmap(cluster->mapping, cluster->mapping_bytes);
}

static void run_thread(Transfer transfer) {
    Thread *thread = transfer.data;
    Cluster *cluster = thread->cluster;
    Launch *launch = cluster->launch;
    arrive_in(launch, thread);
    launch->scheduler = transfer.from;
    launch->kernel->entry(launch->request->arguments, launch->request->tensor_maps);
    sim_end_thread(thread);
    cluster->free_stacks[cluster->free_stack_count++] = thread->stack;
    thread->stack = NULL;
    sim_suspend(thread);
}

static void start(Thread *thread) {
    Cluster *cluster = thread->cluster;
    size_t stack_bytes = sim_kernel(thread)->stack_bytes;
    thread->stack = cluster->free_stacks[--cluster->free_stack_count];
    *owner_word(thread->stack, stack_bytes) = thread;
    /* Equally aligned frames would all fight for the same cache sets. */
    size_t size = stack_bytes - (size_t)CACHE_LINE_BYTES * (1 + cluster->free_stack_count % STAGGERED_LINES);
    thread->fiber = make_fcontext(thread->stack + size, size, run_thread);
}

void sim_resume(Thread *thread) {
    if (!thread->stack)
        start(thread);
    thread->cluster->launch->switched = sim_budget(thread)->spent += BUDGET_SWITCH_WORK;
    leave_for(thread->cluster->launch, thread);
    thread->fiber = jump_fcontext(thread->fiber, thread).from;
    arrive_in(thread->cluster->launch, NULL);
    if (!thread->stack)
        forget_frames(thread);
}

void sim_suspend(Thread *thread) {
    Launch *launch = thread->cluster->launch;
    leave_for(launch, NULL);
    launch->scheduler = jump_fcontext(launch->scheduler, NULL).from;
    arrive_in(launch, thread);
}

void sim_enter(const Site *site, uint64_t *frame, uint64_t *instructions_run) {
    Thread *thread = *owner_word(frame, site->kernel->stack_bytes);
    thread->site = site;
    thread->frame = frame;
    sim_budget(thread)->spent += BUDGET_SITE_WORK + *instructions_run / BUDGET_INSTRUCTIONS_PER_UNIT;
    *instructions_run = 0;
    site->run(thread);
}
