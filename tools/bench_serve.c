/* tcc-kernel bench serve */
#include "bench/runner/interruption.h"
#include "bench/runner/serve.h"
#include "tools/bench_options.h"

#include <unistd.h>

static const struct argp_child children[] = {
    {.argp = &bench_judging_parser}, {.argp = &bench_pool_parser}, {0}};

static error_t parse_option(int key, char *text, struct argp_state *state) {
    (void)text;
    if (key != ARGP_KEY_INIT)
        return ARGP_ERR_UNKNOWN;
    bench_options_share(state, children, state->input);
    return 0;
}

static const struct argp parser = {
    .parser = parse_option,
    .children = children,
    .doc =
        "Keep judges warm. Read a JSON job from each line of standard input, and print a line for each result. Candidates are code that runs with your rights.\v"
        "Example:\n"
        "  jq -Rsc '{id: 1, operator: \"aten::add\", source: .}' add.py |\n"
        "      tcc-kernel bench serve",
};

tcc_status *command_bench_serve(Arena *arena, int argc, char **argv) {
    BenchOptions options = {.arena = arena};
    argp_parse(&parser, argc, argv, 0, NULL, &options);
    interruption_defer();
    return bench_conclude(serve(&options.run.settings, STDIN_FILENO, stdout));
}
