/* What both Cortex-M harnesses need: the vector table, and a way to measure the stack. */
#ifndef TINYKILN_STARTUP_H
#define TINYKILN_STARTUP_H

#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define SCB_CCR REGISTER(0xE000ED14)
#define SCB_CPACR REGISTER(0xE000ED88)

#define PAINT 0xC5A3E17Bu

/* From the linker script. */
extern uint32_t stack_limit[], stack_top[];

/* From the harness. */
void harness_main(void);
void report_fault(uint32_t *frame);
void systick_handler(void);

static inline void synchronize(void)
{
    __asm__ volatile("dsb\n\tisb" ::: "memory");
}

__attribute__((naked)) void fault_handler(void)
{
    __asm__("mov r0, sp\n\tpush {r0, lr}\n\tbl report_fault\n\tpop {r0, pc}");
}

__attribute__((used)) void start(void)
{
    /* Hidden from the optimizer, which could otherwise save vector registers before they are turned on. */
    void (*run)(void) = harness_main;
    __asm__ volatile("" : "+r"(run));
#if defined(__ARM_FP) || defined(__ARM_FEATURE_MVE)
    SCB_CPACR |= 0xFu << 20;
    synchronize();
#endif
#ifdef __ARM_FEATURE_MVE
    SCB_CCR |= 1u << 19; /* LOB: until it is set, each turn of a low-overhead loop pays for a branch */
    synchronize();
#endif
    run();
    for (;;) {
    }
}

/* An H7 forbids any write to RAM, even a push, until its supply is chosen and has settled. An N6 starts on
 * its boot ROM's stack, with AXISRAM3 to AXISRAM6 shut down. */
__attribute__((naked)) void reset_handler(void)
{
    __asm__(
#ifdef SUPPLY_ON
        "movw r0, #0x4800\n\t"
        "movt r0, #0x5802\n\t" /* PWR */
        "ldr r1, [r0, #12]\n\t"
        "bic r1, r1, #" SUPPLY_OFF "\n\t"
        "orr r1, r1, #" SUPPLY_ON "\n\t"
        "str r1, [r0, #12]\n\t" /* CR3 */
        "mov r2, #0x400000\n"     /* attempts: about a second */
        "1:\tldr r1, [r0, #4]\n\t"
        "tst r1, #0x2000\n\t" /* ACTVOSRDY in CSR1 */
        "bne 2f\n\t"
        "subs r2, r2, #1\n\t"
        "bne 1b\n"
        "2:\t"
#endif
#ifdef STARTS_AFTER_BOOT_ROM
        "movw r0, #0x8A00\n\t"
        "movt r0, #0x5602\n\t" /* RCC's registers that set bits */
        "movs r1, #15\n\t"
        "str r1, [r0, #0x4C]\n\t" /* MEMENSR: the four RAMs' clocks */
        "movw r1, #0x1000\n\t"
        "str r1, [r0, #0x54]\n\t" /* AHB2ENSR: RAMCFG's clock */
        "dsb\n\t"
        "movw r0, #0x3100\n\t"
        "movt r0, #0x5202\n\t" /* RAMCFG's CR for AXISRAM3 */
        "movs r2, #4\n"
        "1:\tldr r1, [r0]\n\t"
        "bic r1, r1, #0x100000\n\t" /* SRAMSD */
        "str r1, [r0], #0x80\n\t"
        "subs r2, r2, #1\n\t"
        "bne 1b\n\t"
        "dsb\n\t"
        "msr msplim, r2\n\t"
        "movw r0, #:lower16:stack_top\n\t"
        "movt r0, #:upper16:stack_top\n\t"
        "mov sp, r0\n\t"
#endif
        "bl start");
}

__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*reset)(void);
    void (*faults[13])(void);
    void (*systick)(void);
} vectors = {
    stack_top,
    reset_handler,
    {fault_handler, fault_handler, fault_handler, fault_handler, fault_handler, fault_handler, fault_handler,
     fault_handler, fault_handler, fault_handler, fault_handler, fault_handler, fault_handler},
    systick_handler,
};

/* Fills the free stack down to `limit`, and returns the caller's stack pointer. */
__attribute__((always_inline)) static inline uintptr_t paint_stack(volatile uint32_t *limit)
{
    uintptr_t top;
    __asm__ volatile("mov %0, sp" : "=r"(top));
    while ((uintptr_t)limit < top) {
        *limit++ = PAINT;
    }
    return top;
}

/* How far below `top` the paint is gone, in bytes. */
__attribute__((always_inline)) static inline uint32_t stack_used(const volatile uint32_t *limit, uintptr_t top)
{
    while ((uintptr_t)limit < top && *limit == PAINT) {
        limit++;
    }
    return top - (uintptr_t)limit;
}

#endif
