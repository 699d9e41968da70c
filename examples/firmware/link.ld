/* A Cortex-M part with 256 KiB of flash and 64 KiB of RAM. --defsym can set other sizes. */
MEMORY {
    FLASH (rx) : ORIGIN = 0, LENGTH = DEFINED(flash_size) ? flash_size : 256K
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = DEFINED(ram_size) ? ram_size : 64K
}

SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > FLASH
    .ARM.exidx : { *(.ARM.exidx*) } > FLASH

    /* The stack comes first, so that an overflow faults rather than overwrite the weights. */
    .stack (NOLOAD) : { stack_limit = .; . += DEFINED(stack_size) ? stack_size : 2K; stack_top = .; } > RAM
    .data : ALIGN(8) { data_start = .; *(.data*) . = ALIGN(8); data_end = .; } > RAM AT > FLASH
    .bss (NOLOAD) : { *(.bss*) *(COMMON) . = ALIGN(4); bss_end = .; } > RAM
}

flash_start = ORIGIN(FLASH);
data_in_flash = LOADADDR(.data);
flash_end = data_in_flash + SIZEOF(.data);

systick_control = 0xE000E010;
systick_reload = 0xE000E014;
systick_value = 0xE000E018;
coprocessor_access = 0xE000ED88;
