/* Softmax in fixed point. Qm.n has m integer and n fractional bits. */
#include "requantize.h"

struct softmax {
    int rows, classes, known;
    int wide; /* Whether the outputs have 16 bits. */
    const int32_t *exponentials; /* Q0.31, by distance below the best input. Past `known` they are 0. */
};

KERNEL int32_t exponential(const struct softmax *layer, int distance)
{
    return distance < layer->known ? layer->exponentials[distance] : 0;
}

/* 1 / x in Q0.31, for an unsigned Q1.31 x from 1 to 2: three Newton steps in Q2.29. */
KERNEL int32_t reciprocal(uint32_t x)
{
    const int32_t halved = (int32_t)(x >> 1);
    int32_t estimate = 1515870810 + multiply_fraction(halved, -1010580540); /* 48/17 - 32/17 * halved */
    ROLLED
    for (int step = 0; step < 3; step++) {
        estimate += 4 * multiply_fraction(estimate, (1 << 29) - multiply_fraction(halved, estimate));
    }
    return estimate >= 1 << 30 ? INT32_MAX : 2 * estimate;
}

KERNEL void softmax(const struct softmax *layer, const int8_t *in, int8_t *out)
{
    ROLLED
    for (int row = 0; row < layer->rows; row++, in += layer->classes, out += layer->classes << layer->wide) {
        int best = INT8_MIN;
        ROLLED
        for (int i = 0; i < layer->classes; i++) {
            best = in[i] > best ? in[i] : best;
        }
        uint32_t total = 0; /* Q12.19 */
        ROLLED
        for (int i = 0; i < layer->classes; i++) {
            total += ((uint32_t)exponential(layer, best - in[i]) + (1u << 11)) >> 12;
        }
        /* From Q0.31 to 256ths is 23 bits, and the total has up to 12 integer bits. */
        int shift = layer->wide ? 27 : 35;
        for (; total < 1u << 31; total <<= 1) {
            shift--;
        }
        const int32_t scale = reciprocal(total);
        ROLLED
        for (int i = 0; i < layer->classes; i++) {
            const int32_t share = multiply_fraction(scale, exponential(layer, best - in[i]));
            const int32_t steps = shift > 31 ? 0 : ((share >> (shift - 1)) + 1) >> 1;
            if (layer->wide) {
                ((half *)(void *)out)[i] = (half)(steps > 65535 ? INT16_MAX : steps + INT16_MIN);
            } else {
                out[i] = (int8_t)(steps > 255 ? INT8_MAX : steps + INT8_MIN);
            }
        }
    }
}
