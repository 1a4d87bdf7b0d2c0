/* Reading a loop's streams from a ring, and finding the memory that a tile lies in. */
#pragma once

#include "lowering/plan/streams.h"

MlirValue ring_create(Planner *p, IrBuilder *b, int stages);
/* Makes the ring's stages large enough for a tile of each stream. */
void ring_make_room(MlirValue ring, const Streams *streams);
int64_t ring_size(MlirOperation ring);
/* A tt.ring_acquire or tt.ring_wait, with a tile for each stream. */
MlirOperation ring_stage(IrBuilder *b, Opcode opcode, MlirValue ring, const Streams *streams);
/* Makes the users of each stream read the tiles that `wait` gives. The loads are left dead. */
void streams_redirect(Ir *ir, const Streams *streams, MlirOperation wait);

/* Whether the value is a tile or a ring. */
bool is_shared(const Ir *ir, MlirValue value);
/* The tt.tile_alloc or tt.ring_alloc whose memory a tile or a ring lies in. */
MlirOperation tile_home(MlirValue tile);
