/* A report as JSON, with every score. */
#include "bench/escape.h"
#include "bench/json.h"
#include "bench/report/scores.h"

#include <math.h>

static json_object *set_object(json_object *object, const char *key) {
    return json_set(object, key, json_object_new_object());
}

static json_object *set_array(json_object *object, const char *key) {
    return json_set(object, key, json_object_new_array());
}

static json_object *append_object(json_object *array) {
    json_object *item = json_object_new_object();
    json_object_array_add(array, item);
    return item;
}

static void set_texts(json_object *object, const char *key, const char *const *texts, int count) {
    json_object *array = set_array(object, key);
    for (int i = 0; i < count; i++)
        json_object_array_add(array, json_object_new_string(texts[i]));
}

static void set_mean(json_object *object, const char *key, Mean mean) {
    json_object *member = set_object(object, key);
    json_set_number(member, "mean", mean.value);
    json_set_integer(member, "operators", mean.count);
}

static void fill_scores(json_object *object, const Scores *scores) {
    json_set_integer(object, "operators", scores->operators);
    json_set_integer(object, "attempted", scores->attempted);
    json_set_integer(object, "compiled", scores->compiled);
    json_set_integer(object, "correct", scores->correct);
    json_set_integer(object, "public", scores->passes_public);
    json_set_integer(object, "views", scores->views);
    json_set_integer(object, "stand_ins", scores->stand_ins);
    json_set_integer(object, "comparable", scores->comparable);
    for (int i = 0; i < FIGURE_COUNT; i++)
        set_mean(object, figure_rules[i].name, scores->means[i]);
    set_mean(object, "stand_in_speedup", scores->stand_in_speedup);
    json_set_number(object, "roofline_of_all", scores->roofline_of_all);
    json_object *fast = set_array(object, "fast_p");
    for (int i = 0; i < THRESHOLD_COUNT; i++) {
        json_object *item = append_object(fast);
        json_set_number(item, "p", fast_thresholds[i]);
        json_set_number(item, "share", scores->fast[i]);
    }
}

static void fill_sample(json_object *object, const StoredResult *result) {
    json_set_integer(object, "sample", result->sample);
    json_set_text(object, "candidate", result->candidate);
    json_set_text(object, "verdict", result->verdict);
    json_set_flag(object, "compiled", result->has_compiled);
    json_set_flag(object, "public", result->passes_public);
    json_set_text(object, "case", result->failed_case);
    json_set_text(object, "message", result->message);
    set_texts(object, "notes", result->notes.items, result->notes.count);
    for (int i = 0; i < FIGURE_COUNT; i++)
        json_set_number(object, figure_rules[i].name, result->figures[i]);
}

static void fill_operator(json_object *object, const StoredOperator *operator) {
    json_set_text(object, "name", operator->name);
    json_set_text(object, "suite", operator->suite);
    json_set_text(object, "family", operator->family);
    json_set_flag(object, "is_view", operator->is_view);
    json_set_text(object, "baseline", operator->baseline);
    json_set_flag(object, "baseline_is_library", operator->baseline_is_library);
    json_set_text(object, "verdict", operator->counted ? operator->counted->verdict : NULL);
    json_set_number(object, "counted_sample", operator->counted ? (double)operator->counted->sample : NAN);
    json_set_number(object, "speedup", operator_figure(operator, FIGURE_SPEEDUP));
    json_object *samples = set_array(object, "samples");
    VEC_EACH(result, &operator->results)
        fill_sample(append_object(samples), result);
}

static void fill_settings(json_object *object, const StoredRun *run) {
    json_set_text(object, "name", run->name);
    set_texts(object, "folders", run->folders.items, run->folders.count);
    json_set_text(object, "label", run->label);
    json_set_text(object, "suite", run->suite);
    json_set_text(object, "compiler", run->compiler);
    json_set_text(object, "device", run->device);
    json_set_text(object, "device_model", run->device_model);
    json_set_flag(object, "timed", run->is_timed);
    json_set_flag(object, "finished", run->is_finished && run->shards.count == run->shard_count);
}

static void set_generator(json_object *object, const ScoredRun *scored) {
    const char *settings = scored->run->generator.json;
    json_object *generator = json_set(object, "generator", settings ? json_tokener_parse(settings) : NULL);
    if (!generator)
        return;
    json_set_integer(generator, "requests", scored->spending.requests);
    json_object *outcomes = set_object(generator, "outcomes");
    VEC_EACH(tally, &scored->spending.outcomes)
        json_set_integer(outcomes, tally->name, tally->count);
    json_set_number(generator, "input_tokens", scored->spending.input_tokens);
    json_set_number(generator, "output_tokens", scored->spending.output_tokens);
    json_set_number(generator, "seconds", scored->spending.seconds);
}

static void set_tasks(json_object *object, const TaskTable *table) {
    json_object *array = set_array(object, "task_scores");
    VEC_EACH(scores, table) {
        json_object *item = append_object(array);
        json_set_text(item, "by", scores->by);
        json_set_text(item, "group", scores->group);
        json_set_integer(item, "k", scores->k);
        json_set_integer(item, "tasks", scores->tasks);
        for (int i = 0; i < MEASURE_COUNT; i++)
            json_set_number(item, measure_rules[i].name, scores->measures[i]);
    }
}

static void fill_run(json_object *object, const ScoredRun *scored) {
    fill_settings(object, scored->run);
    set_generator(object, scored);
    set_texts(object, "remarks", scored->remarks.items, scored->remarks.count);
    fill_scores(set_object(object, "scores"), &scored->total);
    json_object *passes = set_array(object, "pass_at_k");
    VEC_EACH(pass, &scored->passes) {
        json_object *item = append_object(passes);
        json_set_integer(item, "k", pass->k);
        json_set_number(item, "first", pass->first);
        json_set_number(item, "unbiased", pass->unbiased);
    }
    json_object *groups = set_array(object, "groups");
    VEC_EACH(group, &scored->groups) {
        json_object *item = append_object(groups);
        json_set_text(item, "suite", group->suite);
        json_set_text(item, "family", group->family);
        fill_scores(item, group);
    }
    set_tasks(object, &scored->tasks);
    json_object *common = set_object(object, "common");
    json_set_integer(common, "correct", scored->common_correct);
    set_mean(common, "speedup", scored->common_speedup);
    set_mean(common, "over_first", scored->speed_over_first);
    json_object *operators = set_array(object, "operators");
    VEC_EACH(operator, &scored->run->operators)
        fill_operator(append_object(operators), operator);
}

const char *report_as_json(const Report *report, Arena *arena) {
    json_object *root = json_object_new_object();
    json_set_integer(root, "format", REPORT_FORMAT);
    json_set_integer(root, "common_operators", report->common_operators);
    json_object *runs = set_array(root, "runs");
    VEC_EACH(scored, &report->runs)
        fill_run(append_object(runs), scored);
    const char *text = arena_printf(arena, "%s\n", escape_lines(arena, json_as_indented(root)));
    json_object_put(root);
    return text;
}
