/* The sum or the difference of two tensors of one shape. `a` has the larger scale, so rescaling it is a shift. */
#include "requantize.h"

struct add {
    int row_bytes;
    int32_t a_step;       /* 2^20, negative if `a` is subtracted. */
    const int32_t *terms; /* The share of each value of `b` and of the zero point of `a`, doubled. */
    int32_t b_step;       /* Or with no such table: 2, negative if `b` is subtracted. */
    struct channel b_scaling;
    struct channel scaling;
    struct levels levels;
};

KERNEL int32_t term_of(const struct add *layer, int8_t b)
{
    if (layer->terms) {
        return layer->terms[(uint8_t)b];
    }
    const struct channel *scaling = &layer->b_scaling;
    const int32_t doubled = b * (1 << 21) + scaling->doubled_bias;
    const int32_t half_up = scaling->offset + (scaling->shift ? doubled >> 31 : 0); /* Away from zero. */
    const int32_t share = multiply_high(doubled, scaling->multiplier, half_up) >> scaling->shift;
    return share * layer->b_step + layer->scaling.doubled_bias;
}

KERNEL void add(const struct add *layer, const int8_t *a, const int8_t *b, int8_t *out, int first, int end)
{
    const struct channel *scaling = &layer->scaling;
    const int group = layer->terms && layer->row_bytes % 8 == 0 ? 8 : layer->row_bytes % 4 == 0 ? 4 : 1;
    const int8_t *const stop = a + (end - first) * layer->row_bytes;
    ROLLED
    for (; a != stop; a += group, b += group, out += group) {
        UNROLLED(8)
        for (int i = 0; i < group; i++) {
            const int32_t doubled = a[i] * layer->a_step + term_of(layer, b[i]);
            out[i] = requantize(doubled, scaling->multiplier, scaling->offset, (int)scaling->shift,
                                &layer->levels);
        }
    }
}
