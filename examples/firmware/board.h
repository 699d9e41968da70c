/* What a bare-metal Cortex-M program needs to run in QEMU. Input and output use semihosting, which
 * debug probes serve too. */
#ifndef BOARD_H
#define BOARD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The program. Its result becomes QEMU's exit status. */
int board_main(void);

void board_print(const char *text);
void board_print_number(uint32_t number);

/* A file of the host's, or -1. */
int board_open(const char *path);
bool board_read(int file, void *bytes, size_t count);

/* Counts instructions, up to ten million, on QEMU's mps2-an386 run with `-icount shift=6`. */
void board_start_counting(void);
uint32_t board_instructions(void);

/* Marks the free stack, so that board_stack_used can tell how far below its caller's frame
 * anything has reached since. */
void board_paint_stack(void);
uint32_t board_stack_used(void);

/* Of the whole image, apart from its stack. */
uint32_t board_flash_bytes(void);
uint32_t board_ram_bytes(void);

#endif
