/* The part of board.h that check.c needs, for a program that runs under Linux. */
#include "../../examples/firmware/board.h"

#include <stdio.h>

void board_print(const char *text) {
    fputs(text, stdout);
}

void board_print_number(uint32_t number) {
    printf("%u", (unsigned)number);
}

int main(void) {
    return board_main();
}
