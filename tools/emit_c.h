/* A kernel as C source, with its code embedded and a typed launch function. */
#pragma once

#include "tools/request.h"

/* For a path NAME or NAME.c, writes NAME.c and NAME.h, whose functions start with NAME. For standard output,
 * writes the .c alone, whose functions start with the kernel's name. */
tcc_status *emit_c(const Request *request, const char *path);
