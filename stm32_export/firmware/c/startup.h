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
void fault_handler(void);
void systick_handler(void);

static inline void synchronize(void)
{
    __asm__ volatile("dsb\n\tisb" ::: "memory");
}

void reset_handler(void)
{
#ifdef __ARM_FP
    SCB_CPACR |= 0xFu << 20;
    synchronize();
#endif
    harness_main();
    for (;;) {
        /* Not WFI: a debugger cannot always reach a sleeping STM32. */
    }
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
