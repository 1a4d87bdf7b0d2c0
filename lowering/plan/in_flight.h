/* Asynchronous matrix products that run on from one pass of a loop into the next. */
#pragma once

#include "lowering/plan/passes.h"

/* Lets the loop's matrix products run on into the next pass, if only their successors need the results.
 * Returns the wait, at the end of the body, after which the previous pass's tiles are free; or null. The op
 * after the loop is then the last wait, and is reached only if the loop ran. */
MlirOperation keep_in_flight(Planner *p, MlirOperation loop);
