/* The start of the program that pieces.c writes. */
#include <assert.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define READ(array)                                                                                \
    if (fread(array, sizeof array, 1, stdin) != 1) return 1;

#define RUN(type, lanes, call)                                                                     \
    {                                                                                              \
        static type results[SAMPLES / lanes];                                                      \
        for (int i = 0; i < SAMPLES; i += lanes) results[i / lanes] = call;                        \
        fwrite(results, sizeof results, 1, stdout);                                                \
    }

#define PASTE(piece, form) piece##_##form
#define OF_FORM(piece, form) PASTE(piece, form)
#define PIECE(piece) OF_FORM(piece, V)
