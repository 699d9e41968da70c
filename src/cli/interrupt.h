/* Lets a long run save its work before Ctrl-C, a hang-up or a plain kill ends it. */
#ifndef GRADC_CLI_INTERRUPT_H
#define GRADC_CLI_INTERRUPT_H

#include <stdbool.h>

/* From now on such a signal is only noted. Another, a second or more later, acts at once. */
void defer_interrupts(void);

bool is_interrupted(void);

/* For a command whose exit status says that it was interrupted. */
void forget_interrupt(void);

/* Ends the process by the signal that was noted, if any, so that a script around it stops too. */
void obey_interrupt(void);

#endif
