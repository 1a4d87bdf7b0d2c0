/* Members of json-c's objects. */
#include "bench/json.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

json_object *json_member(const json_object *object, const char *key) {
    return json_object_object_get(object, key);
}

const char *json_text(const json_object *object, const char *key) {
    json_object *member = json_member(object, key);
    return json_object_is_type(member, json_type_string) ? json_object_get_string(member) : NULL;
}

double json_number(const json_object *object, const char *key) {
    json_object *member = json_member(object, key);
    return json_object_is_type(member, json_type_double) ? json_object_get_double(member)
                                                         : (double)json_integer(object, key);
}

int64_t json_integer(const json_object *object, const char *key) {
    json_object *member = json_member(object, key);
    return json_object_is_type(member, json_type_int) ? json_object_get_int64(member) : 0;
}

bool json_flag(const json_object *object, const char *key) {
    json_object *member = json_member(object, key);
    return json_object_is_type(member, json_type_boolean) && json_object_get_boolean(member);
}

bool json_text_is(const json_object *object, const char *key, const char *text) {
    const char *member = json_text(object, key);
    return member && strcmp(member, text) == 0;
}

int json_count(const json_object *array) {
    return json_object_is_type(array, json_type_array) ? (int)json_object_array_length(array) : 0;
}

json_object *json_take_first(json_object *array) {
    json_object *first = json_object_get(json_object_array_get_idx(array, 0));
    json_object_array_del_idx(array, 0, 1);
    return first;
}

json_object *json_set(json_object *object, const char *key, json_object *value) {
    json_object_object_add(object, key, value);
    return value;
}

void json_set_text(json_object *object, const char *key, const char *text) {
    json_set(object, key, text ? json_object_new_string(text) : NULL);
}

void json_set_number(json_object *object, const char *key, double number) {
    char digits[32];
    snprintf(digits, sizeof digits, "%.9g", number);
    json_set(object, key, isfinite(number) ? json_object_new_double_s(number, digits) : NULL);
}

void json_set_integer(json_object *object, const char *key, int64_t integer) {
    json_set(object, key, json_object_new_int64(integer));
}

void json_set_flag(json_object *object, const char *key, bool flag) {
    json_set(object, key, json_object_new_boolean(flag));
}

void json_share(json_object *object, const json_object *from, const char *keys) {
    while (*keys) {
        char key[64];
        int length = (int)strcspn(keys, " ");
        assert(length < (int)sizeof key);
        snprintf(key, sizeof key, "%.*s", length, keys);
        json_set(object, key, json_object_get(json_member(from, key)));
        keys += length + (keys[length] == ' ');
    }
}

const char *json_as_line(json_object *object) {
    return json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE);
}

const char *json_as_indented(json_object *object) {
    return json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE | JSON_C_TO_STRING_PRETTY |
                                                      JSON_C_TO_STRING_SPACED);
}
