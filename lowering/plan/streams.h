/* The loads of a loop that can run ahead of it, for every kind of pipeline. */
#pragma once

#include "lowering/plan/passes.h"

/* A load that happens once in each pass of a loop. */
typedef struct Stream {
    MlirOperation load;
    MlirOperation store; /* the tt.tile_store that it feeds and can stand in for, or null */
    const Tile *tile;
    bool fence;    /* asynchronous instructions read the tile */
    bool is_small; /* such as scales: not worth a ring of its own */
} Stream;

typedef VEC(Stream) Streams;

/* How many stages the loop's rings should have; 1 for none. */
int stream_stages(const Planner *p, MlirOperation loop);
Streams streams_find(Planner *p, MlirOperation loop, bool small_too);
/* What the streams' addresses and masks need, in this pass or an earlier one. */
Slice streams_slice(Ir *ir, MlirOperation loop, const Streams *streams);
/* The roots, as in Facts, through which a read may not move across everything in `scope`. */
uint64_t pinned_roots(MlirOperation scope);
