/* A program that we exchange lines with. It has no terminal, dies with us, and adopts its orphans. */
#pragma once

#include "bench/runner/lines.h"
#include "bench/words.h"

#include <json-c/json.h>
#include <poll.h>

/* Both lists end with NULL. */
typedef struct Program {
    Words arguments, environment;
} Program;

enum { CHILD_PRINTED_BYTES = 4096, CHILD_WATCHES = 2 };

/* All zeros is one that is not running. */
typedef struct Child {
    pid_t pid;
    struct Child *forker; /* its parent, unless we are */
    Lines output;         /* the descriptor is its standard input too */
    int errors;
    bool has_ended;
    double checked_at; /* for an end that left its output open */
    int wait_status;
    char printed[CHILD_PRINTED_BYTES]; /* the end of its standard error */
    size_t printed_size;
} Child;

tcc_status *child_start(Child *child, const Program *program);
/* Has a running `forker` start it, as bench/judge/forker.py describes, and waits for the answer. If there is
 * none, the forker is stopped and `child` does not run, which is for the caller to explain. */
tcc_status *child_fork(Child *child, Child *forker, json_object *request);
/* One that has ended is found out by reading. */
void child_send(Child *child, json_object *message);

/* Fills CHILD_WATCHES entries for poll, and then reads from those that are ready. */
void child_watch(const Child *child, struct pollfd *out_watches);
void child_read(Child *child, const struct pollfd *watches);
/* Waits for its end or for an interruption, and gives all its output. */
const char *child_read_all(Child *child, Arena *arena);

/* Does not wait. It must still be stopped. */
bool child_has_exited(const Child *child);
/* Kills it with all its descendants, and does not wait. */
void child_kill(Child *child);
/* Kills and waits. What it printed and its status can still be read. */
void child_stop(Child *child);

/* Valid UTF-8. */
const char *child_printed(const Child *child, Arena *arena);
/* Of one that was stopped: "exited with status 1". */
const char *child_ending(const Child *child, Arena *arena);
/* "WHO exited with status 1", and what it printed. */
tcc_status *child_failure(const Child *child, const char *who);
