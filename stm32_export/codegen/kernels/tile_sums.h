/* A tile's sums for one pair of filters, on a core without the DSP instructions. */
#include "pairs.h"

enum { TILE = 3 };

#if defined(__GNUC__) && defined(__thumb__) && !defined(__thumb2__) && !defined(__ARM_BIG_ENDIAN)
/* Compilers spill heavily in a Cortex-M0+'s eight low registers, and take twice these instructions.
 * r0 columns, r1 weights, r2-r3 two values and a product, r4-r7 weights, r8-r12 and lr the sums. */
UNUSED ROUTINE void summed_tile(UNUSED const half *columns, UNUSED const half *weights, UNUSED const half *end,
                                UNUSED int32_t *sums)
{
#define PIXEL(first, second)                                            \
    "ldm r0!, {r2}\n"                                                   \
    "sxth r3, r2\n muls r3, r4, r3\n add " #first ", r3\n"              \
    "sxth r3, r2\n muls r3, r5, r3\n add " #second ", r3\n"             \
    "asrs r2, r2, #16\n"                                                \
    "movs r3, r2\n muls r3, r6, r3\n add " #first ", r3\n"              \
    "muls r2, r7, r2\n add " #second ", r2\n"
#define STORE(first, second)                                            \
    "mov r0, " #first "\n mov r1, " #second "\n"                        \
    "subs r1, r1, r0\n asrs r1, r1, #8\n stm r3!, {r0, r1}\n"
    __asm__ volatile(
            ".syntax unified\n"
            "push {r4-r7, lr}\n"
            "mov r4, r8\n mov r5, r9\n mov r6, r10\n mov r7, r11\n"
            "push {r2-r7}\n"
            "movs r2, #0\n"
            "mov r8, r2\n mov r9, r2\n mov r10, r2\n mov r11, r2\n mov r12, r2\n mov lr, r2\n"
            "1:\n"
            "ldm r1!, {r7}\n"
            "sxtb r4, r7\n sxth r5, r7\n asrs r7, r7, #16\n sxtb r6, r7\n"
            PIXEL(r8, r9) PIXEL(r10, r11) PIXEL(r12, lr)
            "ldr r2, [sp]\n"
            "cmp r1, r2\n"
            "bne 1b\n"
            "pop {r2-r7}\n"
            STORE(r8, r9) STORE(r10, r11) STORE(r12, lr)
            "mov r8, r4\n mov r9, r5\n mov r10, r6\n mov r11, r7\n"
            "pop {r4-r7, pc}\n" ROUTINE_CHANGES);
#undef PIXEL
#undef STORE
}
#define HAS_SUMMED_TILE
#endif

#if !HAS_DSP
/* Two sums for each pixel. */
KERNEL void tile_sums(int32_t *sums, const half *columns, const half *weights, int depth, int summed)
{
#ifdef HAS_SUMMED_TILE
    if (summed) {
        summed_tile(columns, weights, weights + depth, sums);
        return;
    }
#endif
    ROLLED
    for (int pixel = 0; pixel < TILE; pixel++) {
        multiply_pair(sums + 2 * pixel, columns + 2 * pixel, 2 * TILE, weights, 2, depth, summed);
    }
}
#endif
