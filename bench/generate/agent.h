/* An agent's folder: its task, its kernel.py, and the command that verifies it. */
#pragma once

#include "bench/generate/request.h"

tcc_status *agent_prepare(Request *request, const char **out_folder);

/* Passes a waiting call of verify on to the runner, as a trial. */
void agent_serve(Request *request, Runner *runner);
/* Answers that call. */
void agent_answer(Request *request, json_object *trial, int max_cases);

/* NULL if there is none. */
const char *agent_source(Request *request);
/* Sets the generation's tokens, if the transcript is in the JSON of Claude Code or OpenCode. */
void agent_count_tokens(Arena *arena, const char *transcript, json_object *generation);
