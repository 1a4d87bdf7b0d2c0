/* Naming devices, and measuring their peaks. That is done by another process, so that several cards are
 * measured at once and the runner holds none of their memory. */
#include "bench/runner/card.h"

#include "bench/json.h"
#include "bench/runner/interruption.h"
#include "bench/runner/programs.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static const size_t bytes_for_a_job = 6000000000;

/* "cuda" or "hip", or NULL where there is no GPU. */
static const char *first_backend(void) {
    for (int i = 0; tcc_gpu_backend(i); i++)
        if (tcc_gpu_is_present(tcc_gpu_backend(i), false))
            return tcc_gpu_backend(i);
    return NULL;
}

static bool has_form(const char *name, const char *pattern) {
    return fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

bool card_is_simulator(const char *name) {
    return has_form(name, "sim?(:*)");
}

static tcc_status *find_gpu(Arena *arena, const char *name, Card *card) {
    const char *backend = arena_copy(arena, name, strcspn(name, ":")), *colon = strchr(name, ':');
    int index = colon ? (int)MIN(strtol(colon + 1, NULL, 10), INT_MAX) : 0;
    TCC_TRY(tcc_gpu_describe(backend, index, &card->gpu));
    card->name = arena_printf(arena, "%s:%d", backend, index);
    card->is_gpu = true;
    return NULL;
}

tcc_status *card_find(Arena *arena, const char *name, const char *compiler, Card *out_card) {
    if (has_form(name, "+([0-9])"))
        name = arena_printf(arena, "%s:%s", first_backend() ?: tcc_gpu_backend(0), name);
    if (strcmp(name, "auto") == 0)
        name = first_backend() ?: "sim";
    *out_card = (Card){.name = name};
    bool is_triton = strcmp(compiler, "triton") == 0;
    if (has_form(name, "@(cuda|hip)?(:+([0-9]))")) {
        tcc_status *status = find_gpu(arena, name, out_card);
        if (!is_triton)
            return status;
        tcc_status_release(status); /* PyTorch calls other vendors' chips cuda too */
        return NULL;
    }
    if (is_triton && card_is_simulator(name))
        return tcc_status_create(
            TCC_INVALID_ARGUMENT,
            "Triton cannot use the simulator; with no GPU, set TRITON_INTERPRET=1 and give --device cpu");
    if (is_triton)
        return NULL;
    tcc_device *device;
    TCC_TRY(
        tcc_device_open(&(tcc_device_options){.size = sizeof(tcc_device_options), .name = name}, &device));
    out_card->name = arena_printf(arena, "%s", tcc_device_name(device));
    tcc_device_release(device);
    return NULL;
}

int card_capacity(const Card *card) {
    return card->is_gpu ? (int)MAX(1, card->gpu.memory_bytes / bytes_for_a_job) : INT_MAX;
}

tcc_status *card_start_survey(Card *card) {
    Arena arena;
    arena_initialize(&arena);
    Program program =
        programs_self(&arena, programs_whole_environment(&arena),
                      (const char *[]){"bench", "peak", "--json", "--no-rest", "--device", card->name, NULL});
    tcc_status *status = child_start(&card->survey, &program);
    arena_deinitialize(&arena);
    return status;
}

void card_finish_survey(Card *card) {
    Arena arena;
    arena_initialize(&arena);
    card->peak = json_tokener_parse(child_read_all(&card->survey, &arena));
    card->bounds = verdict_bounds(card->peak, card->gpu.cache_bytes);
    if (!card->bounds.flops_per_second && !interruption_is_pending())
        fprintf(stderr,
                "warning: not all of %s's peaks are known, so times are checked and scored against fewer\n%s",
                card->name, child_printed(&card->survey, &arena));
    arena_deinitialize(&arena);
}

void card_deinitialize(Card *card) {
    child_stop(&card->survey);
    json_object_put(card->peak);
    json_object_put(card->greeting);
}
