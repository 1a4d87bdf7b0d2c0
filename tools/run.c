/* tcc-kernel run */
#include "tools/array_text.h"
#include "tools/npy.h"
#include "tools/request.h"

#include <string.h>
#include <unistd.h>

#define SAME_PREFIX "same:"

typedef struct Buffer {
    const char *name;
    ArrayText value;
    Array host;
    void *memory;
    void *original;   /* for timing: the contents before the first launch */
    bool is_borrowed; /* from the parameter that it is the same as */
} Buffer;

/* One --save, or with no path, one --print. */
typedef struct Result {
    const char *name, *path;
    Buffer *buffer;
} Result;

typedef struct Run {
    Request request;
    tcc_device_options device_options;
    tcc_launch_options launch;
    bool has_grid, timed;
    VEC(Result) results;

    tcc_device *device;
    VEC(Buffer) buffers;
    tcc_function *function;
    const tcc_argument *arguments;
    int argument_count;
} Run;

/* ---- Getting ready ---- */

/* Unless the name says more, the target decides the vendor of the GPU, or what the simulator stands for. */
static tcc_status *open_for_target(Run *run, const char *target_name, bool is_auto) {
    tcc_device_options *options = &run->device_options;
    const Target *target = target_name ? tcc_target_find(target_name) : NULL;
    if (is_auto && target && !(options->flags & TCC_DEVICE_CHECK) &&
        tcc_gpu_is_present(target->backend, true))
        options->name = target->backend;
    else if (target_name && (is_auto || strcmp(options->name, "sim") == 0))
        options->name = arena_printf(run->request.arena, "sim:%s", target_name);
    return tcc_device_open(options, &run->device);
}

static tcc_status *open_device(Run *run) {
    tcc_compile_options *options = &run->request.options;
    bool is_auto = strcmp(run->device_options.name, "auto") == 0;
    TCC_TRY(open_for_target(run, options->target, is_auto));
    if (!options->target)
        options->target = tcc_device_target(run->device);
    const GpuInfo *gpu = tcc_device_gpu(run->device);
    if (run->timed && !gpu)
        return tcc_status_create(is_auto ? TCC_UNAVAILABLE : TCC_INVALID_ARGUMENT,
                                 "--time needs a GPU: the simulator does not model time");
    if (is_auto)
        fprintf(stderr, "running on %s (%s)\n", tcc_device_name(run->device),
                gpu ? gpu->model : "the simulator");
    return NULL;
}

static tcc_status *pass_buffer(Run *run, int index, ArrayText value) {
    Request *request = &run->request;
    VEC_PUSH(request->arena, &run->buffers,
             {.name = tcc_source_parameters(request->source).items[index].name, .value = value});
    Buffer *buffer = &run->buffers.items[run->buffers.count - 1];
    TCC_TRY(array_text_load(request->arena, &value, run->device, index, &buffer->host));
    size_t size = array_bytes(&buffer->host);
    TCC_TRY(tcc_device_allocate(run->device, size, &buffer->memory));
    /* Unless it is checked, an empty array is zeros, so that a run can be repeated. */
    if (!value.is_unwritten || !(run->device_options.flags & TCC_DEVICE_CHECK))
        TCC_TRY(tcc_device_upload(run->device, buffer->memory, buffer->host.data, size));
    if (run->timed) {
        TCC_TRY(tcc_device_allocate(run->device, size, &buffer->original));
        TCC_TRY(tcc_device_copy(run->device, buffer->original, buffer->memory, size));
    }
    return tcc_source_pass_buffer(request->source, index, buffer->host.type->name, buffer->memory);
}

static Buffer *find_buffer(const Run *run, const char *name) {
    VEC_EACH(buffer, &run->buffers)
        if (strcmp(buffer->name, name) == 0)
            return buffer;
    return NULL;
}

static tcc_status *pass_same_buffer(Run *run, int index, const char *other_name) {
    Request *request = &run->request;
    const char *name = tcc_source_parameters(request->source).items[index].name;
    const Buffer *other = find_buffer(run, other_name);
    if (!other)
        return tcc_status_create(TCC_INVALID_ARGUMENT,
                                 "%s=" SAME_PREFIX "%s needs an array for '%s' earlier on the command line",
                                 name, other_name, other_name);
    VEC_PUSH(request->arena, &run->buffers,
             {name, other->value, other->host, other->memory, other->original, .is_borrowed = true});
    return tcc_source_pass_buffer(request->source, index, other->host.type->name, other->memory);
}

