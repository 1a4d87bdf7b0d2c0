/* Explains a kernel: see explanation.h for what is said. */
#pragma once

#include "lowering/explain/explanation.h"
#include "lowering/lower.h"

/* Lowers block IR, and describes the result in the IR's arena. If the example fails the guard, that is the
 * general variant. Reports what goes wrong to the IR's diagnostics, and then returns NULL. */
Explanation *explain_kernel(Ir *ir, const LowerOptions *options, const ExampleLaunch *example,
                            bool wants_listings);

/* The lines of assembly that was made with `line_info`, without the directives that gave their places. */
Listing explain_assembly(Arena *arena, const char *assembly);
