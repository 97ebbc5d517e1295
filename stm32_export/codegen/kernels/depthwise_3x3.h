/* 3x3 depthwise convolution. One channel at a time slides along a row, so its weights stay in registers
 * and each input is loaded three times, not nine. The rows of padding are written into the arena, just
 * before and after the input, where the memory plan has left room. */
#include "bytes.h"
#include "requantize.h"
#include "window.h"

/* Eight words, for one load. The weights are doubled. The shift is a word's low byte, where ASR reads it. */
struct filter_3x3 {
    int16_t upper[3][2]; /* For each column, the weights of the top and middle rows. */
    int16_t lower_left, lower_middle, shift, lower_right;
    int32_t doubled_bias, multiplier, offset;
};

/* The same in five words, for a layer of few rows. The weights of its first two are not doubled. */
struct short_filter_3x3 {
    int8_t left_and_middle[2][2]; /* Of the top row, and of the middle one. */
    int8_t top_right, lower_left, middle_right, lower_middle;
    int16_t shift, lower_right;
    int32_t doubled_bias, multiplier;
};

struct depthwise_3x3 {
    struct window window;
    int padding, shortened;
    struct levels levels;
    const void *filters;
    void (*slide)(const int8_t *in, int8_t *out, const void *filters);
};

KERNEL void read_filter(struct filter_3x3 *to, const struct depthwise_3x3 *layer, int channel)
{
    if (!layer->shortened) {
        *to = ((const struct filter_3x3 *)layer->filters)[channel];
        return;
    }
    const struct short_filter_3x3 *from = (const struct short_filter_3x3 *)layer->filters + channel;
    UNROLLED(4)
    for (int i = 0; i < 4; i++) {
        to->upper[i % 2][i / 2] = (int16_t)(2 * from->left_and_middle[i / 2][i % 2]);
    }
    to->upper[2][0] = (int16_t)(2 * from->top_right);
    to->upper[2][1] = (int16_t)(2 * from->middle_right);
    to->lower_left = (int16_t)(2 * from->lower_left);
    to->lower_middle = (int16_t)(2 * from->lower_middle);
    to->shift = from->shift;
    to->lower_right = from->lower_right;
    to->doubled_bias = from->doubled_bias;
    to->multiplier = from->multiplier;
    to->offset = usual_offset(from->shift, &layer->levels);
}

KERNEL int32_t column_sum(const struct depthwise_3x3 *layer, const int8_t *in, int x, const int16_t *upper,
                          int32_t lower)
{
    const struct window *w = &layer->window;
    if (!is_inside(&w->x, x, 1)) {
        return layer->padding * (upper[0] + upper[1] + lower);
    }
    in += pixel_offset(w, 0, x);
    return in[0] * upper[0] + in[pixel_offset(w, 1, 0)] * upper[1] + in[pixel_offset(w, 2, 0)] * lower;
}

/* One row of output, from the three rows at `in`. */
KERNEL void slide_row(const struct depthwise_3x3 *layer, const int8_t *in, int8_t *out)
{
    const struct window *w = &layer->window;
    ROLLED
    for (int c = 0; c < w->in_channels; c++) {
        struct filter_3x3 filter;
        read_filter(&filter, layer, c);
        ROLLED
        for (int x = 0; x < w->x.output; x++) {
            const int left = first_tap(&w->x, x);
            const int32_t doubled = filter.doubled_bias +
                                    column_sum(layer, in + c, left, filter.upper[0], filter.lower_left) +
                                    column_sum(layer, in + c, left + 1, filter.upper[1], filter.lower_middle) +
                                    column_sum(layer, in + c, left + 2, filter.upper[2], filter.lower_right);
            out[x * w->in_channels + c] =
                requantize(doubled, filter.multiplier, filter.offset, filter.shift, &layer->levels);
        }
    }
}

KERNEL void depthwise_3x3(const struct depthwise_3x3 *layer, int8_t *in, int8_t *out, int first, int end)
{
    const struct window *w = &layer->window;
    const int row_bytes = pixel_offset(w, 1, 0);
    ROLLED
    for (int y = first; y < end; y++, out += w->x.output * w->in_channels) {
        const int top = first_tap(&w->y, y);
        int8_t *const rows = in + (top - top_row(w, first)) * row_bytes;
        if (w->y.pad && top < 0) {
            fill_bytes(rows, layer->padding, row_bytes);
        }
        if (is_padded(&w->y) && top + 3 > w->y.input) {
            fill_bytes(rows + 2 * row_bytes, layer->padding, row_bytes);
        }
#if HAS_DSP
        layer->slide(rows, out, layer->filters);
#else
        slide_row(layer, rows, out);
#endif
    }
}
