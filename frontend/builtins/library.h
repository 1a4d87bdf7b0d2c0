/* The part of the language that is written in the language: the .tk files of frontend/library. */
#pragma once

#include "frontend/eval/evaluator.h"

typedef struct LibraryFunction {
    Function function; /* its handle is this struct */
    unsigned homes;
    size_t length; /* of its text, which is not followed by a zero byte */
} LibraryFunction;

typedef struct Library {
    VEC(LibraryFunction *) functions;
} Library;

/* Finds the functions on first use, and parses none. */
const Library *library_index(Frontend *frontend);
/* Parses the function, if that has not been done. */
const Value *library_value(Evaluator *ev, LibraryFunction *function);
/* What a name means in the library's own code; NULL, with nothing reported, if nothing. */
const Value *library_global(Evaluator *ev, const char *name);
