/* Asynchronous copies: cp.async, and the tensor memory accelerator in tile mode (PTX ISA 9.7.9.25, 5.5). */
#include "runtime/sim/nvidia/state.h"

#include <inttypes.h>
#include <string.h>

enum { BOX_ALIGNMENT = 128, MAX_BOX_SIDE = 256 };

static void run_copy(Thread *thread, const PtxInstruction *in) {
    uint32_t size = ptx_get(thread, in, 2);
    bool has_source_size = in->operand_count > (in->flags & PTX_CACHE_HINT ? 4 : 3);
    uint32_t source_size = has_source_size ? ptx_get(thread, in, 3) : size;
    /* In the size's place, a predicate says to ignore the source. */
    if (has_source_size && in->operands[3].values->is_predicate)
        source_size = source_size & 1 ? 0 : size;
    if ((size != 4 && size != 8 && size != SIM_COPY_BYTES) || source_size > size)
        sim_fault(thread, SIM_ILLEGAL, "cp.async cannot fill %u bytes from %u", size, source_size);
    const char *what = "asynchronous copy";
    Place to = sim_locate(thread, SPACE_SHARED, ptx_get_address(thread, in, 0), size, size, what);
    uint8_t bytes[SIM_COPY_BYTES] = {0};
    if (source_size)
        sim_read(thread,
                 sim_locate(thread, SPACE_GLOBAL, ptx_get_address(thread, in, 1), source_size, size, what),
                 bytes, ACCESS_LOAD);
    Stamp stamp = {ACCESS_COPY, race_copy_agent(thread), thread->cluster->now};
    sim_start_copy_in(thread, &thread_state(thread)->loads.copies, to, bytes, stamp);
}

/* Groups */

enum { LOADS, BULK_STORES };

static CopyGroups *find_groups(const Thread *thread, const PtxInstruction *in) {
    return in->op->variant == LOADS ? &thread_state(thread)->loads : &thread_state(thread)->bulk_stores;
}

static void run_commit(Thread *thread, const PtxInstruction *in) {
    VEC_PUSH(sim_arena(thread), &find_groups(thread, in)->commits, thread->cluster->now++);
}

static void run_wait(Thread *thread, const PtxInstruction *in) {
    CopyGroups *groups = find_groups(thread, in);
    uint32_t kept = ptx_get(thread, in, 0);
    if ((uint32_t)groups->commits.count <= kept)
        return;
    Time *first_kept = groups->commits.items + groups->commits.count - kept, time = first_kept[-1];
    memmove(groups->commits.items, first_kept, kept * sizeof(Time));
    groups->commits.count = (int)kept;
    sim_land_copies(thread->cluster->launch, &groups->copies, time);
    race_learn(thread, in->op->variant == LOADS ? race_copy_agent(thread) : bulk_store_agent(thread), time);
}

static void run_wait_all(Thread *thread, const PtxInstruction *in) {
    run_commit(thread, in);
    run_wait(thread, in);
}

static void run_proxy_fence(Thread *thread, const PtxInstruction *in) {
    if (in->space != SPACE_GLOBAL)
        race_fence_proxy(thread);
}

/* Tensor copies */

/* The rules of cuTensorMapEncodeTiled. */
const char *sim_ptx_check_tensor_map(const TensorMapSpec *map) {
    if (map->rank < 1 || map->rank > TENSOR_MAP_MAX_RANK)
        return "its rank is not from 1 to 5";
    if (map->element_bytes < 1 || 8 % map->element_bytes)
        return "its elements do not have 1, 2, 4 or 8 bytes";
    if (map->address % SIM_COPY_BYTES)
        return "its address is not a multiple of 16";
    for (int axis = 0; axis < map->rank; axis++) {
        if (!map->extents[axis] || map->extents[axis] > (uint64_t)1 << 32)
            return "an extent is not from 1 to 2^32";
        if (axis && (map->stride_bytes[axis] % SIM_COPY_BYTES || map->stride_bytes[axis] >> 40))
            return "a stride is not a multiple of 16 below 2^40";
        if (!map->box[axis] || map->box[axis] > MAX_BOX_SIDE)
            return "a side of its box is not from 1 to 256";
    }
    int row_bytes = (int)map->box[0] * map->element_bytes, swizzle = map->swizzle_bytes;
    if (row_bytes % SIM_COPY_BYTES)
        return "a row of its box is not a multiple of 16 bytes";
    if (swizzle && ((swizzle != 32 && swizzle != 64 && swizzle != 128) || row_bytes > swizzle))
        return "its swizzle is not 32, 64 or 128 bytes, or is narrower than a row of its box";
    return NULL;
}

