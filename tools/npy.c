/* A .npy file is a magic string, a version, the length of a header, the header as a Python dict, and the
 * data. */
#include "tools/npy.h"

#include "tools/output.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#define MAGIC "\x93NUMPY"
enum { MAGIC_BYTES = 6, LONGEST_HEADER = 1 << 20, HEADER_ALIGNMENT = 64 };

typedef struct Reader {
    Arena *arena;
    const char *path;
    FILE *file;
    const char *cursor; /* in the header */
    const char *descr;
    bool has_order, fortran_order, has_shape;
    Array array;
} Reader;

/* What a text starts with, and what that says. A list's last has an empty prefix, and so fits all. */
typedef struct Sign {
    const char *prefix, *meaning;
} Sign;

static const Sign other_files[] = {
    {"PK", "it is a zip archive, as numpy.savez and torch.save write; save one array with numpy.save"},
    {"\x1F\x8B", "it is compressed with gzip; unpack it first"},
    {"\x80", "it is a pickle; save the array with numpy.save"},
    {"version ", "it looks like a Git LFS pointer; fetch the data with `git lfs pull`"},
    {"\xC2\x93NUMPY", "it has been re-encoded as text, which damaged it"},
    {"\xEF\xBF\xBDNUMPY", "it has been re-encoded as text, which damaged it"},
    {"", "it is not a .npy file, as numpy.save writes"},
};

static const Sign other_elements[] = {
    {"V", "raw bytes; say which type they are, as in FILE.npy:bf16"},
    {"f16", "long doubles; convert them to float64"},
    {"f1", "floats of one byte; say which type they are, as in FILE.npy:fp8e5"},
    {"O", "pickled Python objects; save an array of numbers"},
    {"c", "complex numbers; save them as pairs of floats"},
    {"U", "strings"},
    {"S", "strings"},
    {"M", "dates"},
    {"m", "spans of time"},
    {"", "which a kernel cannot take"},
};

static const char *interpret(const Sign *sign, const char *text) {
    while (strncmp(text, sign->prefix, strlen(sign->prefix)) != 0)
        sign++;
    return sign->meaning;
}

static tcc_status *refuse(const Reader *reader, const char *reason) {
    return tcc_status_create(TCC_UNAVAILABLE, "cannot read %s: %s", reader->path, reason);
}

/* ---- The header ---- */

static bool accept(Reader *reader, const char *token) {
    while (isspace((unsigned char)*reader->cursor))
        reader->cursor++;
    bool found = strncmp(reader->cursor, token, strlen(token)) == 0;
    reader->cursor += found ? strlen(token) : 0;
    return found;
}

static const char *parse_string(Reader *reader) {
    accept(reader, "u"); /* Python 2's mark of Unicode */
    if (!accept(reader, "'") && !accept(reader, "\""))
        return NULL;
    const char *start = reader->cursor, *end = strchr(start, start[-1]);
    if (!end)
        return NULL;
    reader->cursor = end + 1;
    return arena_copy(reader->arena, start, end - start);
}

static bool parse_shape(Reader *reader) {
    Array *array = &reader->array;
    array->rank = 0;
    if (!accept(reader, "("))
        return false;
    while (!accept(reader, ")")) {
        if (!isdigit((unsigned char)*reader->cursor) || array->rank == ARRAY_MAX_RANK)
            return false;
        char *end;
        errno = 0;
        array->extents[array->rank++] = strtoll(reader->cursor, &end, 10);
        if (errno == ERANGE)
            return false;
        reader->cursor = end + (*end == 'L'); /* as Python 2 wrote them */
        if (!accept(reader, ","))
            return accept(reader, ")");
    }
    return true;
}

static bool parse_entry(Reader *reader) {
    const char *key = parse_string(reader);
    if (!key || !accept(reader, ":"))
        return false;
    if (strcmp(key, "descr") == 0)
        return (reader->descr = parse_string(reader));
    if (strcmp(key, "shape") == 0)
        return reader->has_shape = parse_shape(reader);
    reader->fortran_order = accept(reader, "True");
    reader->has_order = reader->fortran_order || accept(reader, "False");
    return strcmp(key, "fortran_order") == 0 && reader->has_order;
}

