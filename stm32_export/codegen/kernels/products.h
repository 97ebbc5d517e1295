/* Four sums of products at a time, for the layers that keep state. Sums wrap, as TFLite Micro's do. */
#include "pairs.h"
#include "requantize.h"

/* multiplier * 2^(shift - 31) */
struct scale {
    int32_t multiplier;
    int shift;
};

KERNEL int32_t scaled(int32_t value, const struct scale *scale)
{
    if (scale->shift >= 0) {
        return multiply_fraction((int32_t)((uint32_t)value << scale->shift), scale->multiplier);
    }
    value = multiply_fraction(value, scale->multiplier);
    return (((value + (value >> 31)) >> (-scale->shift - 1)) + 1) >> 1;
}

KERNEL int32_t within_8_bits(int32_t value)
{
#if HAS_DSP
    __asm__("ssat %0, #8, %1" : "=r"(value) : "r"(value));
    return value;
#else
    return within(value, INT8_MIN, INT8_MAX);
#endif
}

KERNEL int32_t within_16_bits(int32_t value)
{
#if HAS_DSP
    __asm__("ssat %0, #16, %1" : "=r"(value) : "r"(value));
    return value;
#else
    return within(value, INT16_MIN, INT16_MAX);
#endif
}

#if HAS_DSP
#define WORD_AT(address) (*(const word *)(const void *)(address))
#define ACCUMULATE(instruction, sum, a, b) __asm__(instruction " %0, %1, %2, %0" : "+r"(sum) : "r"(a), "r"(b))
#endif

/* Adds a vector times each of four rows. The rows and the vector are whole, aligned words. */
KERNEL void add_four_rows(int32_t *sums, const int8_t *rows, const int8_t *vector, int depth)
{
#if HAS_HELIUM
    const int8_t *second = rows + depth, *third = second + depth, *fourth = third + depth;
    __asm__("dlstp.8 lr, %[depth]\n"
            "1: vldrb.u8 q0, [%[vector]], #16\n\t"
            "vldrb.u8 q1, [%[first]], #16\n\t"
            "vmlava.s8 %0, q0, q1\n\t"
            "vldrb.u8 q1, [%[second]], #16\n\t"
            "vmlava.s8 %1, q0, q1\n\t"
            "vldrb.u8 q1, [%[third]], #16\n\t"
            "vmlava.s8 %2, q0, q1\n\t"
            "vldrb.u8 q1, [%[fourth]], #16\n\t"
            "vmlava.s8 %3, q0, q1\n\t"
            "letp lr, 1b"
            : "+Te"(sums[0]), "+Te"(sums[1]), "+Te"(sums[2]), "+Te"(sums[3]), [vector] "+r"(vector),
              [first] "+r"(rows), [second] "+r"(second), [third] "+r"(third), [fourth] "+r"(fourth)
            : [depth] "r"(depth)
            : "lr", "q0", "q1", "memory");
#elif HAS_DSP
    UNROLLED(4)
    for (int i = 0; i < depth; i += 4) {
        const uint32_t even = even_bytes(WORD_AT(vector + i)), odd = odd_bytes(WORD_AT(vector + i));
        UNROLLED(4)
        for (int row = 0; row < 4; row++) {
            const uint32_t weights = WORD_AT(rows + row * depth + i);
            ACCUMULATE("smlad", sums[row], even, even_bytes(weights));
            ACCUMULATE("smlad", sums[row], odd, odd_bytes(weights));
        }
    }
#else
    ROLLED
    for (int i = 0; i < depth; i++) {
        UNROLLED(4)
        for (int row = 0; row < 4; row++) {
            sums[row] = wrapping_add(sums[row], vector[i] * rows[row * depth + i]);
        }
    }
#endif
}
