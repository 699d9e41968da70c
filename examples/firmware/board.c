#include "board.h"

#include <string.h>

/* From link.ld. */
extern uint32_t flash_start[], flash_end[], data_in_flash[], data_start[], data_end[], bss_end[];
extern uint32_t stack_limit[], stack_top[];
extern volatile uint32_t coprocessor_access, systick_control, systick_reload, systick_value;

enum { HOST_OPEN = 1, HOST_PRINT = 4, HOST_READ = 6, HOST_EXIT = 0x20 };
enum { PAINT = 0x5AFE57AC, SYSTICK_MASK = 0xFFFFFF };

static uint32_t *painted_from;

static uint32_t bytes_between(const uint32_t *start, const uint32_t *end) {
    return (uint32_t)((uintptr_t)end - (uintptr_t)start);
}

/* The arguments and the result are already in the registers that semihosting uses. */
__attribute__((naked)) static int ask_host(__attribute__((unused)) int operation,
                                           __attribute__((unused)) const void *block) {
    __asm__("bkpt 0xab\n\tbx lr");
}

static void leave(int status) {
    enum { APPLICATION_EXIT = 0x20026 };
    ask_host(HOST_EXIT, (const int[]){APPLICATION_EXIT, status});
}

void board_print(const char *text) {
    ask_host(HOST_PRINT, text);
}

void board_print_number(uint32_t number) {
    char digits[11] = "";
    char *first = &digits[10];
    do *--first = (char)('0' + number % 10);
    while (number /= 10);
    board_print(first);
}

int board_open(const char *path) {
    enum { READ_BINARY = 1 };
    return ask_host(HOST_OPEN, (const uintptr_t[]){(uintptr_t)path, READ_BINARY, strlen(path)});
}

bool board_read(int file, void *bytes, size_t count) {
    return ask_host(HOST_READ, (const uintptr_t[]){(uintptr_t)file, (uintptr_t)bytes, count}) == 0;
}

void board_start_counting(void) {
    enum { ENABLED_ON_CPU_CLOCK = 5 };
    systick_reload = SYSTICK_MASK;
    systick_value = 0;
    systick_control = ENABLED_ON_CPU_CLOCK;
}

/* An instruction takes 2^6 ns, and the 25 MHz timer counts down once in 40 ns. */
uint32_t board_instructions(void) {
    return ((0 - systick_value) & SYSTICK_MASK) * 5 / 8;
}

__attribute__((used)) static void paint_below(uint32_t *frame) {
    painted_from = frame;
    /* This function's own frame is spared. */
    for (volatile uint32_t *word = stack_limit; word < frame - 4; word++) *word = PAINT;
}

__attribute__((naked)) void board_paint_stack(void) {
    __asm__("mov r0, sp\n\tldr r1, =paint_below\n\tbx r1\n\t.ltorg");
}

uint32_t board_stack_used(void) {
    const uint32_t *word = stack_limit;
    while (word < painted_from && *word == PAINT) word++;
    return bytes_between(word, painted_from);
}

uint32_t board_flash_bytes(void) {
    return bytes_between(flash_start, flash_end);
}

uint32_t board_ram_bytes(void) {
    return bytes_between(data_start, bss_end);
}

static void on_reset(void) {
#ifdef __ARM_FP
    coprocessor_access |= 0xFU << 20;
    __asm__ volatile("dsb\n\tisb");
#endif
    memcpy(data_start, data_in_flash, bytes_between(data_start, data_end));
    memset(data_end, 0, bytes_between(data_end, bss_end));
    leave(board_main());
}

static void on_fault(void) {
    board_print("error: the processor faulted\n");
    leave(3);
}

__attribute__((used, section(".vectors"))) static const struct {
    const void *stack;
    void (*handlers[3])(void);
} vectors = {stack_top, {on_reset, on_fault, on_fault}};