static tcc_status *pass_argument(Run *run, int index, const char *text) {
    if (strncmp(text, SAME_PREFIX, strlen(SAME_PREFIX)) == 0)
        return pass_same_buffer(run, index, text + strlen(SAME_PREFIX));
    ArrayText value;
    if (array_text_parse(run->request.arena, text, &value))
        return pass_buffer(run, index, value);
    tcc_status *status = tcc_source_pass_literal(run->request.source, index, text);
    if (status && access(text, F_OK) == 0)
        return tcc_status_add_note(status, "to read the file of that name as a .npy file, write ./%s", text);
    return status;
}

static tcc_status *pass_arguments(Run *run) {
    tcc_source *source = run->request.source;
    VEC_EACH(assignment, &run->request.assignments) {
        int index;
        const char *text;
        TCC_TRY(tcc_source_find(source, *assignment, &index, &text));
        TCC_TRY(pass_argument(run, index, text));
    }
    TCC_TRY(tcc_source_pass_defaults(source));
    run->arguments = tcc_source_launch_arguments(source, &run->argument_count);
    return NULL;
}

/* An input may be replaced only by what the kernel made of that very array. */
static tcc_status *check_save(const Run *run, const Result *save) {
    Arena *arena = run->request.arena;
    TCC_TRY(request_check_output(&run->request, save->path));
    for (const Result *earlier = run->results.items; earlier < save; earlier++)
        if (earlier->path && output_replaces(arena, save->path, earlier->path))
            return tcc_status_create(TCC_INVALID_ARGUMENT, "'%s' and '%s' would both be saved as %s",
                                     earlier->name, save->name, save->path);
    const ArrayText *own = &save->buffer->value;
    if (own->path && !own->type && output_replaces(arena, save->path, own->path))
        return NULL;
    VEC_EACH(buffer, &run->buffers)
        if (buffer->value.path && output_replaces(arena, save->path, buffer->value.path))
            return tcc_status_create(
                TCC_INVALID_ARGUMENT,
                "saving '%s' would replace %s, which '%s' is %s from; choose another name", save->name,
                save->path, buffer->name, buffer->value.type ? "converted" : "read");
    return NULL;
}

static tcc_status *find_results(Run *run) {
    VEC_EACH(result, &run->results) {
        result->buffer = find_buffer(run, result->name);
        if (!result->buffer)
            return tcc_status_create(TCC_INVALID_ARGUMENT,
                                     "cannot %s '%s': no array was given for such a parameter",
                                     result->path ? "save" : "print", result->name);
        if (result->path)
            TCC_TRY(check_save(run, result));
    }
    return NULL;
}

/* ---- Running ---- */

static tcc_status *launch(void *context) {
    Run *run = context;
    return tcc_launch(run->function, &run->launch, run->arguments, run->argument_count);
}

/* Every timed launch meets the same data, even if the kernel works in place or keeps counters. */
static tcc_status *restore_buffers(void *context) {
    Run *run = context;
    VEC_EACH(buffer, &run->buffers)
        TCC_TRY(tcc_device_copy(run->device, buffer->memory, buffer->original, array_bytes(&buffer->host)));
    return NULL;
}

static tcc_status *report_time(Run *run) {
    double seconds;
    Usage usage;
    TCC_TRY(tcc_device_time(run->device, &(Workload){restore_buffers, launch, run}, &seconds));
    TCC_TRY(tcc_function_usage(run->function, run->launch.grid, run->arguments, &usage));
    printf("time: %.5f ms (median, cold L2; %s variant, %d threads, %d registers, %d bytes spilled, "
           "%d bytes shared)\n",
           1e3 * seconds, usage.is_general ? "general" : "fast", usage.threads, usage.registers,
           usage.spilled_bytes, usage.shared_bytes);
    return NULL;
}

/* One that fails does not cost the others. */
static tcc_status *give_results(Run *run) {
    Arena *arena = run->request.arena;
    tcc_status *status = run->timed ? report_time(run) : NULL;
    VEC_EACH(result, &run->results) {
        if (result->path)
            status =
                output_last_failure(arena, status, npy_write(arena, result->path, &result->buffer->host));
        else
            array_text_print(result->name, &result->buffer->host);
    }
    return status;
}

static tcc_status *run_kernel(Run *run) {
    static const Suggestions values = {.pointer = "zeros:%s:4096", .integer = "64", .real = "1.0"};
    Request *request = &run->request;
    TCC_TRY(request_open(request));
    TCC_TRY(open_device(run));
    TCC_TRY(pass_arguments(run));
    TCC_TRY(request_translate(request, &values));
    TCC_TRY(find_results(run));
    TCC_TRY(tcc_load(run->device, request->kernel, &run->function));
    output_message(request->arena, tcc_function_variant(run->function)->warnings);
    TCC_TRY(launch(run));
    TCC_TRY(tcc_device_synchronize(run->device, NULL));
    VEC_EACH(result, &run->results) {
        Buffer *buffer = result->buffer;
        TCC_TRY(
            tcc_device_download(run->device, buffer->host.data, buffer->memory, array_bytes(&buffer->host)));
    }
    return give_results(run);
}

