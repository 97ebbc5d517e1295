/* The sum, difference or product of two tensors, or a PReLU of `a` with the slopes `b`. A stride of 0
 * repeats an input along that axis. */
#include "requantize.h"

struct broadcast {
    int counts[4], a_strides[4], b_strides[4];
    struct levels levels;
    int product;
    int zero_points[2];   /* For a product. */
    int32_t a_step;       /* For a sum: 2^19, negative if `a` is subtracted. */
    const int32_t *terms; /* For a sum: the share of each value of `b` and of the zero point of `a`. */
    int32_t multiplier;
    int shift;
    int rectified; /* Whether an `a` of zero or more is only rescaled, by these: */
    int32_t positive_multiplier;
    int positive_shift;
};

KERNEL int8_t combine(const struct broadcast *layer, int8_t a, int8_t b)
{
    if (layer->rectified && a >= layer->zero_points[0]) {
        return rescale(a - layer->zero_points[0], layer->positive_multiplier, layer->positive_shift,
                       &layer->levels);
    }
    const int32_t value = layer->product ? (a - layer->zero_points[0]) * (b - layer->zero_points[1])
                                         : a * layer->a_step + layer->terms[(uint8_t)b];
    return rescale(value, layer->multiplier, layer->shift, &layer->levels);
}

KERNEL void broadcast(const struct broadcast *layer, const int8_t *a, const int8_t *b, int8_t *out)
{
    const int *count = layer->counts, *as = layer->a_strides, *bs = layer->b_strides;
    ROLLED
    for (int i = 0; i < count[0]; i++) {
        ROLLED
        for (int j = 0; j < count[1]; j++) {
            ROLLED
            for (int k = 0; k < count[2]; k++) {
                const int8_t *from_a = a + i * as[0] + j * as[1] + k * as[2];
                const int8_t *from_b = b + i * bs[0] + j * bs[1] + k * bs[2];
                ROLLED
                for (int n = 0; n < count[3]; n++) {
                    *out++ = combine(layer, from_a[n * as[3]], from_b[n * bs[3]]);
                }
            }
        }
    }
}
