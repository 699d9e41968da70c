#include "cli/interrupt.h"

#include "base/context.h"
#include "cli/progress.h"

#include <signal.h>

/* timeout(1), and a terminal that closes, send one request twice. */
static const double SECONDS_OF_ECHO = 1;

static volatile sig_atomic_t noted_signal;

static void die_by(int signal_number) {
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

static void note_signal(int signal_number) {
    static double first_at;
    if (!noted_signal) {
        first_at = monotonic_seconds();
        noted_signal = signal_number;
    } else if (monotonic_seconds() - first_at > SECONDS_OF_ECHO) {
        die_by(signal_number);
    }
}

void defer_interrupts(void) {
    static const int SIGNALS[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction noting = {.sa_handler = note_signal, .sa_flags = SA_RESTART}, before;
    sigfillset(&noting.sa_mask);
    for (int i = 0; i < COUNT_OF(SIGNALS); i++)
        if (sigaction(SIGNALS[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(SIGNALS[i], &noting, NULL);
}

bool is_interrupted(void) {
    return noted_signal != 0;
}

void forget_interrupt(void) {
    noted_signal = 0;
}

void obey_interrupt(void) {
    if (noted_signal) die_by(noted_signal);
}
