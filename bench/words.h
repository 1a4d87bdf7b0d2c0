/* A list of strings, which an arena holds. */
#pragma once

#include "runtime/internal.h"

typedef VEC(const char *) Words;
