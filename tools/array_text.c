/* Arrays as the command line names them, and as it prints them. */
#include "tools/array_text.h"

#include "tools/npy.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PRINTED_WHOLE = 1024, EDGE = 3 };

static const char *const fill_prefixes[] = {
    [FILL_ZEROS] = "zeros:", [FILL_ONES] = "ones:", [FILL_RANDN] = "randn:", [FILL_ARANGE] = "arange:"};

bool array_text_is_empty(const char *text) {
    return strncmp(text, "empty:", strlen("empty:")) == 0;
}

/* Negative if the text starts with none. */
static int find_fill(const char *text) {
    if (array_text_is_empty(text))
        return FILL_ZEROS;
    for (int i = 0; i < COUNT_OF(fill_prefixes); i++)
        if (strncmp(text, fill_prefixes[i], strlen(fill_prefixes[i])) == 0)
            return i;
    return -1;
}

/* Where the path of FILE.npy[:DTYPE] ends, or NULL. */
static const char *end_of_path(const char *text) {
    const char *dot = strrchr(text, '.');
    if (dot && strncasecmp(dot, ".npy", 4) == 0 && (!dot[4] || dot[4] == ':') && !strpbrk(dot, "/'\""))
        return dot + 4;
    /* A pipe has no such name, and no literal starts like a path. */
    return text[0] == '/' || strncmp(text, "./", 2) == 0 ? text + strlen(text) : NULL;
}

bool array_text_names_array(const char *text) {
    return find_fill(text) >= 0 || end_of_path(text);
}

static tcc_status *find_type(Arena *arena, const char *name, const ElementType **out_type) {
    *out_type = element_type_find(name);
    if (*out_type)
        return NULL;
    Text names = {.arena = arena};
    for (int i = 0; element_type_at(i); i++)
        text_printf(&names, " %s", element_type_at(i)->name);
    return tcc_status_create(TCC_INVALID_ARGUMENT, "there is no dtype '%s'; the dtypes are:%s", name,
                             names.chars);
}

/* `text` is at the character before the first extent. */
static bool parse_shape(const char *text, Array *array) {
    char *end = (char *)text;
    do {
        if (!*end || !isdigit((unsigned char)end[1]) || array->rank == ARRAY_MAX_RANK)
            return false;
        array->extents[array->rank++] = strtoull(end + 1, &end, 10);
    } while (*end == 'x');
    return !*end;
}

tcc_status *array_text_load(Arena *arena, const char *text, uint64_t seed, Array *out_array) {
    *out_array = (Array){0};
    const char *end = end_of_path(text);
    if (end) {
        const ElementType *wanted = NULL;
        if (*end)
            TCC_TRY(find_type(arena, end + 1, &wanted));
        return npy_read(arena, arena_copy(arena, text, end - text), wanted, out_array);
    }
    const char *type = strchr(text, ':') + 1, *shape = strchrnul(type, ':');
    if (!parse_shape(shape, out_array))
        return tcc_status_create(TCC_INVALID_ARGUMENT,
                                 "'%s' needs a dtype and a shape, as in %.*sfp16:512x64", text,
                                 (int)(type - text), text);
    TCC_TRY(find_type(arena, arena_copy(arena, type, shape - type), &out_array->type));
    TCC_TRY(array_allocate(out_array));
    if (find_fill(text) != FILL_ZEROS)
        array_fill(out_array, find_fill(text), seed, 1);
    return NULL;
}

/* With the fewest digits that tell it from its neighbours, and whole numbers in full. */
static void print_float(const ElementType *type, double value) {
    char text[32];
    int digits = isfinite(value) && fabs(value) >= 1 && fabs(value) < 1e9 ? 1 + (int)log10(fabs(value)) : 1;
    do
        snprintf(text, sizeof text, "%.*g", digits++, value);
    while (isfinite(value) && element_bits(type, strtod(text, NULL)) != element_bits(type, value));
    fputs(isnan(value) ? "nan" : text, stdout);
}

static void print_element(const Array *array, size_t index) {
    uint64_t bits = array_bits(array, index);
    switch (array->type->kind) {
    case 'b': fputs(bits ? "True" : "False", stdout); break;
    case 'i': printf("%" PRId64, (int64_t)bits); break;
    case 'u': printf("%" PRIu64, bits); break;
    default: print_float(array->type, array_value(array, index));
    }
}

/* `outer` is the row-major index along the axes before `axis`. */
static void print_axis(const Array *array, int axis, size_t outer) {
    if (axis == array->rank) {
        print_element(array, outer);
        return;
    }
    size_t extent = array->count ? array->extents[axis] : 0;
    putchar('[');
    for (size_t i = 0; i < extent; i++) {
        if (i > 0 && axis == array->rank - 1)
            fputs(", ", stdout);
        else if (i > 0)
            printf(",\n%*s", axis + 1, "");
        if (array->count > MOST_PRINTED_WHOLE && i == EDGE && extent - EDGE > EDGE) {
            fputs("...", stdout);
            i = extent - EDGE - 1;
        } else {
            print_axis(array, axis + 1, outer * extent + i);
        }
    }
    putchar(']');
}

void array_text_print(const char *name, const Array *array) {
    printf("%s =%c", name, array->rank > 1 ? '\n' : ' ');
    print_axis(array, 0, 0);
    putchar('\n');
}
