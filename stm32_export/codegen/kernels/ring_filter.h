/* A depthwise convolution along a delay line. */
#include "taps.h"

struct ring_filter {
    int start, rows, row_step, channels;
    struct taps taps;
    struct levels levels;
    const int8_t *weights; /* For each four channels, their taps. */
    const struct channel *scales;
};

KERNEL void ring_filter(const struct ring_filter *layer, const int8_t *ring, int8_t *out)
{
    ROLLED
    for (int row = 0; row < layer->rows; row++, out += layer->channels) {
        const int offset = ring_offset(ring, layer->start + row * layer->row_step, layer->taps.ring_bytes);
        const int before_end = taps_before_end(&layer->taps, offset);
        ROLLED
        for (int first = 0; first < layer->channels; first += 4) {
            const int count = layer->channels % 4 ? layer->channels - first : 4;
            int32_t sums[4];
            sums[0] = sums[1] = sums[2] = sums[3] = 0;
            add_taps(sums, &layer->taps, ring, offset + first, before_end,
                     layer->weights + first * layer->taps.count, count);
            UNROLLED(4)
            for (int i = 0; i < 4; i++) {
                if (i < count) {
                    ((volatile int8_t *)out)[first + i] = /* Volatile, or four may become an unaligned word. */
                        requantize_sum(sums[i], &layer->scales[first + i], &layer->levels);
                }
            }
        }
    }
}
