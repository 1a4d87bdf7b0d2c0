/* Reading a stored JSON file field by field. The first fault is kept and later reads give harmless values, so
 * a caller checks once, at the end. */
#pragma once

#include "runtime/internal.h"

#include <json-c/json.h>

/* Of a run's files, and of what list, verify and serve print, which share their fields. */
enum { STORED_FORMAT = 1 };

typedef struct Fields {
    Arena *arena;
    const char *path;
    json_object *root;
    tcc_status *status;
    bool is_too_new; /* the fault is that a later version wrote it */
} Fields;

typedef enum Need { OPTIONAL, REQUIRED } Need;

/* Parses the file, and checks its format's number. */
Fields fields_open(Arena *arena, const char *path);
/* Frees the JSON, and returns the first fault. */
tcc_status *fields_close(Fields *fields);
void fields_reject(Fields *fields, const char *format, ...) PRINTF_LIKE(2, 3);

/* An optional field may be absent or null, and gives NULL, NAN, 0 or false. So does any field of no `object`.
 */
json_object *field(Fields *fields, json_object *object, const char *key, json_type type, Need need);
const char *field_text(Fields *fields, json_object *object, const char *key, Need need);
bool field_flag(Fields *fields, json_object *object, const char *key, Need need);
/* Neither may be negative. */
double field_number(Fields *fields, json_object *object, const char *key, Need need);
int field_count(Fields *fields, json_object *object, const char *key, Need need);

/* An item of the array under `key`, or NULL past its end. */
json_object *field_item(Fields *fields, json_object *object, const char *key, json_type type, int index);
/* Any value as text in the arena. */
const char *fields_text_of(Fields *fields, json_object *value);
