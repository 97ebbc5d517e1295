/* The harness and the model get sections of their own, so that the model's size can be read. */
MEMORY
{
    FLASH (rx) : ORIGIN = $flash_address, LENGTH = $flash_bytes
    RAM (rw) : ORIGIN = $ram_address, LENGTH = $ram_bytes
}

/* What an application calls, whether or not the harness does. */
EXTERN($functions)

SECTIONS
{
    .harness : {
        flash_start = .;
        KEEP(*(.vectors))
        *harness.o(.text .text.* .rodata .rodata.*)
    } > FLASH

    /* Library routines are here too. */
    .model : ALIGN(16) {
        flash_checked_start = .;
        *(.text .text.* .rodata .rodata.*)
        . = ALIGN(4);
        flash_checked_end = .;
    } > FLASH

    .checksum : { KEEP(*(.checksum)) } > FLASH

    /* Nothing is copied or cleared at reset. A harness sets its variables; a model has none. */
    .harness_ram (NOLOAD) : {
        KEEP(*(.bss.verdict))
        *harness.o(.bss .bss.*)
    } > RAM
    .model_ram (NOLOAD) : { *(.data .data.* .bss .bss.* COMMON) } > RAM
    ASSERT(SIZEOF(.model_ram) == 0, "there are mutable globals, which nothing would initialise")

    stack_limit = ALIGN(ADDR(.harness_ram) + SIZEOF(.harness_ram), 8);
    stack_top = ORIGIN(RAM) + LENGTH(RAM);

    /DISCARD/ : { *(.ARM.exidx*) *(.ARM.extab*) }
}
