/* What run.json says of a generator. */
#include "bench/generate/generate.h"
#include "bench/generate/secrets.h"
#include "bench/json.h"

#include <math.h>
#include <sha2.h>
#include <string.h>

static const char blanks[] = " \t\n";

/* Where one of the shell's words ends. Blanks that are quoted or in a substitution belong to it. */
static const char *after_word(const char *at) {
    char quote = 0;
    for (int depth = 0; *at && (quote || depth > 0 || !strchr(blanks, *at)); at++) {
        if (*at == '\\' && quote != '\'' && at[1])
            at++;
        else if (quote)
            quote = *at == quote ? 0 : quote;
        else if (strchr("'\"`", *at))
            quote = *at;
        else
            depth += (strchr("({", *at) != NULL) - (strchr(")}", *at) != NULL);
    }
    return at;
}

/* "claude" of "KEY=value /opt/claude -p". The rest may hold a key, so only its digest is stored. */
static const char *command_name(Arena *arena, const char *command) {
    for (;; command = after_word(command)) {
        command += strspn(command, blanks);
        char *word = arena_copy(arena, command, strcspn(command, blanks));
        if (!strchr(word, '='))
            return basename(word);
    }
}

json_object *generate_describe(Arena *arena, const GeneratorOptions *options) {
    static const char *const tracks[] = {
        [TRACK_MODEL] = "model", [TRACK_COMMAND] = "command", [TRACK_AGENT] = "agent"};
    const char *subject = secrets_remove_from_text(arena, options->subject);
    char digest[SHA256_DIGEST_STRING_LENGTH];
    json_object *made = json_object_new_object();
    json_set_text(made, "track", tracks[options->track]);
    json_set_text(made, "name", options->track == TRACK_MODEL ? subject : command_name(arena, subject));
    json_set_integer(made, "level", options->level);
    json_set_text(made, "language", options->language->option);
    json_set_flag(made, "rounds", options->has_rounds);
    json_set_flag(made, "feedback", options->has_feedback);
    if (options->track == TRACK_MODEL) {
        json_set_number(made, "temperature", options->temperature);
        json_set_number(made, "max_tokens", options->max_tokens ? (double)options->max_tokens : NAN);
    } else {
        json_set_text(made, "sha256", SHA256Data((const uint8_t *)subject, strlen(subject), digest));
    }
    if (options->track == TRACK_AGENT) {
        json_set_integer(made, "attempts", options->attempts);
        json_set_number(made, "time_limit", options->time_limit);
    }
    /* As it is read back, when 1.0 has become a whole number. */
    json_object *stored = json_tokener_parse(json_as_line(made));
    json_object_put(made);
    return stored;
}
