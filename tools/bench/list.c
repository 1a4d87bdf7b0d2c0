/* tcc-kernel bench list */
#include "bench/fields.h"
#include "bench/json.h"
#include "tools/bench/options.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

typedef struct ListOptions {
    BenchOptions bench;
    bool as_json;
} ListOptions;

enum { KEY_JSON = 0x100 };

static const struct argp_option list_options[] = {
    {"json", KEY_JSON, NULL, 0, "Print JSON, with each operator's wrappers and their signatures", 0},
    {0},
};

static const struct argp_child children[] = {
    {.argp = &bench_selection_parser}, {.argp = &bench_dataset_parser}, {0}};

static error_t parse_option(int key, char *text, struct argp_state *state) {
    (void)text;
    ListOptions *options = state->input;
    switch (key) {
    case ARGP_KEY_INIT: bench_options_share(state, children, &options->bench); break;
    case KEY_JSON: options->as_json = true; break;
    default: return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static const struct argp parser = {
    .options = list_options,
    .parser = parse_option,
    .children = children,
    .doc = "List the operators.\v"
           "Example:\n"
           "  tcc-kernel bench list --suite aten --op 'soft*'",
};

static int widest(json_object *operators, const char *key, const char *heading) {
    size_t width = strlen(heading);
    JSON_EACH(entry, operators)
        width = MAX(width, strlen(json_text(entry, key)));
    return (int)width;
}

static void print_table(json_object *operators) {
    int name = widest(operators, "name", "operator"), family = widest(operators, "family", "family");
    printf("%-*s  %-*s  cases  summary\n", name, "operator", family, "family");
    JSON_EACH(entry, operators) {
        json_object *cases = json_member(entry, "cases");
        int64_t count =
            json_integer(cases, "small") + json_integer(cases, "medium") + json_integer(cases, "large");
        /* The whole statement may fill a screen. */
        const char *summary = json_text(entry, "summary"), *stop = strstr(summary, ". ");
        printf("%-*s  %-*s  %5d  %.*s\n", name, json_text(entry, "name"), family, json_text(entry, "family"),
               (int)count, stop ? (int)(stop + 1 - summary) : (int)strlen(summary), summary);
    }
}

static void print_json(Arena *arena, json_object *operators) {
    json_object *list = json_object_new_object();
    json_set_integer(list, "format", STORED_FORMAT);
    json_set(list, "operators", json_object_get(operators));
    bench_print_json(arena, list);
    json_object_put(list);
}

static tcc_status *execute(Arena *arena, int argc, char **argv) {
    ListOptions options = {.bench.arena = arena};
    argp_parse(&parser, argc, argv, 0, NULL, &options);
    json_object *catalog, *built_in = NULL, *operators = NULL;
    TCC_TRY(catalog_load_tasks(arena, &options.bench.run.settings, &catalog));
    tcc_status *status = catalog_load(arena, &built_in);
    catalog_append(catalog, built_in);
    json_object_put(built_in);
    status = status ?: catalog_select(catalog, &options.bench.run.selection, &operators);
    if (!status && options.as_json)
        print_json(arena, operators);
    else if (!status)
        print_table(operators);
    json_object_put(operators);
    json_object_put(catalog);
    return status;
}

const Command command_bench_list = {"list", "List the operators", &parser, .execute = execute};
