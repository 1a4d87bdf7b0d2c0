/* What a source may ask of the frontend. docs/limits.md states each of these. */
#pragma once

enum {
    LIMIT_FILE_BYTES = 4 << 20,
    LIMIT_FILE_TOKENS = 1000000,
    LIMIT_IMPORTED_BYTES = 8 << 20,
    LIMIT_NAME_BYTES = 4096,
    LIMIT_COMBINING_MARKS = 30, /* in a row; normalising takes time that grows with their square */
    LIMIT_OPEN_BRACKETS = 200,
    LIMIT_INDENTS = 99,
    LIMIT_TREE_DEPTH = 1000, /* each link of `a + b + c` or of an `elif` chain is a level */
    LIMIT_LOOK_UPS = 48,     /* imports and conditions that finding one name goes through */

    LIMIT_OPS = 60000,
    LIMIT_STEPS = 2000000,
    LIMIT_MEMORY_BYTES = 256 << 20, /* of values, and of the trees of imported files */
    LIMIT_ITEMS = 65536,            /* of a tuple, a string or an unrolled loop */
    LIMIT_INTEGER_BITS = 127,
    LIMIT_TUPLE_DEPTH = 32,
    LIMIT_CALL_DEPTH = 128,
    LIMIT_REGION_DEPTH = 128,
    LIMIT_NESTING = 1500, /* expressions and statements under evaluation at once */
};
