/* A fully connected layer: the input is widened once, then multiplied by four filters at a time. */
#include "nibbles.h"
#include "pairs.h"
#include "requantize.h"

struct dense {
    int inputs, outputs, summed, tabled, per_channel;
    struct levels levels;
    const int8_t *values; /* If the weights have four bits. */
    const void *weights;  /* For each two inputs: two weights of one pair of filters, two of the next. */
    const int32_t *bias, *multipliers;
    const int8_t *shifts;
    void (*multiply)(const half *vector, const void *weights, int32_t *sums);
};

#if !HAS_DSP
KERNEL void multiply_vector(const struct dense *layer, const half *vector, const half *weights, int depth,
                            int32_t *sums)
{
    multiply_pair(sums, vector, 2, weights, 4, depth, layer->summed);
    multiply_pair(sums + 2, vector, 2, weights + 2, 4, depth, layer->summed);
}

KERNEL void multiply_packed(const struct dense *layer, const half *vector, const uint32_t *codes, int depth,
                            int32_t *sums)
{
    sums[0] = sums[1] = sums[2] = sums[3] = 0;
    ROLLED
    for (int done = 0; done < depth / 2; done += UNPACKED_WORDS) {
        const int words = (int)within(depth / 2 - done, 1, UNPACKED_WORDS);
        half weights[4 * UNPACKED_WORDS];
        int32_t part[4];
        unpack(weights, codes + done, words, layer->values, layer->tabled, layer->summed);
        multiply_vector(layer, vector + 2 * done, weights, 2 * words, part);
        UNROLLED(4)
        for (int i = 0; i < 4; i++) {
            sums[i] = wrapping_add(sums[i], part[i] * step_of(layer->values, layer->tabled));
        }
    }
}
#endif

KERNEL void dense(const struct dense *layer, const int8_t *in, int8_t *out, void *scratch)
{
    const int whole = layer->inputs / 4 * 4, depth = (layer->inputs + 3) / 4 * 4;
    half *const vector = (half *)scratch + layer->tabled * TABLE_BYTES / 2;
    ROLLED
    for (int i = 0; i < whole; i += 4) {
        widen_word(in + i, vector + i, vector + i + 2);
    }
    for (int i = whole; i < depth; i++) { /* Volatile, or two stores may become one that is not aligned. */
        ((volatile half *)vector)[i] = i < layer->inputs ? in[i] : 0;
    }
#if HAS_DSP
    if (layer->tabled) {
        make_table(scratch, layer->values);
    }
#endif
    ROLLED
    for (int first = 0; first < layer->outputs; first += 4) {
        const int count = layer->outputs % 4 && first + 4 > layer->outputs ? layer->outputs % 4 : 4;
        int32_t sums[4];
        const void *weights = (const char *)layer->weights + first * depth / (layer->values ? 2 : 1);
#if HAS_DSP
        layer->multiply(vector, weights, sums);
#else
        if (layer->values) {
            multiply_packed(layer, vector, weights, depth, sums);
        } else {
            multiply_vector(layer, vector, weights, depth, sums);
        }
#endif
        ROLLED
        for (int i = 0; i < count; i++) {
            const int scale = layer->per_channel ? first + i : 0;
            out[first + i] = rescale(wrapping_add(sums[i], layer->bias[first + i]), layer->multipliers[scale],
                                     layer->shifts[scale], &layer->levels);
        }
    }
}
