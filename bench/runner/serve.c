/* A pool behind two streams. It reads only a little ahead, so its memory does not grow with the work. */
#include "bench/runner/serve.h"

#include "bench/escape.h"
#include "bench/fields.h"
#include "bench/json.h"
#include "bench/runner/catalog.h"
#include "bench/runner/lines.h"
#include "bench/runner/pool.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

enum { JOBS_READ_FOR_A_SLOT = 2 };

typedef struct Server {
    Settings settings;
    Pool *pool;
    json_object *greeting;
    Lines input;
    bool has_more;
    FILE *output;
    int pending, most_pending;
} Server;

/* Takes over the message. */
static tcc_status *reply(Server *server, json_object *message) {
    Arena arena;
    arena_initialize(&arena);
    bool is_written = fprintf(server->output, "%s\n", escape_lines(&arena, json_as_line(message))) > 0 &&
                      fflush(server->output) == 0;
    int cause = errno;
    arena_deinitialize(&arena);
    json_object_put(message);
    return is_written ? NULL
                      : tcc_status_create(TCC_UNAVAILABLE, "cannot write a result: %s", strerror(cause));
}

static bool is_absent_or(json_object *job, const char *key, json_type type) {
    return !json_member(job, key) || json_object_is_type(json_member(job, key), type);
}

/* Makes a request into the pool's job, or says what is wrong with it. */
static const char *complete_job(Server *server, json_object *job) {
    if (!json_text(job, "operator"))
        return "a job is a JSON object with an \"operator\"";
    json_object *entry = catalog_find(json_member(server->greeting, "operators"), json_text(job, "operator"));
    if (!is_absent_or(job, "task", json_type_object))
        return "\"task\" is a record of the data set";
    if (!entry && !json_member(job, "task"))
        return "no one operator has that name";
    if (!is_absent_or(job, "source", json_type_string) || !is_absent_or(job, "seed", json_type_int))
        return "\"source\" is text, and \"seed\" is a whole number";
    /* A misspelt key must not earn the verdict of our own solution. */
    if (!json_object_object_get_ex(job, "source", NULL))
        return "a job has a \"source\", which is null for our own solution";
    json_object_object_del(job, "path");
    if (entry)
        json_set_text(job, "operator", json_text(entry, "name"));
    if (!json_member(job, "seed"))
        json_set_integer(job, "seed",
                         server->settings.has_seed ? server->settings.seed : settings_fresh_seed());
    return NULL;
}

static tcc_status *take_request(Server *server, const char *line) {
    if (!line[strspn(line, " \t\r")])
        return NULL;
    json_object *job = json_tokener_parse(line);
    const char *problem = complete_job(server, job);
    if (!problem) {
        server->pending++;
        pool_submit(server->pool, job);
        return NULL;
    }
    json_object *refusal = json_object_new_object();
    json_share(refusal, job, "id operator");
    json_set_text(refusal, "error", problem);
    json_object_put(job);
    return reply(server, refusal);
}

static tcc_status *take_one_step(Server *server) {
    bool wants_more = server->has_more && server->pending < server->most_pending;
    struct pollfd input = {wants_more ? server->input.descriptor : -1, POLLIN, 0};
    struct pollfd output = {.fd = fileno(server->output)};
    if (poll(&output, 1, 0) > 0)
        return tcc_status_create(TCC_UNAVAILABLE, "no one is reading the results");
    if (poll(&input, 1, 0) > 0) {
        server->has_more = lines_read(&server->input);
        for (const char *line; (line = lines_take(&server->input));)
            TCC_TRY(take_request(server, line));
        return NULL;
    }
    json_object *result;
    TCC_TRY(pool_next(server->pool, input.fd, &result));
    server->pending -= result != NULL;
    return result ? reply(server, result) : NULL;
}

static tcc_status *serve_all(Server *server) {
    TCC_TRY(pool_create(&server->settings, INT_MAX, &server->pool));
    TCC_TRY(pool_describe(server->pool, &server->greeting));
    json_object *greeting = json_object_get(server->greeting);
    server->most_pending =
        server->settings.uses_ray ? INT_MAX : JOBS_READ_FOR_A_SLOT * (int)json_integer(greeting, "jobs");
    json_set_text(greeting, "event", "ready");
    json_set_integer(greeting, "format", STORED_FORMAT);
    TCC_TRY(reply(server, greeting));
    while (server->has_more || server->pending)
        TCC_TRY(take_one_step(server));
    return NULL;
}

tcc_status *serve(const Settings *settings, int input, FILE *output) {
    Server server = {.settings = settings_complete(*settings),
                     .input.descriptor = input,
                     .has_more = true,
                     .output = output};
    tcc_status *status = serve_all(&server);
    pool_release(server.pool);
    json_object_put(server.greeting);
    lines_deinitialize(&server.input);
    return status;
}
