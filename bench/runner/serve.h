/* Judging jobs as they come, for as long as they come. */
#pragma once

#include "bench/runner/settings.h"

#include <stdio.h>

/* Reads a job from each line of `input`, and writes a line for each result. Nothing is stored. */
tcc_status *serve(const Settings *settings, int input, FILE *output);
