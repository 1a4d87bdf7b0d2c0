/* Measuring a GPU's peaks, timed as `run --time` times a kernel. The data is normal and random: zeros draw
 * less power, so the card would clock higher than real work lets it. */
#include "bench/peak.h"

#include "bench/array.h"
#include "bench/blas.h"
#include "bench/json.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum { FORMAT_VERSION = 1, COPY_BYTES = 512 << 20, PATTERN_ELEMENTS = 1 << 22 };
/* After this long at rest the card has left its power limit, so one measurement does not slow the next. */
enum { REST_MICROSECONDS = 300000 };

typedef struct Survey {
    tcc_device *device;
    Arena *arena;
    const char *only;
    bool rests;
    Peak *peak;
    Blas *blas;
    void *buffers[3];
    size_t copy_bytes;
} Survey;

static void free_buffers(Survey *survey) {
    for (int i = 0; i < COUNT_OF(survey->buffers); i++) {
        tcc_device_free(survey->device, survey->buffers[i]);
        survey->buffers[i] = NULL;
    }
}

/* A long random pattern, repeated. */
static tcc_status *make_random_buffer(Survey *survey, int index, const char *element, double deviation,
                                      size_t count) {
    Array pattern = {
        .type = element_type_find(element), .rank = 1, .extents = {MIN(count, PATTERN_ELEMENTS)}};
    size_t size = count * pattern.type->bytes;
    TCC_TRY(tcc_device_allocate(survey->device, size, &survey->buffers[index]));
    TCC_TRY(array_allocate(&pattern));
    array_fill(&pattern, FILL_RANDN, index, deviation);
    tcc_status *status = NULL;
    for (size_t offset = 0; offset < size && !status; offset += array_bytes(&pattern))
        status = tcc_device_upload(survey->device, (char *)survey->buffers[index] + offset, pattern.data,
                                   MIN(array_bytes(&pattern), size - offset));
    array_deinitialize(&pattern);
    return status;
}

static tcc_status *copy(void *context) {
    Survey *survey = context;
    return tcc_device_copy(survey->device, survey->buffers[1], survey->buffers[0], survey->copy_bytes);
}

static tcc_status *measure_copy(Survey *survey) {
    const GpuInfo *gpu = tcc_device_gpu(survey->device);
    survey->peak->model = gpu->model;
    survey->copy_bytes = MIN(COPY_BYTES, gpu->memory_bytes / 8);
    TCC_TRY(make_random_buffer(survey, 0, "fp32", 1, survey->copy_bytes / sizeof(float)));
    TCC_TRY(tcc_device_allocate(survey->device, survey->copy_bytes, &survey->buffers[1]));
    double seconds;
    TCC_TRY(tcc_device_time(survey->device, &(Workload){.run = copy, .context = survey}, &seconds));
    survey->peak->copy_gb_per_s = 2e-9 * (double)survey->copy_bytes / seconds;
    return NULL;
}

static tcc_status *measure_gemm(Survey *survey, const Precision *precision) {
    int size = survey->peak->size;
    size_t count = (size_t)size * size;
    free_buffers(survey);
    for (int i = 0; i < 2; i++)
        TCC_TRY(make_random_buffer(survey, i, precision->element, precision->deviation, count));
    TCC_TRY(tcc_device_allocate(survey->device, count * precision->result_bytes, &survey->buffers[2]));
    double rates[2];
    for (int i = 0; i < 2; i++) {
        Product product = {precision, size, i, survey->buffers[0], survey->buffers[1], survey->buffers[2]};
        double seconds;
        if (survey->rests)
            usleep(REST_MICROSECONDS);
        TCC_TRY(blas_time(survey->blas, survey->device, &product, &seconds));
        rates[i] = seconds > 0 ? 2e-12 * size * size * size / seconds : 0;
    }
    VEC_PUSH(survey->arena, &survey->peak->rates, {precision->name, rates[0], rates[1]});
    return NULL;
}

static bool is_wanted(const Survey *survey, const Precision *precision) {
    return !survey->only || strcmp(survey->only, precision->name) == 0;
}

static tcc_status *measure_all(Survey *survey) {
    TCC_TRY(measure_copy(survey));
    TCC_TRY(blas_open(survey->device, survey->arena, &survey->blas));
    survey->peak->blas_name = blas_name(survey->blas);
    survey->peak->blas_version = blas_version(survey->blas);
    const Precision *precision;
    for (int i = 0; (precision = blas_precision_at(tcc_device_target(survey->device), i)); i++)
        if (is_wanted(survey, precision))
            TCC_TRY(measure_gemm(survey, precision));
    return NULL;
}

static tcc_status *measure_and_clean_up(void *context) {
    Survey *survey = context;
    tcc_status *status = measure_all(survey);
    blas_close(survey->blas);
    free_buffers(survey);
    return status;
}

tcc_status *peak_measure(tcc_device *device, int size, const char *precision, bool rests, Arena *arena,
                         Peak *out_peak) {
    *out_peak = (Peak){.size = size};
    Survey survey = {.device = device, .arena = arena, .only = precision, .rests = rests, .peak = out_peak};
    Text names = {.arena = arena};
    const Precision *each;
    for (int i = 0; (each = blas_precision_at(tcc_device_target(device), i)); i++) {
        if (is_wanted(&survey, each))
            return tcc_device_call(device, measure_and_clean_up, &survey);
        text_printf(&names, " %s", each->name);
    }
    return tcc_status_create(TCC_INVALID_ARGUMENT, "there is no dtype '%s'; the dtypes are:%s", precision,
                             names.chars);
}

static const char *rate_as_text(double rate, Arena *arena) {
    return rate > 0 ? arena_printf(arena, "%.1f", rate) : "none";
}

const char *peak_as_text(const Peak *peak, Arena *arena) {
    Text text = {.arena = arena};
    text_printf(&text, "%s\ncopy  %.0f GB/s, read plus written\n", peak->model, peak->copy_gb_per_s);
    if (peak->rates.count)
        text_printf(&text, "%s %zu at %d^3, in TFLOP/s:\n%-5s %10s %14s\n", peak->blas_name,
                    peak->blas_version, peak->size, "", "row-major", "K contiguous");
    VEC_EACH(rate, &peak->rates)
        text_printf(&text, "%-5s %10s %14s\n", rate->precision, rate_as_text(rate->row_major, arena),
                    rate_as_text(rate->inner_contiguous, arena));
    return text.chars;
}

static void set_rate(json_object *object, const char *key, double rate) {
    json_set_number(object, key, rate > 0 ? rate : NAN);
}

const char *peak_as_json(const Peak *peak, Arena *arena) {
    json_object *root = json_object_new_object();
    json_set_integer(root, "format", FORMAT_VERSION);
    json_set_text(root, "device_model", peak->model);
    set_rate(root, "copy_gb_per_s", peak->copy_gb_per_s);
    json_set_text(root, "blas", peak->blas_name);
    json_set_integer(root, "blas_version", (int64_t)peak->blas_version);
    json_set_integer(root, "gemm_size", peak->size);
    json_object *rates = json_set(root, "gemm_tflops", json_object_new_object());
    VEC_EACH(rate, &peak->rates) {
        json_object *layouts = json_set(rates, rate->precision, json_object_new_object());
        set_rate(layouts, "row_major", rate->row_major);
        set_rate(layouts, "k_contiguous", rate->inner_contiguous);
    }
    const char *text = arena_printf(arena, "%s\n", json_as_indented(root));
    json_object_put(root);
    return text;
}
