/* A status is a code and a message in one allocation. */
#include "runtime/status.h"

#include <stdlib.h>
#include <string.h>

struct tcc_status {
    tcc_code code;
    const char *message;
};

static const struct tcc_status out_of_memory = {TCC_OUT_OF_RESOURCES, "error: the host is out of memory\n"};

static tcc_status *status_with_text(tcc_code code, const char *text) {
    size_t size = strlen(text) + 1;
    tcc_status *status = malloc(sizeof *status + size);
    if (!status)
        return (tcc_status *)&out_of_memory;
    *status = (tcc_status){code, memcpy(status + 1, text, size)};
    return status;
}

tcc_status *status_from_diags(tcc_code code, const Diags *diags) {
    return status_with_text(code, diag_render(diags));
}

PRINTF_LIKE(4, 0)
static tcc_status *status_with_line(tcc_code code, const char *earlier, const char *label, const char *format,
                                    va_list args) {
    Arena arena;
    arena_initialize(&arena);
    const char *line = arena_vprintf(&arena, format, args);
    tcc_status *status = status_with_text(code, arena_printf(&arena, "%s%s: %s\n", earlier, label, line));
    arena_deinitialize(&arena);
    return status;
}

tcc_status *tcc_status_create(tcc_code code, const char *format, ...) {
    va_list args;
    va_start(args, format);
    tcc_status *status = status_with_line(code, "", "error", format, args);
    va_end(args);
    return status;
}

tcc_status *tcc_status_add_note(tcc_status *status, const char *format, ...) {
    va_list args;
    va_start(args, format);
    tcc_status *longer = status_with_line(status->code, status->message, "note", format, args);
    va_end(args);
    tcc_status_release(status);
    return longer;
}

tcc_code tcc_status_code(const tcc_status *status) {
    return status ? status->code : TCC_OK;
}

const char *tcc_status_message(const tcc_status *status) {
    return status ? status->message : "";
}

void tcc_status_release(tcc_status *status) {
    if (status != &out_of_memory)
        free(status);
}

const char *tcc_version(void) {
    return TCC_VERSION;
}

tcc_status *status_read_options(void *out_options, size_t size, const void *given) {
    enum { LARGEST_PLAUSIBLE = 4096 };
    size_t given_size = given ? *(const size_t *)given : 0;
    if (given_size < sizeof(size_t) || given_size > LARGEST_PLAUSIBLE)
        return tcc_status_create(TCC_INVALID_ARGUMENT,
                                 "options must be given, with `size` set to their size");
    for (size_t i = size; i < given_size; i++)
        if (((const char *)given)[i])
            return tcc_status_create(TCC_INVALID_ARGUMENT,
                                     "an option is set that tcc-kernel %s does not have", TCC_VERSION);
    memset(out_options, 0, size);
    memcpy(out_options, given, given_size < size ? given_size : size);
    return NULL;
}
