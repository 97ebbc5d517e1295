/* A fully connected layer: the input is widened once, then multiplied by four filters at a time. */
#include "pairs.h"
#include "requantize.h"

struct dense {
    int inputs, outputs, summed, per_channel;
    struct levels levels;
    const int16_t *weights; /* For each two inputs: two weights of one pair of filters, two of the next. */
    const int32_t *bias, *multipliers;
    const int8_t *shifts;
    void (*multiply)(const half *vector, const int16_t *weights, int32_t *sums);
};

KERNEL void dense(const struct dense *layer, const int8_t *in, int8_t *out, void *scratch)
{
    const int whole = layer->inputs / 4 * 4, depth = (layer->inputs + 3) / 4 * 4;
    half *const vector = scratch;
    ROLLED
    for (int i = 0; i < whole; i += 4) {
        widen_word(in + i, vector + i, vector + i + 2);
    }
    for (int i = whole; i < depth; i++) {
        vector[i] = i < layer->inputs ? in[i] : 0;
    }
    ROLLED
    for (int first = 0; first < layer->outputs; first += 4) {
        const int count = layer->outputs % 4 && first + 4 > layer->outputs ? layer->outputs % 4 : 4;
        int32_t sums[4];
        const int16_t *weights = layer->weights + first * depth / 2;
#if HAS_DSP
        layer->multiply(vector, weights, sums);
#else
        multiply_pair(sums, vector, 2, weights, 4, depth, layer->summed);
        multiply_pair(sums + 2, vector, 2, weights + 2, 4, depth, layer->summed);
#endif
        ROLLED
        for (int i = 0; i < count; i++) {
            const int scale = layer->per_channel ? first + i : 0;
            out[first + i] = rescale(wrapping_add(sums[i], layer->bias[first + i]), layer->multipliers[scale],
                                     layer->shifts[scale], &layer->levels);
        }
    }
}
