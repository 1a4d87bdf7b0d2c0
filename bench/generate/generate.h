/* Having a model, a program or an agent write the candidates of a run. */
#pragma once

#include "bench/generate/language.h"
#include "bench/runner/runner.h"

typedef enum Track { TRACK_MODEL, TRACK_COMMAND, TRACK_AGENT } Track;
/* Numbered as CUDABench's are. */
typedef enum Level { LEVEL_DETAILED = 1, LEVEL_DESCRIBED, LEVEL_NAMED } Level;

typedef struct GeneratorOptions {
    Track track;
    const char *subject; /* the model's name, or a command for the shell */
    Level level;
    const Language *language;
    int samples; /* or rounds */
    bool has_rounds, has_feedback;
    double goal; /* the speedup at which rounds stop; 0 for any correct kernel */
    int parallel;
    double time_limit;
    const char *provider, *base_url; /* these and the next two are a model's */
    double temperature;              /* NAN for the server's own */
    int max_tokens;                  /* 0 for the same */
    int attempts;                    /* an agent's calls of verify */
} GeneratorOptions;

/* A new object for run.json, with all that must stay the same when the run is resumed. */
json_object *generate_describe(Arena *arena, const GeneratorOptions *options);

/* Asks for all that the run's folder lacks, and has it judged. Counts the requests that got no answer. */
tcc_status *generate_all(Arena *arena, const GeneratorOptions *options, const RunnerOptions *run,
                         Runner *runner, int *out_unanswered);
