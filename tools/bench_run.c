/* tcc-kernel bench run */
#include "bench/report/report.h"
#include "bench/runner/interruption.h"
#include "tools/bench_options.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

enum { KEY_CANDIDATES = 0x100, KEY_LABEL, KEY_SHARD };

static const struct argp_option run_options[] = {
    {"output", 'o', "RUN_DIR", 0, "Where the results are kept. A run that is there is resumed", 0},
    {"candidates", KEY_CANDIDATES, "DIR", 0, "Files such as aten__add.py. Default: our own solutions", 0},
    {"label", KEY_LABEL, "TEXT", 0, "The run's name in reports", 0},
    {"shard", KEY_SHARD, "I/N", 0, "Only every Nth operator from the Ith on, counting from 0", 0},
    {0},
};

static const struct argp_child children[] = {
    {.argp = &bench_selection_parser}, {.argp = &bench_judging_parser}, {.argp = &bench_pool_parser}, {0}};

static void parse_shard(struct argp_state *state, char *text, RunnerOptions *options) {
    const char *index = strsep(&text, "/");
    if (!text)
        argp_error(state, "--shard needs I/N, such as 0/4");
    options->shard_count = (int)command_number(state, "the N of --shard I/N", text, 1, INT_MAX);
    options->shard_index =
        (int)command_number(state, "the I of --shard I/N", index, 0, options->shard_count - 1);
}

static error_t parse_option(int key, char *text, struct argp_state *state) {
    BenchOptions *bench = state->input;
    RunnerOptions *options = &bench->run;
    switch (key) {
    case ARGP_KEY_INIT: bench_options_share(state, children, bench); break;
    case 'o': options->folder = text; break;
    case KEY_CANDIDATES: options->candidates = text; break;
    case KEY_LABEL: options->label = text; break;
    case KEY_SHARD: parse_shard(state, arena_printf(bench->arena, "%s", text), options); break;
    case ARGP_KEY_END:
        if (!options->selection.suites && !options->selection.patterns.count)
            argp_error(state, "say what to run, with --suite or --op");
        if (!options->folder || !*options->folder)
            argp_error(state, "say where the results go, with -o RUN_DIR");
        break;
    default: return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static const struct argp parser = {
    .options = run_options,
    .parser = parse_option,
    .children = children,
    .doc = "Judge and time candidates. They are code that runs with your rights.\v"
           "Examples:\n"
           "  tcc-kernel bench run --suite aten,cublas -o runs/own\n"
           "  tcc-kernel bench run --suite all --candidates kernels -o runs/model",
};

static tcc_status *judge_all(Runner *runner) {
    runner_submit_all(runner);
    for (json_object *result; runner_pending(runner);)
        TCC_TRY(runner_next(runner, -1, &result));
    return NULL;
}

tcc_status *command_bench_run(Arena *arena, int argc, char **argv) {
    BenchOptions options = {.arena = arena};
    argp_parse(&parser, argc, argv, 0, NULL, &options);
    interruption_defer();
    Runner *runner;
    tcc_status *status = runner_open(arena, &options.run, &runner) ?: judge_all(runner);
    bool has_results = !status;
    status = bench_conclude(runner_close(runner, status));
    if (!has_results)
        return status;
    const char *table = "";
    tcc_status *unreadable = report_folder_as_text(arena, options.run.folder, &table);
    fputs(table, stdout);
    fflush(stdout);
    if (!status)
        return unreadable;
    tcc_status_release(unreadable);
    return status;
}
