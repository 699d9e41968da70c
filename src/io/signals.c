#include "io/signals.h"

#include "base/context.h"

static const int FATAL_SIGNALS[] = {SIGINT,  SIGTERM, SIGHUP,  SIGQUIT, SIGPIPE,
                                    SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ};

HeldSignals hold_signals(void) {
    HeldSignals signals;
    sigemptyset(&signals.held);
    pthread_sigmask(SIG_BLOCK, NULL, &signals.mask_before);
    for (int i = 0; i < COUNT_OF(FATAL_SIGNALS); i++) {
        struct sigaction action;
        if (sigaction(FATAL_SIGNALS[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL &&
            !sigismember(&signals.mask_before, FATAL_SIGNALS[i]))
            sigaddset(&signals.held, FATAL_SIGNALS[i]);
    }
    pthread_sigmask(SIG_BLOCK, &signals.held, NULL);
    return signals;
}

int waiting_signal(const HeldSignals *signals) {
    sigset_t pending;
    sigpending(&pending);
    for (int i = 0; i < COUNT_OF(FATAL_SIGNALS); i++)
        if (sigismember(&pending, FATAL_SIGNALS[i]) &&
            sigismember(&signals->held, FATAL_SIGNALS[i]))
            return FATAL_SIGNALS[i];
    return 0;
}

void release_signals(const HeldSignals *signals) {
    pthread_sigmask(SIG_UNBLOCK, &signals->held, NULL);
}
