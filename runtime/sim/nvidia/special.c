/* Special registers (PTX ISA chapter 10). Those of a real chip's geometry are an H100's. */
#include "runtime/sim/nvidia/ptx.h"

enum { MULTIPROCESSORS = 132, WARPS_PER_MULTIPROCESSOR = 64 };

#define AXES(row, name, x, y, z)                                                                             \
    row(name##_x, "%" #name ".x", x) row(name##_y, "%" #name ".y", y) row(name##_z, "%" #name ".z", z)

/* An identifier, the name and the value of each. */
#define SPECIAL_REGISTERS(row)                                                                               \
    AXES(row, tid, thread->index, 0, 0)                                                                      \
    AXES(row, ntid, kernel->threads, 1, 1)                                                                   \
    AXES(row, ctaid, id[0], id[1], id[2])                                                                    \
    AXES(row, nctaid, grid[0], grid[1], grid[2])                                                             \
    AXES(row, clusterid, id[0] / kernel->cluster_size, id[1], id[2])                                         \
    AXES(row, nclusterid, grid[0] / kernel->cluster_size, grid[1], grid[2])                                  \
    AXES(row, cluster_ctaid, thread->program->rank, 0, 0)                                                    \
    AXES(row, cluster_nctaid, kernel->cluster_size, 1, 1)                                                    \
    row(cluster_ctarank, "%cluster_ctarank",                                                                 \
        thread->program->rank) row(cluster_nctarank, "%cluster_nctarank", kernel->cluster_size)              \
        row(warp_size, "WARP_SZ", PTX_LANES) row(laneid, "%laneid", thread->lane) row(                       \
            warpid, "%warpid", thread->index / PTX_LANES) row(nwarpid, "%nwarpid", WARPS_PER_MULTIPROCESSOR) \
            row(smid, "%smid", (id[0] + grid[0] * (id[1] + (uint64_t)grid[1] * id[2])) % MULTIPROCESSORS)    \
                row(nsmid, "%nsmid", MULTIPROCESSORS) row(gridid, "%gridid", 1)                              \
                    row(lanemask_eq, "%lanemask_eq", lane) row(lanemask_lt, "%lanemask_lt", lane - 1)        \
                        row(lanemask_le, "%lanemask_le", lane | (lane - 1)) row(lanemask_ge, "%lanemask_ge", \
                                                                                ~(lane - 1))                 \
                            row(lanemask_gt, "%lanemask_gt", ~(lane | (lane - 1))) row(                      \
                                clock, "%clock", ++launch->time) row(clock64, "%clock64", ++launch->time)    \
                                row(globaltimer, "%globaltimer",                                             \
                                    ++launch->time) row(globaltimer_lo, "%globaltimer_lo", ++launch->time)   \
                                    row(globaltimer_hi, "%globaltimer_hi", launch->time >> 32)               \
                                        row(dynamic_smem_size, "%dynamic_smem_size", kernel->shared_bytes)   \
                                            row(total_smem_size, "%total_smem_size", kernel->shared_bytes)

#define AS_ENUM(identifier, name, value) SPECIAL_##identifier,
#define AS_NAME(identifier, name, value) name,
#define AS_CASE(identifier, name, value)                                                                     \
    case SPECIAL_##identifier: return (value);

enum { SPECIAL_REGISTERS(AS_ENUM) };
static const char *const names[] = {SPECIAL_REGISTERS(AS_NAME)};

/* Intrinsics write a dot for PTX's underscore. */
static bool is_same_name(const char *x, const char *y) {
    for (; *x && (*x == *y || (*x == '_' && *y == '.')); x++)
        y++;
    return *x == *y;
}

int sim_ptx_find_special(const char *name) {
    for (int i = 0; i < COUNT_OF(names); i++)
        if (is_same_name(names[i], name))
            return i;
    return -1;
}

uint64_t sim_ptx_read_special(const Thread *thread, int special) {
    Launch *launch = thread->cluster->launch;
    const SimKernel *kernel = launch->kernel;
    const uint32_t *id = thread->program->id, *grid = launch->request->grid;
    uint32_t lane = sim_lane_bit(thread);
    switch (special) { SPECIAL_REGISTERS(AS_CASE) }
    __builtin_unreachable();
}