/* ---- The command line ---- */

enum { KEY_SAVE = 0x100, KEY_PRINT, KEY_TIME, KEY_CHECK };

static const struct argp_option options[] = {
    {"grid", 'g', "X[,Y[,Z]]", 0, "How many programs to launch along each axis", 1},
    {"device", 'd', "D", 0, "auto, cuda[:N], hip[:N] or sim[:TARGET]. Default: auto, a GPU if there is one",
     0},
    {"save", KEY_SAVE, "PARAM=OUT.npy", 0, "Write an array to a file afterwards", 0},
    {"print", KEY_PRINT, "PARAM", 0, "Print an array afterwards", 0},
    {"time", KEY_TIME, NULL, 0, "Print the median time on the GPU, with a cold L2 cache", 0},
    {"check", KEY_CHECK, NULL, 0,
     "Run on the simulator, and report stray accesses, races, uninitialised reads, overflowing offsets, false promises, failed assertions and deadlock",
     0},
    {0},
};

static void parse_grid(const struct argp_state *state, Run *run, const char *text) {
    command_triple(state, run->request.arena, "--grid", text, 1, run->launch.grid);
    run->has_grid = true;
}

static void parse_save(const struct argp_state *state, Run *run, const char *text) {
    Result save = {0};
    save.name = command_assignment(state, run->request.arena, "--save PARAM=OUT.npy", text, &save.path);
    VEC_PUSH(run->request.arena, &run->results, save);
}

static error_t parse_option(int key, char *text, struct argp_state *state) {
    Run *run = state->input;
    switch (key) {
    case ARGP_KEY_INIT: state->child_inputs[0] = &run->request; break;
    case 'g': parse_grid(state, run, text); break;
    case 'd': run->device_options.name = text; break;
    case KEY_SAVE: parse_save(state, run, text); break;
    case KEY_PRINT: VEC_PUSH(run->request.arena, &run->results, {.name = text}); break;
    case KEY_TIME: run->timed = true; break;
    case KEY_CHECK:
        run->device_options.flags |= TCC_DEVICE_CHECK;
        run->request.options.flags |= TCC_COMPILE_DEBUG;
        break;
    case ARGP_KEY_END:
        if (!run->has_grid)
            argp_error(state, "--grid is needed");
        if (run->timed && run->device_options.flags & TCC_DEVICE_CHECK)
            argp_error(state, "--time needs a GPU, and --check the simulator: give one of them");
        run->launch.flags = run->request.launch_flags;
        break;
    default: return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static const struct argp parser = {
    .options = options,
    .parser = parse_option,
    .args_doc = "FILE --grid X[,Y[,Z]] [PARAM=VALUE...]",
    .doc =
        "Compile a kernel for the given arguments, and launch it once.\v"
        "A VALUE is a Python literal or a dtype. For a pointer it is FILE.npy, FILE.npy:DTYPE to convert it, "
        "zeros|ones|randn|arange|empty:DTYPE:SHAPE, such as randn:fp16:512x64, or same:PARAM for an earlier parameter's array.\n\n"
        "Examples:\n"
        "  tcc-kernel run examples/add.tk --grid 1 n=8 x=arange:fp32:8 \\\n"
        "      y=ones:fp32:8 out=zeros:fp32:8 --print out\n"
        "  tcc-kernel run examples/softmax.tk --grid 4 --check columns=100 \\\n"
        "      x=randn:fp32:4x100 out=empty:fp32:4x100 --save out=softmax.npy",
    .children = (const struct argp_child[]){{.argp = &request_parser}, {0}},
};

static tcc_status *execute(Arena *arena, int argc, char **argv) {
    Run run = {.device_options = {.size = sizeof run.device_options, .name = "auto"},
               .launch.size = sizeof run.launch};
    request_initialize(&run.request, arena, argc, argv);
    argp_parse(&parser, argc, argv, 0, NULL, &run);
    tcc_status *status = run_kernel(&run);
    VEC_EACH(buffer, &run.buffers) {
        if (buffer->is_borrowed)
            continue;
        array_deinitialize(&buffer->host);
        tcc_device_free(run.device, buffer->memory);
        tcc_device_free(run.device, buffer->original);
    }
    tcc_function_release(run.function);
    tcc_device_release(run.device);
    request_deinitialize(&run.request);
    return status;
}

const Command command_run = {"run", "Run a kernel on a GPU or on the simulator", &parser, .execute = execute};
