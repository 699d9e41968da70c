/* What timer.c times. It is compiled apart, so that the compiler cannot merge the calls. */
#ifndef BENCH_TIMER_H
#define BENCH_TIMER_H

void set_up(void);
void call(void);

/* From timer.c: a number between -0.25 and 0.25, the same in every run. */
double random_input(void);

#endif
