/* SVDF: each filter makes a feature of the input, and weighs its last few. `rank` filters add up to a unit. */
#include "bytes.h"
#include "taps.h"

struct svdf {
    int batches, inputs, filters, rank, feature_zero_point, zero_point;
    struct taps taps; /* A slot of the ring has each batch's features, made up to a multiple of four. */
    struct scale to_feature, to_output;
    const int8_t *feature_weights;
    const int32_t *feature_bias;
    const void *time_weights; /* For each four filters, their taps. */
    const int32_t *bias;
};

KERNEL void svdf(const struct svdf *layer, const int8_t *in, int8_t *ring, int8_t *out, int8_t *vector)
{
    const struct taps *const taps = &layer->taps;
    const int depth = (layer->inputs + 3) / 4 * 4;
    int8_t *features = ring_advance(ring, taps->pitch, taps->ring_bytes);
    int offset = ring_offset(ring, 0, taps->ring_bytes);
    const int before_end = taps_before_end(taps, offset);
    ROLLED
    for (int batch = 0; batch < layer->batches; batch++, in += layer->inputs) {
        const int32_t *bias = layer->bias;
        int32_t total = 0;
        copy_bytes(vector, in, layer->inputs);
        ROLLED
        for (int first = 0; first < layer->filters; first += 4) {
            int32_t sums[4];
            UNROLLED(4)
            for (int i = 0; i < 4; i++) {
                sums[i] = layer->feature_bias[first + i];
            }
            add_four_rows(sums, layer->feature_weights + first * depth, vector, depth);
            UNROLLED(4)
            for (int i = 0; i < 4; i++) {
                /* TFLite Micro saturates before it adds the zero point, and lets that sum wrap. */
                const int32_t feature = scaled(sums[i], &layer->to_feature);
                if (taps->wide) {
                    ((half *)(void *)features)[i] = (half)(within_16_bits(feature) + layer->feature_zero_point);
                } else {
                    features[i] = (int8_t)(within_8_bits(feature) + layer->feature_zero_point);
                }
                sums[i] = 0;
            }
            add_taps(sums, taps, ring, offset, before_end,
                     (const int8_t *)layer->time_weights + (first * taps->count << taps->wide), 4);
            features += 4 << taps->wide;
            offset += 4 << taps->wide;
            UNROLLED(4)
            for (int i = 0; i < 4; i++) {
                total = wrapping_add(total, sums[i]);
                if (first + i < layer->filters && (first + i + 1) % layer->rank == 0) {
                    total = scaled(wrapping_add(total, *bias++), &layer->to_output);
                    *(volatile int8_t *)out++ = (int8_t)within_8_bits(wrapping_add(total, layer->zero_point));
                    total = 0;
                }
            }
        }
    }
}