/* One tensor copy, as 16-byte chunks in the order of the box. */
typedef struct Tile {
    const TensorMapSpec *map;
    int32_t corner[TENSOR_MAP_MAX_RANK];
    uint32_t shared_address, chunk_count;
} Tile;

static const TensorMapSpec *find_map(Thread *thread, uint64_t address) {
    const TensorMapSpec *maps = thread->cluster->launch->request->tensor_maps;
    for (int i = 0; i < sim_kernel(thread)->tensor_map_count; i++)
        if (address == (uintptr_t)&maps[i])
            return &maps[i];
    sim_fault(thread, SIM_ILLEGAL, "the tensor map of a bulk copy is not one of the kernel's parameters");
}

static Tile find_tile(Thread *thread, const PtxInstruction *in, int tensor_operand) {
    const TensorMapSpec *map = find_map(thread, ptx_get_address(thread, in, tensor_operand));
    if (map->rank != in->width)
        sim_fault(thread, SIM_ILLEGAL, "a %d-dimensional bulk copy has a tensor map of rank %d", in->width,
                  map->rank);
    uint32_t row_bytes = map->box[0] * map->element_bytes;
    if (map->swizzle_bytes && row_bytes != (uint32_t)map->swizzle_bytes)
        sim_fault(thread, SIM_UNSUPPORTED,
                  "the simulator does not model a box that is narrower than its swizzle");
    Tile tile = {.map = map, .shared_address = ptx_get_address(thread, in, 1 - tensor_operand)};
    uint64_t bytes = map->element_bytes;
    for (int axis = 0; axis < map->rank; axis++) {
        tile.corner[axis] = (int32_t)ptx_get_member(thread, in, tensor_operand, 1 + axis);
        bytes *= map->box[axis];
    }
    sim_locate(thread, SPACE_SHARED, tile.shared_address, bytes < UINT32_MAX ? bytes : UINT32_MAX,
               BOX_ALIGNMENT, "bulk copy");
    if ((int64_t)tile.corner[0] * map->element_bytes % SIM_COPY_BYTES)
        sim_fault(thread, SIM_MISALIGNED,
                  "misaligned bulk copy: element %" PRId32 " does not start on 16 bytes", tile.corner[0]);
    tile.chunk_count = bytes / SIM_COPY_BYTES;
    return tile;
}

/* The part of a chunk that lies inside the tensor, which is its start if it is any. */
static Place locate_in_tensor(Thread *thread, const Tile *tile, uint32_t chunk) {
    const TensorMapSpec *map = tile->map;
    uint32_t rest = chunk * SIM_COPY_BYTES / map->element_bytes;
    uint64_t address = map->address, size = SIM_COPY_BYTES;
    for (int axis = 0; axis < map->rank; rest /= map->box[axis++]) {
        uint64_t index = (int64_t)tile->corner[axis] + rest % map->box[axis];
        if (index >= map->extents[axis])
            return (Place){0};
        address += index * (axis ? map->stride_bytes[axis] : (uint64_t)map->element_bytes);
        if (!axis && (map->extents[0] - index) * map->element_bytes < size)
            size = (map->extents[0] - index) * map->element_bytes;
    }
    return sim_locate(thread, SPACE_GLOBAL, address, size, SIM_COPY_BYTES, "bulk copy");
}

static Place locate_in_box(Thread *thread, const Tile *tile, uint32_t chunk, uint32_t size) {
    uint32_t address = ptx_swizzle(tile->shared_address + chunk * SIM_COPY_BYTES, tile->map->swizzle_bytes);
    return sim_locate(thread, SPACE_SHARED, address, size, SIM_COPY_BYTES, "bulk copy");
}

