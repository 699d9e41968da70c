/* The machine's limit: a call is 3,840,000 f32 operations, in independent multiply-adds. */
#include "timer.h"

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#elif defined(__AVX__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

typedef float Vector __attribute__((vector_size(VECTOR_BYTES)));

/* Enough chains to hide the latency, and few enough to stay in 16 registers. */
enum { CHAINS = 12, LANES = VECTOR_BYTES / sizeof(float), TRIPS = 3840000 / (2 * CHAINS * LANES) };

static volatile Vector memory[CHAINS + 2];

void set_up(void) {
    for (int i = 0; i < CHAINS + 2; i++) memory[i] = (Vector){0} + (float)random_input();
}

void call(void) {
    Vector sums[CHAINS], factor = memory[CHAINS], term = memory[CHAINS + 1];
#pragma GCC unroll 12
    for (int i = 0; i < CHAINS; i++) sums[i] = memory[i];
    for (int trip = 0; trip < TRIPS; trip++) {
#pragma GCC unroll 12
        for (int i = 0; i < CHAINS; i++) sums[i] = sums[i] * factor + term;
    }
#pragma GCC unroll 12
    for (int i = 0; i < CHAINS; i++) memory[i] = sums[i];
}
