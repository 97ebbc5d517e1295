/* An LSTM with 8-bit values and 16-bit gates and cells. Qm.n has m integer and n fractional bits. */
#include "bytes.h"
#include "products.h"

enum { INPUT_GATE, FORGET_GATE, CELL_GATE, OUTPUT_GATE };

struct lstm {
    int batches, steps, time_major, inputs, units, zero_point;
    int cell_bits, cell_low, cell_high; /* A cell's fractional bits, and the range that it is clipped to. */
    struct scale from_input[4], from_hidden[4], kept, added, to_hidden;
    const int8_t *weights; /* For each unit: its four gates' rows for the input, then for the hidden values. */
    const int32_t *bias;   /* For each of those rows. */
    const uint16_t *logistic;
};

/* 1 / (1 + exp(-x / 24)) as Q0.16 times 2^bits, for an x from 0 to 255 that has `bits` fractional bits. */
KERNEL int32_t interpolated(const uint16_t *logistic, int32_t x, int bits)
{
    const uint16_t *const below = logistic + (x >> bits);
    return ((int32_t)below[0] << bits) + (x & ((1 << bits) - 1)) * (below[1] - below[0]);
}

/* Both give Q0.15, and take three times a Q3.12. */
KERNEL int32_t sigmoid_of(const uint16_t *logistic, int32_t x)
{
    const int32_t size = x < 0 ? -x : x;
    const int32_t above = size >> 9 < 255 ? (interpolated(logistic, size, 9) + (1 << 9)) >> 10 : INT16_MAX;
    return x < 0 ? (1 << 15) - above : above;
}

KERNEL int32_t tanh_of(const uint16_t *logistic, int32_t x)
{
    const int32_t size = x < 0 ? -x : x;
    const int32_t above = size >> 8 < 255 ? (interpolated(logistic, size, 8) - (1 << 23) + (1 << 7)) >> 8 : INT16_MAX;
    return x < 0 ? -above : above;
}

/* `vectors` has the input and then the last hidden values, each in whole words. */
KERNEL void lstm_step(const struct lstm *layer, const int8_t *vectors, half *cells, int8_t *hidden)
{
    const int depth = (layer->inputs + 3) / 4 * 4, hidden_depth = (layer->units + 3) / 4 * 4;
    const int8_t *weights = layer->weights;
    const int32_t *bias = layer->bias;
    ROLLED
    for (int unit = 0; unit < layer->units; unit++, weights += 4 * (depth + hidden_depth), bias += 8) {
        int32_t gates[4], sums[4];
        UNROLLED(4)
        for (int i = 0; i < 4; i++) {
            sums[i] = bias[i];
        }
        add_four_rows(sums, weights, vectors, depth);
        UNROLLED(4)
        for (int i = 0; i < 4; i++) {
            gates[i] = within_16_bits(scaled(sums[i], &layer->from_input[i]));
            sums[i] = bias[4 + i];
        }
        add_four_rows(sums, weights + 4 * depth, vectors + depth, hidden_depth);
        UNROLLED(4)
        for (int i = 0; i < 4; i++) {
            const int32_t x = 3 * within_16_bits(gates[i] + within_16_bits(scaled(sums[i], &layer->from_hidden[i])));
            gates[i] = i == CELL_GATE ? tanh_of(layer->logistic, x) : sigmoid_of(layer->logistic, x);
        }
        const int32_t kept = within_16_bits(scaled(gates[FORGET_GATE] * cells[unit], &layer->kept));
        const int32_t added = within_16_bits(scaled(gates[INPUT_GATE] * gates[CELL_GATE], &layer->added));
        const int32_t cell = within(kept + added, layer->cell_low, layer->cell_high);
        cells[unit] = (half)cell;

        const int right = layer->cell_bits > 12 ? layer->cell_bits - 12 : 0, left = 12 + right - layer->cell_bits;
        const int32_t squashed = tanh_of(layer->logistic, (cell * (3 << left) + (1 << right >> 1)) >> right);
        hidden[unit] = (int8_t)within_8_bits(scaled(squashed * gates[OUTPUT_GATE], &layer->to_hidden) + layer->zero_point);
    }
}

KERNEL void lstm(const struct lstm *layer, const int8_t *in, int8_t *hidden, int8_t *cells, int8_t *out,
                 int8_t *vectors)
{
    ROLLED
    for (int batch = 0; batch < layer->batches; batch++, hidden += layer->units, cells += 2 * layer->units) {
        ROLLED
        for (int step = 0; step < layer->steps; step++) {
            const int row = layer->time_major ? step * layer->batches + batch : batch * layer->steps + step;
            copy_bytes(vectors, in + row * layer->inputs, layer->inputs);
            copy_bytes(vectors + (layer->inputs + 3) / 4 * 4, hidden, layer->units);
            lstm_step(layer, vectors, (half *)(void *)cells, hidden);
            copy_bytes(out + row * layer->units, hidden, layer->units);
        }
    }
}
