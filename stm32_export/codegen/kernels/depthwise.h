/* Depthwise convolution of any size, stride and dilation. One channel at a time goes along a row of output,
 * with its weights widened in the scratch. Rows of padding are not multiplied: they go into the bias. */
#include "requantize.h"
#include "weight_at.h"
#include "window.h"

struct depthwise {
    struct window window;
    int padding, shortened;
    struct levels levels;
    const int8_t *weights, *values; /* Filter after filter, for weight_at. */
    const uint8_t *gains;           /* If any, a factor for each channel's weights. */
    const void *channels;
    /* The weights follow their struct channel. Each row of them starts at a whole word. */
    void (*slide)(const int8_t *in, int8_t *out, const half *weights, const half *end);
};

#if !HAS_DSP
KERNEL void slide_taps(const struct depthwise *layer, const int8_t *in, int8_t *out, const half *weights,
                       int rows, const struct channel *channel)
{
    const struct window *w = &layer->window;
    ROLLED
    for (int x = 0; x < w->x.output; x++) {
        const int left = first_tap(&w->x, x), inside = is_inside(&w->x, left, w->x.taps);
        int32_t sum = 0;
        ROLLED
        for (int row = 0; row < rows; row++) {
            const int8_t *const from = in + pixel_offset(w, row * w->y.dilation, inside ? left : 0);
            const half *const weight = weights + row * (w->x.taps + w->x.taps % 2);
            if (inside) {
                UNROLLED(9)
                for (int tap = 0; tap < w->x.taps; tap++) {
                    sum += from[pixel_offset(w, 0, tap * w->x.dilation)] * weight[tap];
                }
                continue;
            }
            ROLLED
            for (int tap = 0, at = left; tap < w->x.taps; tap++, at += w->x.dilation) {
                sum += (is_inside(&w->x, at, 1) ? from[pixel_offset(w, 0, at)] : layer->padding) * weight[tap];
            }
        }
        out[x * w->in_channels] = requantize_sum(sum, channel, &layer->levels);
    }
}
#endif

KERNEL int32_t weight_of(const struct depthwise *layer, int channel, int row, int tap)
{
    const struct window *w = &layer->window;
    const unsigned index = (unsigned)((channel * w->y.taps + row) * w->x.taps + tap);
    return weight_at(layer->weights, layer->values, index) * (layer->gains ? layer->gains[channel] : 1);
}

/* The filter's rows from `low` up to `high` lie in the input, the first of them at `in`. */
KERNEL void depthwise_row(const struct depthwise *layer, const int8_t *in, int8_t *out, void *scratch, int low,
                          int high)
{
    const struct window *w = &layer->window;
    struct channel *const channel = scratch;
    half *const weights = (half *)(channel + 1);
    ROLLED
    for (int c = 0; c < w->in_channels; c++) {
        half *end = weights;
        int32_t outside = 0;
        ROLLED
        for (int row = low; row < high; row++, end += w->x.taps + w->x.taps % 2) {
            UNROLLED(9)
            for (int tap = 0; tap < w->x.taps; tap++) {
                end[tap] = (half)weight_of(layer, c, row, tap);
            }
        }
        ROLLED
        for (int row = low ? 0 : high; row < w->y.taps; row = row + 1 == low ? high : row + 1) {
            UNROLLED(9)
            for (int tap = 0; tap < w->x.taps; tap++) {
                outside += weight_of(layer, c, row, tap);
            }
        }
        read_channel(channel, layer->channels, c, layer->shortened, &layer->levels);
        channel->doubled_bias += 2 * layer->padding * outside;
#if HAS_DSP
        layer->slide(in + c, out + c, weights, end);
#else
        slide_taps(layer, in + c, out + c, weights, high - low, channel);
#endif
    }
}

KERNEL void depthwise(const struct depthwise *layer, const int8_t *in, int8_t *out, void *scratch, int first,
                      int end)
{
    const struct window *w = &layer->window;
    ROLLED
    for (int y = first; y < end; y++, out += w->x.output * w->in_channels) {
        const int top = first_tap(&w->y, y);
        int low = 0, high = w->y.taps;
        while (!is_inside(&w->y, top + low * w->y.dilation, 1)) {
            low++;
        }
        while (!is_inside(&w->y, top + (high - 1) * w->y.dilation, 1)) {
            high--;
        }
        const int row = top + low * w->y.dilation - top_row(w, first);
        depthwise_row(layer, in + pixel_offset(w, row, 0), out, scratch, low, high);
    }
}
