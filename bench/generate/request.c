/* The three tracks. Each is a program that reads the prompt; they differ in where the code is afterwards. */
#include "bench/generate/request.h"

#include "bench/fields.h"
#include "bench/generate/agent.h"
#include "bench/generate/reply.h"
#include "bench/json.h"
#include "bench/runner/programs.h"

#include <math.h>
#include <string.h>
#include <sys/wait.h>

enum { EXIT_NOT_EXECUTABLE = 126, EXIT_NOT_FOUND = 127 };

/* ---- Starting ---- */

static Program model_program(Arena *arena, const GeneratorOptions *options) {
    Words words = {0};
    VEC_PUSH(arena, &words, arena_printf(arena, "--provider=%s", options->provider));
    VEC_PUSH(arena, &words, arena_printf(arena, "--model=%s", options->subject));
    if (options->base_url)
        VEC_PUSH(arena, &words, arena_printf(arena, "--base-url=%s", options->base_url));
    if (options->max_tokens)
        VEC_PUSH(arena, &words, arena_printf(arena, "--max-tokens=%d", options->max_tokens));
    if (!isnan(options->temperature))
        VEC_PUSH(arena, &words, arena_printf(arena, "--temperature=%g", options->temperature));
    VEC_PUSH(arena, &words, NULL);
    return programs_python(arena, programs_whole_environment(arena), "generate.ask", words.items);
}

static Program shell_program(const Request *request, const char *folder) {
    Arena *arena = request->errand.arena;
    Program program = {.environment = programs_whole_environment(arena)};
    programs_set_variable(arena, &program.environment, "TCC_KERNEL_OPERATOR",
                          json_text(request->entry, "name"));
    programs_set_variable(arena, &program.environment, "TCC_KERNEL_SAMPLE",
                          arena_printf(arena, "%d", request->sample));
    VEC_PUSH(arena, &program.environment, NULL);
    const char *words[] = {
        "/bin/sh", "-c", "cd \"$0\" && exec /bin/sh -c \"$1\"", folder, request->options->subject, NULL};
    for (int i = 0; i < COUNT_OF(words); i++)
        VEC_PUSH(arena, &program.arguments, words[i]);
    return program;
}

tcc_status *request_start(Request *request) {
    const GeneratorOptions *options = request->options;
    Errand *errand = &request->errand;
    const char *folder = ".";
    if (options->track == TRACK_AGENT)
        TCC_TRY(agent_prepare(request, &folder));
    Program program = options->track == TRACK_MODEL ? model_program(errand->arena, options)
                                                    : shell_program(request, folder);
    return errand_start(errand, program, request->prompt, options->time_limit);
}

/* ---- Outcomes ---- */

/* One that is no sample is no fault of the generator's, and is asked for again when the run is resumed. */
static void set_outcome(json_object *generation, const char *outcome, bool is_sample, const char *message) {
    json_set_text(generation, "outcome", outcome);
    json_set_flag(generation, "is_sample", is_sample);
    json_set_text(generation, "message", message);
}

/* A command cannot say that it was cut off, and a model may just forget its last fence. So the code in an
 * open block is judged, unless the reply is known to be cut off. */
static void take_reply(const Request *request, json_object *generation, const char *reply, bool is_cut_off) {
    Arena *arena = request->errand.arena;
    Words wrappers = {0};
    json_object_iter each;
    json_object_object_foreachC(json_member(request->entry, "signatures"), each)
        VEC_PUSH(arena, &wrappers, each.key);
    Code code =
        reply_code(arena, reply, request->options->language->is_program ? NULL : &wrappers, is_cut_off);
    json_set_text(generation, "reply", reply);
    json_set_text(generation, "source", code.source);
    if (is_cut_off)
        set_outcome(generation, "cut_off", true, "the reply was cut off at its limit");
    else if (code.ends_open && request->options->track == TRACK_COMMAND)
        set_outcome(generation, "cut_off", true, "the reply ends inside a fenced block");
    else if (!code.source)
        set_outcome(generation, "no_code", true, "the reply has no code");
    else
        set_outcome(generation, "answered", true, NULL);
}

/* Returns whether it is hopeless, as each of the next does. */
static bool conclude_failure(Errand *errand, json_object *generation) {
    set_outcome(generation, errand->overrun == OVERRUN_TIME ? "timed_out" : "failed", false,
                errand_complaint(errand));
    int status = errand->child.wait_status;
    return WIFEXITED(status) &&
           (WEXITSTATUS(status) == EXIT_NOT_EXECUTABLE || WEXITSTATUS(status) == EXIT_NOT_FOUND);
}

static bool conclude_model(Request *request, json_object *generation) {
    Errand *errand = &request->errand;
    json_object *answer = json_tokener_parse(errand_output(errand));
    const char *outcome = json_text(answer, "outcome"), *reply = json_text(answer, "reply");
    bool is_hopeless = json_flag(answer, "hopeless");
    json_share(generation, answer, "input_tokens output_tokens");
    if (reply)
        take_reply(request, generation, reply, json_text_is(answer, "outcome", "cut_off"));
    else if (outcome)
        set_outcome(generation, outcome, false, json_text(answer, "message"));
    else
        is_hopeless = conclude_failure(errand, generation) || !errand->overrun;
    json_object_put(answer);
    return is_hopeless;
}

static bool conclude_command(Request *request, json_object *generation) {
    Errand *errand = &request->errand;
    if (!errand_has_succeeded(errand) && errand->overrun != OVERRUN_OUTPUT)
        return conclude_failure(errand, generation);
    if (errand_has_printed_utf16(errand)) {
        set_outcome(generation, "failed", false, "it prints UTF-16; have it print UTF-8");
        return true;
    }
    take_reply(request, generation, errand_output(errand), errand->overrun == OVERRUN_OUTPUT);
    return false;
}

/* Its limits are part of its task, and what it has written is judged however it ended. */
static bool conclude_agent(Request *request, json_object *generation) {
    Errand *errand = &request->errand;
    const char *source = agent_source(request), *transcript = errand_output(errand);
    const char *complaint = errand_has_succeeded(errand) ? NULL : errand_complaint(errand);
    json_set_text(generation, "reply", transcript);
    json_set_integer(generation, "attempts", request->attempts);
    agent_count_tokens(errand->arena, transcript, generation);
    if (complaint && !errand->overrun && !source)
        return conclude_failure(errand, generation);
    json_set_text(generation, "source", source);
    if (errand->overrun)
        set_outcome(generation, errand->overrun == OVERRUN_TIME ? "timed_out" : "cut_off", true, complaint);
    else
        set_outcome(generation, source ? "answered" : "no_code", true,
                    source ? complaint
                           : arena_printf(errand->arena, "it left no %s", request->options->language->file));
    return false;
}

json_object *request_conclude(Request *request, bool *out_is_hopeless) {
    static bool (*const conclusions[])(Request *, json_object *) = {
        [TRACK_MODEL] = conclude_model, [TRACK_COMMAND] = conclude_command, [TRACK_AGENT] = conclude_agent};
    json_object *generation = json_object_new_object();
    json_set_integer(generation, "format", STORED_FORMAT);
    json_set_text(generation, "operator", json_text(request->entry, "name"));
    json_set_integer(generation, "sample", request->sample);
    json_share(generation, NULL,
               "outcome is_sample message input_tokens output_tokens attempts seconds prompt reply source");
    json_set_number(generation, "seconds", request->errand.seconds);
    json_set_text(generation, "prompt", request->prompt);
    *out_is_hopeless = conclusions[request->options->track](request, generation);
    return generation;
}