static void load_tile(Thread *thread, const Tile *tile, uint32_t mbarrier_address) {
    Mbarrier *mbarrier = sim_ptx_find_mbarrier(thread, SPACE_SHARED, mbarrier_address);
    if (mbarrier->place.program != locate_in_box(thread, tile, 0, SIM_COPY_BYTES).program)
        sim_fault(thread, SIM_ILLEGAL,
                  "a bulk copy and its mbarrier are in different programs' shared memory");
    Stamp stamp = {ACCESS_ENGINE_WRITE, mbarrier_agent(thread->cluster, mbarrier), thread->cluster->now++};
    for (uint32_t chunk = 0; chunk < tile->chunk_count; chunk++) {
        uint8_t bytes[SIM_COPY_BYTES] = {0};
        Place from = locate_in_tensor(thread, tile, chunk);
        if (from.size)
            sim_read(thread, from, bytes, ACCESS_LOAD);
        sim_start_copy_in(thread, &mbarrier->copies, locate_in_box(thread, tile, chunk, SIM_COPY_BYTES),
                          bytes, stamp);
    }
    sim_ptx_await_copies(thread, mbarrier);
}

static void run_tensor_load(Thread *thread, const PtxInstruction *in) {
    Tile tile = find_tile(thread, in, 1);
    uint32_t mbarrier = ptx_get_address(thread, in, 2);
    if (!(in->flags & PTX_MULTICAST)) {
        load_tile(thread, &tile, mbarrier);
        return;
    }
    EACH_LANE(rank, (uint16_t)ptx_get(thread, in, 3)) {
        tile.shared_address = sim_shared_address_in(rank, tile.shared_address);
        load_tile(thread, &tile, sim_shared_address_in(rank, mbarrier));
    }
}

static void run_tensor_store(Thread *thread, const PtxInstruction *in) {
    Tile tile = find_tile(thread, in, 0);
    for (int axis = 0; axis < tile.map->rank; axis++)
        if (tile.corner[axis] < 0)
            sim_fault(thread, SIM_ILLEGAL, "a bulk store starts at a negative coordinate");
    Stamp stamp = {ACCESS_ENGINE_READ, bulk_store_agent(thread), thread->cluster->now};
    for (uint32_t chunk = 0; chunk < tile.chunk_count; chunk++) {
        Place to = locate_in_tensor(thread, &tile, chunk);
        if (to.size)
            sim_start_copy_out(thread, &thread_state(thread)->bulk_stores.copies, to,
                               locate_in_box(thread, &tile, chunk, to.size), stamp);
    }
}

static bool has_coordinates(const PtxInstruction *in) {
    return in->operands[in->op->run == run_tensor_load ? 1 : 0].count == 1 + in->width;
}

#define TENSOR "[1-5]d tile global L2::cache_hint "

const PtxOp sim_ptx_copy_ops[] = {
    {"cp.async", "", "aav?vv", run_copy, "shared shared::cta global L2::*", "ca cg", .since = 80},
    {"cp.async.commit_group", "", "", run_commit, .since = 80, .variant = LOADS},
    {"cp.async.wait_group", "", "v", run_wait, .since = 80, .variant = LOADS},
    {"cp.async.wait_all", "", "", run_wait_all, .since = 80, .variant = LOADS},
    {"cp.async.bulk.commit_group", "", "", run_commit, .since = 90, .variant = BULK_STORES},
    {"cp.async.bulk.wait_group", "", "v", run_wait, "read", .since = 90, .variant = BULK_STORES},
    {"cp.async.bulk.tensor", "", "aaa?vv", run_tensor_load, TENSOR PTX_SHARED_SPACES "multicast::cluster",
     "mbarrier::complete_tx::bytes", 90, .is_well_formed = has_coordinates},
    {"cp.async.bulk.tensor", "", "aa?v", run_tensor_store, TENSOR "shared::cta", "bulk_group", 90,
     .is_well_formed = has_coordinates},
    {"fence.proxy.async", "", "", run_proxy_fence, "global " PTX_SHARED_SPACES, .since = 90},
    {0},
};
