/* Signals are blocked and never handled, so the process still ends by the one that it was sent. */
#include "bench/runner/interruption.h"

#include <signal.h>

static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};

/* Not those that are ignored, as under nohup: blocking them would keep them pending. */
static sigset_t fatal_signals(void) {
    sigset_t fatal;
    sigemptyset(&fatal);
    for (int i = 0; i < COUNT_OF(endings); i++) {
        struct sigaction action;
        if (sigaction(endings[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&fatal, endings[i]);
    }
    return fatal;
}

void interruption_defer(void) {
    sigset_t fatal = fatal_signals();
    sigprocmask(SIG_BLOCK, &fatal, NULL);
}

bool interruption_is_pending(void) {
    sigset_t pending;
    sigpending(&pending);
    for (int i = 0; i < COUNT_OF(endings); i++)
        if (sigismember(&pending, endings[i]))
            return true;
    return false;
}

tcc_status *interruption_check(void) {
    return interruption_is_pending() ? tcc_status_create(TCC_UNAVAILABLE, "interrupted") : NULL;
}

void interruption_allow(void) {
    sigset_t fatal = fatal_signals();
    sigprocmask(SIG_UNBLOCK, &fatal, NULL);
}
