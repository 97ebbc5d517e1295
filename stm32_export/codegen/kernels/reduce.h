/* The mean or the maximum over one or two runs of axes. */
#include "requantize.h"

struct reduce {
    int sizes[5]; /* Kept, reduced, kept, reduced, kept. */
    int maximum;
    int32_t start; /* The least value, or what takes the zero point out of a sum. */
    int32_t multiplier;
    int shift;
    struct levels levels;
};

KERNEL void reduce(const struct reduce *layer, const int8_t *in, int8_t *out)
{
    const int *size = layer->sizes, lanes = size[4] % 4 ? 1 : 4;
    ROLLED
    for (int i = 0; i < size[0] * size[2]; i++) {
        const int8_t *block = in + (i / size[2] * size[1] * size[2] + i % size[2]) * size[3] * size[4];
        ROLLED
        for (int c = 0; c < size[4]; c += lanes) {
            int32_t totals[4] = {layer->start, layer->start, layer->start, layer->start};
            ROLLED
            for (int y = 0; y < size[1]; y++) {
                const int8_t *values = block + y * size[2] * size[3] * size[4] + c;
                ROLLED
                for (int x = 0; x < size[3]; x++) {
                    UNROLLED(4)
                    for (int lane = 0; lane < lanes; lane++) {
                        const int32_t value = values[x * size[4] + lane], total = totals[lane];
                        totals[lane] = !layer->maximum ? total + value : value > total ? value : total;
                    }
                }
            }
            UNROLLED(4)
            for (int lane = 0; lane < lanes; lane++) {
                *out++ = layer->maximum ? (int8_t)totals[lane]
                                        : rescale(totals[lane], layer->multiplier, layer->shift, &layer->levels);
            }
        }
    }
}
