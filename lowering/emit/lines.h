/* Source lines on LLVM instructions, for the simulator's reports and for profilers. */
#pragma once

#include "lowering/emit/code.h"

typedef struct LineInfo LineInfo;

/* NULL, which the other two accept, unless the options ask for lines. */
LineInfo *lines_begin(const Code *code);
/* The instructions that follow belong to `op`. */
void lines_mark(LineInfo *lines, MlirOperation op);
void lines_end(LineInfo *lines);
