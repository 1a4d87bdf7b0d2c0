/* What the two kinds of pipeline share: finding the loads of a loop that can run ahead of it, and reading
 * them from a ring instead. */
#pragma once

#include "lowering/plan/passes.h"

/* Of one loop, as candidates for starting early. Each is checked against the whole body. */
enum { MAX_EXAMINED_LOADS = 256 };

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
/* Adds what the stream's address needs, and what the loop must carry for that. Fails if it cannot run ahead.
 */
bool stream_slice(const Planner *p, MlirOperation loop, const Stream *stream, Slice *slice);
/* Whether reads through `roots` may move across everything in `scope`. */
bool reads_can_move(Ir *ir, MlirOperation scope, uint64_t roots);
