/* Seeing one job through. A job that ran out of memory in company, or whose judge died, gets a second go with
 * the device to itself, since the first may not have been its fault. */
#include "bench/runner/slot.h"

#include "bench/json.h"
#include "bench/runner/clock.h"
#include "bench/runner/interruption.h"
#include "bench/runner/programs.h"
#include "bench/runner/scratch.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { START_SECONDS = 600, ANSWER_SECONDS = 5 };

static tcc_status *fork_judge(Slot *slot) {
    Child *forker = &slot->forker->process;
    if (forker->pid && child_has_exited(forker))
        child_stop(forker);
    if (!forker->pid)
        TCC_TRY(child_start(forker, &slot->forker->program));
    json_object *request = json_object_new_object();
    json_set_text(request, "device", slot->card->name);
    tcc_status *status = child_fork(&slot->judge, forker, request);
    json_object_put(request);
    if (status || slot->judge.pid)
        return status;
    return interruption_check() ?: programs_python_failure(forker, "the judge did not start");
}

void slot_start_judge(Slot *slot) {
    slot->failure = fork_judge(slot);
    slot->started_at = clock_seconds();
}

static void stop_judge(Slot *slot) {
    child_stop(&slot->judge);
    json_object_put(slot->greeting);
    slot->greeting = NULL;
}

static double seconds_used(const Attempt *attempt) {
    return attempt->seconds + (attempt->running_since ? clock_seconds() - attempt->running_since : 0);
}

static void pause_clock(Slot *slot) {
    Attempt *attempt = &slot->attempt;
    double used = seconds_used(attempt);
    if (slot->turn->holds == USE_ALONE)
        attempt->seconds_alone += used - attempt->seconds;
    attempt->seconds = used;
    attempt->running_since = 0;
}

json_object *slot_withdraw(Slot *slot) {
    json_object *job = slot->attempt.job;
    if (!job)
        return NULL;
    scratch_remove(slot->attempt.folder);
    arena_deinitialize(&slot->arena);
    slot->attempt = (Attempt){0};
    *slot->turn = (Turn){0};
    return job;
}

static json_object *begin_result(Slot *slot) {
    slot->result = json_object_new_object();
    json_share(slot->result, slot->attempt.job, "id operator");
    return slot->result;
}

static void give_up(Slot *slot, const char *message) {
    json_set_text(begin_result(slot), "error", message);
    json_object_put(slot_withdraw(slot));
}

/* Sets null for our own solution. */
static bool set_candidate(Slot *slot, json_object *request) {
    Attempt *attempt = &slot->attempt;
    const char *path = json_text(attempt->job, "path");
    json_object *source = json_member(attempt->job, "source");
    if (source && !path) {
        attempt->folder = attempt->folder ?: scratch_create(&slot->arena, slot->scratch);
        if (!attempt->folder)
            return false;
        path = arena_printf(&slot->arena, "%s/candidate.py", attempt->folder);
        Bytes text = {json_object_get_string(source), json_object_get_string_len(source)};
        if (!files_replace(&slot->arena, path, &text, 1))
            return false;
    }
    json_set_text(request, "candidate", path);
    return true;
}

static void send_job(Slot *slot) {
    json_object *request = json_object_new_object();
    json_share(request, slot->attempt.job, "operator seed task");
    json_set_integer(request, "max_cases", slot->settings->max_cases);
    json_set_flag(request, "timed", !slot->settings->skips_timing && json_flag(slot->greeting, "timed"));
    json_set_flag(request, "reuse", slot->settings->reuses_workers);
    if (set_candidate(slot, request)) {
        slot->attempt.sent_at = slot->attempt.running_since = clock_seconds();
        *slot->turn = (Turn){.has_job = true};
        child_send(&slot->judge, request);
    } else {
        give_up(slot, arena_printf(&slot->arena, "cannot write in %s: %s", slot->scratch, strerror(errno)));
    }
    json_object_put(request);
}

static void begin_attempt(Slot *slot) {
    *slot->turn = (Turn){0};
    if (slot->greeting)
        send_job(slot);
    else if (!slot->judge.pid)
        slot_start_judge(slot);
}

void slot_assign(Slot *slot, json_object *job) {
    arena_initialize(&slot->arena);
    slot->attempt = (Attempt){.job = job};
    begin_attempt(slot);
}

static void try_again(Slot *slot) {
    slot->attempt = (Attempt){.job = slot->attempt.job, .folder = slot->attempt.folder, .is_second = true};
    begin_attempt(slot);
}

static void conclude(Slot *slot, json_object *done) {
    const Attempt *attempt = &slot->attempt;
    json_object *result = begin_result(slot);
    verdict_decide(result, done, &slot->card->bounds, attempt->imposed, attempt->reason);
    pause_clock(slot);
    json_set_number(result, "seconds", attempt->seconds);
    json_set_number(result, "seconds_alone", attempt->seconds_alone);
    json_set_number(result, "seconds_waiting",
                    fmax(0, clock_seconds() - attempt->sent_at - attempt->seconds));
    json_share(result, attempt->job, "seed");
    json_set_text(result, "device", slot->card->name);
    json_set_text(result, "device_model", json_text(slot->card->greeting, "device_model"));
    json_object_put(slot_withdraw(slot));
}

static void kill_worker(Slot *slot) {
    if (slot->attempt.worker > 1)
        processes_kill(slot->attempt.worker);
    slot->attempt.worker = 0;
}

/* A process that left its worker's group and outlived its parent has been adopted by the judge. */
static void kill_strays(const Slot *slot, const Processes *processes) {
    VEC_EACH(process, processes)
        if (process->parent == slot->judge.pid && process->group != slot->judge.pid && !process->has_ended)
            processes_kill(process->id);
}

