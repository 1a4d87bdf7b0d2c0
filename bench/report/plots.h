/* The page's plots. One that would have nothing to show writes nothing. */
#pragma once

#include "bench/report/scores.h"

void plot_speedups(Text *out, const StoredRun *run);
void plot_roofline(Text *out, const StoredRun *run);
void plot_bandwidth(Text *out, const StoredRun *run);

/* A curve for each run. */
void plot_fast_p(Text *out, const Report *report);
void plot_passes(Text *out, const Report *report);
