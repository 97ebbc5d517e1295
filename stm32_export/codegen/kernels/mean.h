/* The mean over one or two runs of axes. */
#include "requantize.h"

struct mean {
    int sizes[5]; /* Kept, averaged, kept, averaged, kept. */
    int32_t bias, multiplier;
    int shift;
    struct levels levels;
};

KERNEL void mean(const struct mean *layer, const int8_t *in, int8_t *out)
{
    const int *size = layer->sizes, lanes = size[4] % 4 ? 1 : 4;
    ROLLED
    for (int i = 0; i < size[0] * size[2]; i++) {
        const int8_t *block = in + (i / size[2] * size[1] * size[2] + i % size[2]) * size[3] * size[4];
        ROLLED
        for (int c = 0; c < size[4]; c += lanes) {
            int32_t sums[4] = {layer->bias, layer->bias, layer->bias, layer->bias};
            ROLLED
            for (int y = 0; y < size[1]; y++) {
                const int8_t *values = block + y * size[2] * size[3] * size[4] + c;
                ROLLED
                for (int x = 0; x < size[3]; x++) {
                    UNROLLED(4)
                    for (int lane = 0; lane < lanes; lane++) {
                        sums[lane] += values[x * size[4] + lane];
                    }
                }
            }
            UNROLLED(4)
            for (int lane = 0; lane < lanes; lane++) {
                *out++ = rescale(sums[lane], layer->multiplier, layer->shift, &layer->levels);
            }
        }
    }
}