static void on_done(Slot *slot, json_object *event) {
    Attempt *attempt = &slot->attempt;
    json_object *failure = json_member(event, "failure");
    Processes children = processes_list_children(&slot->arena, slot->judge.pid);
    kill_strays(slot, &children);
    if (!failure)
        attempt->imposed = NULL; /* it finished just as we killed it */
    bool is_internal = json_text_is(failure, "kind", "internal");
    if (is_internal)
        stop_judge(slot);
    if ((is_internal || json_text_is(failure, "kind", "unable")) && !attempt->imposed)
        give_up(slot, json_text(failure, "message") ?: "the judge failed");
    else if (json_text_is(failure, "kind", "memory") && attempt->had_company && !attempt->is_second)
        try_again(slot);
    else
        conclude(slot, event);
}

static void on_wait(Slot *slot, json_object *event) {
    Attempt *attempt = &slot->attempt;
    pause_clock(slot);
    attempt->is_uncharged = json_member(event, "charged") && !json_flag(event, "charged");
    bool keeps_device = attempt->is_second && slot->turn->holds == USE_ALONE;
    if (keeps_device || json_text_is(event, "for", "host")) {
        if (!keeps_device)
            *slot->turn = (Turn){0};
        slot_proceed(slot);
        return;
    }
    bool is_alone = attempt->is_second || json_text_is(event, "for", "alone");
    *slot->turn = (Turn){.has_job = true,
                         .is_huge = json_text_is(event, "for", "huge"),
                         .wants = is_alone ? USE_ALONE : USE_SHARED,
                         .asked_at = clock_seconds()};
}

void slot_proceed(Slot *slot) {
    json_object *go = json_object_new_object();
    json_set_flag(go, "go", true);
    slot->attempt.running_since = slot->attempt.is_uncharged ? 0 : clock_seconds();
    child_send(&slot->judge, go);
    json_object_put(go);
}

static void on_greeting(Slot *slot, json_object *event) {
    if (json_text_is(event, "event", "unable")) {
        slot->failure = tcc_status_create(TCC_UNAVAILABLE, "%s", json_text(event, "message") ?: "no reason");
        stop_judge(slot);
    } else if (json_text_is(event, "event", "ready")) {
        slot->greeting = json_object_get(event);
        if (!slot->card->greeting)
            slot->card->greeting = json_object_get(event);
        if (slot->attempt.job)
            send_job(slot);
    }
}

/* Anything else is a library's chatter. */
static void on_event(Slot *slot, json_object *event) {
    if (!slot->greeting)
        on_greeting(slot, event);
    else if (!slot->attempt.job)
        return;
    else if (json_text_is(event, "event", "worker"))
        slot->attempt.worker = (pid_t)json_integer(event, "pid");
    else if (json_text_is(event, "event", "wait"))
        on_wait(slot, event);
    else if (json_text_is(event, "event", "done"))
        on_done(slot, event);
}

static void on_judge_lost(Slot *slot) {
    Attempt *attempt = &slot->attempt;
    bool was_ready = slot->greeting;
    kill_worker(slot);
    stop_judge(slot);
    if (!was_ready) {
        slot->failure = programs_python_failure(&slot->judge, "the judge did not start");
    } else if (attempt->job && !attempt->imposed && !attempt->is_second) {
        try_again(slot);
    } else if (attempt->job) {
        if (!attempt->imposed) {
            attempt->imposed = "crashed";
            attempt->reason =
                arena_printf(&slot->arena, "its judge %s, twice", child_ending(&slot->judge, &slot->arena));
        }
        conclude(slot, NULL);
    }
}

void slot_listen(Slot *slot, const struct pollfd *watches) {
    child_read(&slot->judge, watches);
    for (const char *line; slot->judge.pid && (line = lines_take(&slot->judge.output));) {
        json_object *event = json_tokener_parse(line);
        on_event(slot, event);
        json_object_put(event);
    }
    if (slot->judge.pid && slot->judge.has_ended)
        on_judge_lost(slot);
}

static void impose(Slot *slot, const char *verdict, const char *reason) {
    slot->attempt.imposed = verdict;
    slot->attempt.reason = reason;
    slot->attempt.killed_at = seconds_used(&slot->attempt);
    kill_worker(slot);
}

void slot_enforce_limits(Slot *slot, const Processes *processes) {
    const Attempt *attempt = &slot->attempt;
    const Settings *settings = slot->settings;
    if (slot->greeting)
        kill_strays(slot, processes);
    if (!slot->greeting) {
        if (slot->judge.pid && clock_seconds() - slot->started_at > START_SECONDS)
            on_judge_lost(slot);
    } else if (attempt->imposed) {
        if (seconds_used(attempt) - attempt->killed_at > ANSWER_SECONDS)
            on_judge_lost(slot);
    } else if (seconds_used(attempt) > settings->timeout_seconds) {
        impose(slot, "timeout",
               arena_printf(&slot->arena, "it ran for more than %g s", settings->timeout_seconds));
    } else if (attempt->worker &&
               processes_resident_bytes(processes, attempt->worker) > settings->memory_bytes) {
        impose(slot, "out_of_memory",
               arena_printf(&slot->arena, "it took more than %.3g GB of the host's memory",
                            1e-9 * (double)settings->memory_bytes));
    }
}

void slot_deinitialize(Slot *slot) {
    stop_judge(slot);
    json_object_put(slot_withdraw(slot));
    json_object_put(slot->result);
    tcc_status_release(slot->failure);
}
