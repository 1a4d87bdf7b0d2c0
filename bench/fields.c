/* Reading a stored JSON file field by field. */
#include "bench/fields.h"

#include "bench/escape.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <string.h>

static void fail(Fields *fields, const char *message) {
    if (!fields->status)
        fields->status = tcc_status_create(TCC_UNAVAILABLE, "%s", escape_lines(fields->arena, message));
}

void fields_reject(Fields *fields, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const char *reason = arena_vprintf(fields->arena, format, args);
    va_end(args);
    fail(fields, arena_printf(fields->arena, "%s is damaged: %s", fields->path, reason));
}

static void parse(Fields *fields, Bytes bytes) {
    size_t start = files_after_byte_order_mark(bytes.data) - bytes.data;
    json_tokener *tokener = json_tokener_new();
    fields->root = json_tokener_parse_ex(tokener, bytes.data + start, (int)(bytes.size - start + 1));
    enum json_tokener_error error = json_tokener_get_error(tokener);
    size_t end = start + json_tokener_get_parse_end(tokener);
    json_tokener_free(tokener);
    if (error != json_tokener_success)
        fields_reject(fields, "it is not JSON (%s, at byte %zu)", json_tokener_error_desc(error), end);
    else if (end < bytes.size || !json_object_is_type(fields->root, json_type_object))
        fields_reject(fields, "it is not one JSON object");
}

Fields fields_open(Arena *arena, const char *path) {
    Fields fields = {.arena = arena, .path = path};
    Arena scratch;
    arena_initialize(&scratch);
    errno = 0;
    Bytes bytes = files_read(&scratch, path);
    if (bytes.data)
        parse(&fields, bytes);
    else
        fail(&fields, arena_printf(arena, "cannot read %s: %s", path,
                                   errno ? strerror(errno) : "it is not a plain file"));
    arena_deinitialize(&scratch);
    int format = field_count(&fields, fields.root, "format", REQUIRED);
    fields.is_too_new = format > STORED_FORMAT;
    if (fields.is_too_new)
        fail(&fields,
             arena_printf(arena, "%s is in format %d, which needs a newer tcc-kernel: %s reads format %d",
                          path, format, TCC_VERSION, STORED_FORMAT));
    if (format == 0)
        fields_reject(&fields, "there is no format 0");
    return fields;
}

tcc_status *fields_close(Fields *fields) {
    json_object_put(fields->root);
    return fields->status;
}

static json_object *checked(Fields *fields, json_object *value, const char *key, json_type type) {
    static const char *const kinds[] = {
        [json_type_boolean] = "true or false", [json_type_double] = "a number",
        [json_type_int] = "a whole number",    [json_type_object] = "an object",
        [json_type_array] = "a list",          [json_type_string] = "a string"};
    json_type found = json_object_get_type(value);
    if (found == type || (found == json_type_int && type == json_type_double))
        return value;
    fields_reject(fields, "\"%s\" needs %s", key, kinds[type]);
    return NULL;
}

json_object *field(Fields *fields, json_object *object, const char *key, json_type type, Need need) {
    if (fields->status || !object)
        return NULL;
    json_object *value = json_object_object_get(object, key);
    if (!value && need == REQUIRED)
        fields_reject(fields, "\"%s\" is missing", key);
    return value ? checked(fields, value, key, type) : NULL;
}

const char *fields_text_of(Fields *fields, json_object *value) {
    const char *text = json_object_get_string(value);
    bool is_string = json_object_is_type(value, json_type_string);
    return escape_broken(fields->arena, text,
                         is_string ? (size_t)json_object_get_string_len(value) : strlen(text));
}

const char *field_text(Fields *fields, json_object *object, const char *key, Need need) {
    json_object *value = field(fields, object, key, json_type_string, need);
    return value ? fields_text_of(fields, value) : need == REQUIRED ? "" : NULL;
}

bool field_flag(Fields *fields, json_object *object, const char *key, Need need) {
    return json_object_get_boolean(field(fields, object, key, json_type_boolean, need));
}

double field_number(Fields *fields, json_object *object, const char *key, Need need) {
    json_object *value = field(fields, object, key, json_type_double, need);
    double number = value ? json_object_get_double(value) : NAN;
    if (number < 0)
        fields_reject(fields, "\"%s\" is negative", key);
    return isfinite(number) ? number : NAN;
}

int field_count(Fields *fields, json_object *object, const char *key, Need need) {
    int64_t count = json_object_get_int64(field(fields, object, key, json_type_int, need));
    if (count >= 0 && count < INT_MAX)
        return (int)count;
    fields_reject(fields, "\"%s\" is out of range", key);
    return 0;
}

json_object *field_item(Fields *fields, json_object *object, const char *key, json_type type, int index) {
    json_object *array = field(fields, object, key, json_type_array, OPTIONAL);
    if (!array || (size_t)index >= json_object_array_length(array))
        return NULL;
    return checked(fields, json_object_array_get_idx(array, index), key, type);
}
