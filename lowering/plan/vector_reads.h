/* Tiles for a target whose matrix operands leave shared memory by plain vector loads. */
#pragma once

#include "lowering/layout/tile.h"

/* A thread's elements run along k, so that axis is contiguous. If the value `arrives_across` it, its loads
 * are asked for a layout in which each thread can transpose its own share. */
const Tile *tile_for_vector_reads(Ir *ir, MlirValue value, int k_axis, bool arrives_across);
/* Whether a left operand, such as attention's queries, is better read once than at every pass of a loop. */
bool stays_in_registers(MlirOperation dot, MlirValue value);
