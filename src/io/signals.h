/* Putting off the signals that would end the process, while it has temporary files to remove. */
#ifndef GRADC_IO_SIGNALS_H
#define GRADC_IO_SIGNALS_H

#include <signal.h>

typedef struct {
    sigset_t held, mask_before;
} HeldSignals;

/* For this thread. Signals that the program handles, ignores or blocks are left to it. */
HeldSignals hold_signals(void);

/* One that has come meanwhile, or 0. */
int waiting_signal(const HeldSignals *signals);

/* Does not return if one has come. */
void release_signals(const HeldSignals *signals);

#endif