static bool parse_dict(Reader *reader) {
    if (!accept(reader, "{"))
        return false;
    while (!accept(reader, "}"))
        if (!parse_entry(reader) || (!accept(reader, ",") && *reader->cursor != '}'))
            return false;
    return reader->descr && reader->has_order && reader->has_shape;
}

static tcc_status *read_header_length(const Reader *reader, uint32_t *out_length) {
    char start[MAGIC_BYTES + 3] = {0}; /* with the version's two numbers, and a zero byte */
    size_t got = fread(start, 1, sizeof start - 1, reader->file);
    if (ferror(reader->file))
        return refuse(reader, strerror(errno));
    if (got == 0)
        return refuse(reader, "it is empty");
    if (memcmp(start, MAGIC, MIN(got, MAGIC_BYTES)) != 0)
        return refuse(reader, interpret(other_files, start));
    unsigned char version = start[MAGIC_BYTES];
    *out_length = 0;
    if (fread(out_length, version == 1 ? 2 : 4, 1, reader->file) != 1)
        return refuse(reader, "it ends inside its header");
    if (version < 1 || version > 3)
        return refuse(reader,
                      arena_printf(reader->arena, "its format version is %d, not 1, 2 or 3", version));
    if (*out_length > LONGEST_HEADER)
        return refuse(reader, "its header claims to be longer than 1 MiB");
    return NULL;
}

static tcc_status *read_header(Reader *reader) {
    uint32_t length;
    TCC_TRY(read_header_length(reader, &length));
    char *header = arena_alloc(reader->arena, length + 1);
    if (fread(header, 1, length, reader->file) != length)
        return refuse(reader, "it ends inside its header");
    reader->cursor = header;
    bool is_whole = parse_dict(reader);
    if (!is_whole && accept(reader, "[("))
        return refuse(reader,
                      "it holds a structured array's records; save each field as an array of its own");
    /* What follows a header whose length is wrong would be read from the wrong place. */
    if (!is_whole || reader->cursor[strspn(reader->cursor, " \t\r\n")])
        return refuse(reader, "its header is damaged");
    if (header[length - 1] == '\r')
        return refuse(reader, "its line ends have been converted as if it were text, which damaged it");
    return NULL;
}

/* `code` is as "f4". The packages that add bf16 and fp8 to NumPy save them as "V2", "V1" or "f1". */
static bool is_stored_as(const ElementType *type, const char *code, bool takes_raw) {
    bool is_raw = code[0] == 'V' || (code[0] == 'f' && type->kind == 'f' && type->bytes == 1);
    return (is_raw ? takes_raw : type->in_numpy && code[0] == type->kind) && code[1] == '0' + type->bytes &&
           !code[2];
}

static tcc_status *choose_type(Reader *reader, const ElementType *wanted) {
    const char *code = reader->descr + (strspn(reader->descr, "<>|=") > 0);
    for (int i = 0; element_type_at(i); i++) {
        const ElementType *type = element_type_at(i);
        if (is_stored_as(type, strcmp(code, "?") == 0 ? "b1" : code, type == wanted)) {
            reader->array.type = type;
            return NULL;
        }
    }
    const char *meaning =
        wanted && code[0] == 'V'
            ? arena_printf(reader->arena, "raw bytes that do not have the size of %s", wanted->name)
            : interpret(other_elements, code);
    return refuse(reader,
                  arena_printf(reader->arena, "its elements are '%.20s', %s", reader->descr, meaning));
}

/* ---- The data ---- */

static tcc_status *read_data(Reader *reader) {
    Array *array = &reader->array;
    if (!array_measure(array))
        return refuse(reader, "its shape is impossibly large");
    const char *cut_short = arena_printf(
        reader->arena, "it ends before the %zu bytes of data that its shape needs", array_bytes(array));
    struct stat facts;
    if (fstat(fileno(reader->file), &facts) == 0 && S_ISREG(facts.st_mode) &&
        (size_t)facts.st_size < array_bytes(array))
        return refuse(reader, cut_short);
    TCC_TRY(array_allocate(array));
    if (fread(array->data, 1, array_bytes(array), reader->file) != array_bytes(array))
        return refuse(reader, ferror(reader->file) ? strerror(errno) : cut_short);
    return NULL;
}

static void reverse_bytes(Array *array) {
    int bytes = array->type->bytes;
    for (size_t i = 0; i < array->count; i++) {
        uint64_t swapped = __builtin_bswap64(array_bits(array, i)) >> (64 - 8 * bytes);
        memcpy((char *)array->data + i * bytes, &swapped, bytes);
    }
}

static tcc_status *to_row_major(Array *array) {
    Array columns = *array;
    tcc_status *status = array_allocate(array);
    size_t bytes = array->type->bytes;
    for (size_t from = 0; from < array->count && !status; from++) {
        size_t to = 0, rest = from;
        for (int axis = 0; axis < array->rank; axis++) {
            to = to * array->extents[axis] + rest % array->extents[axis];
            rest /= array->extents[axis];
        }
        memcpy((char *)array->data + to * bytes, (char *)columns.data + from * bytes, bytes);
    }
    array_deinitialize(&columns);
    return status;
}

/* To NumPy, as to a kernel's loads, any byte but 0 is true. */
static void normalize_booleans(Array *array) {
    for (uint8_t *at = array->data, *end = at + array->count; at < end; at++)
        *at = *at != 0;
}

/* A long double holds every element of every type exactly. */
static long double exact_value(const Array *array, size_t index) {
    switch (array->type->kind) {
    case 'f': return array_value(array, index);
    case 'i': return (int64_t)array_bits(array, index);
    default: return array_bits(array, index);
    }
}

/* Floats are rounded, but an integer type must hold each value as it is. */
static tcc_status *convert(Reader *reader, const ElementType *wanted) {
    Array stored = reader->array;
    if (stored.type->kind == 'b')
        normalize_booleans(&stored);
    tcc_status *status = array_convert(&stored, wanted, &reader->array);
    bool must_be_exact = wanted->kind == 'i' || wanted->kind == 'u';
    for (size_t i = 0; must_be_exact && i < stored.count && !status; i++)
        if (exact_value(&stored, i) != exact_value(&reader->array, i))
            status = refuse(reader, arena_printf(reader->arena, "element %zu is %.20Lg, which %s cannot hold",
                                                 i, exact_value(&stored, i), wanted->name));
    array_deinitialize(&stored);
    return status;
}

static tcc_status *read_array(Reader *reader, const ElementType *wanted) {
    Array *array = &reader->array;
    TCC_TRY(read_header(reader));
    TCC_TRY(choose_type(reader, wanted));
    TCC_TRY(read_data(reader));
    if (reader->descr[0] == '>')
        reverse_bytes(array);
    if (reader->fortran_order)
        TCC_TRY(to_row_major(array));
    return wanted && wanted != array->type ? convert(reader, wanted) : NULL;
}

tcc_status *npy_read(Arena *arena, const char *path, const ElementType *wanted, Array *out_array) {
    Reader reader = {.arena = arena, .path = path, .file = fopen(path, "rbe")};
    if (!reader.file)
        return refuse(&reader, strerror(errno));
    tcc_status *status = read_array(&reader, wanted);
    fclose(reader.file);
    if (status)
        array_deinitialize(&reader.array);
    *out_array = reader.array;
    return status;
}

/* ---- Writing ---- */

static tcc_status *write_array(Arena *arena, const char *path, const Array *array) {
    const ElementType *type = array->type;
    Text header = {.arena = arena};
    text_printf(&header, "{'descr': '%c%c%d', 'fortran_order': False, 'shape': (",
                type->bytes > 1 ? '<' : '|', type->kind, type->bytes);
    for (int i = 0; i < array->rank; i++)
        text_printf(&header, "%s%zu", i ? ", " : "", array->extents[i]);
    text_printf(&header, "%s), }", array->rank == 1 ? "," : "");
    Bytes start = {MAGIC "\1\0", MAGIC_BYTES + 2};
    uint16_t length;
    text_printf(&header, "%*s\n", (int)(-(start.size + sizeof length + header.length + 1) % HEADER_ALIGNMENT),
                "");
    length = header.length;
    Bytes parts[] = {start,
                     {(const char *)&length, sizeof length},
                     {header.chars, length},
                     {array->data, array_bytes(array)}};
    return output_binary(arena, path, parts, COUNT_OF(parts));
}

tcc_status *npy_write(Arena *arena, const char *path, const Array *array) {
    if (array->type->in_numpy)
        return write_array(arena, path, array);
    Array wide;
    TCC_TRY(array_convert(array, element_type_find("fp32"), &wide));
    tcc_status *status = write_array(arena, path, &wide);
    array_deinitialize(&wide);
    return status;
}
