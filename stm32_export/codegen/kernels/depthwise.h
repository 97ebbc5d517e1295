/* Depthwise convolution of any size, stride and dilation, four channels at a time. */
#include "pairs.h"
#include "requantize.h"
#include "window.h"

struct depthwise {
    struct window window;
    struct levels levels;
    const int8_t *padding; /* Four of the input's zero point. */
    const int8_t *weights; /* For each four channels, tap after tap. */
    const struct channel *channels;
};

KERNEL void accumulate_four(int32_t *sums, const int8_t *values, const int8_t *weights)
{
#if HAS_DSP
    const uint32_t v = *(const word *)(const void *)values, w = *(const word *)(const void *)weights;
    __asm__("smlabb %0, %2, %3, %0\n\tsmlatt %1, %2, %3, %1"
            : "+&r"(sums[0]), "+&r"(sums[2]) : "r"(even_bytes(v)), "r"(even_bytes(w)));
    __asm__("smlabb %0, %2, %3, %0\n\tsmlatt %1, %2, %3, %1"
            : "+&r"(sums[1]), "+&r"(sums[3]) : "r"(odd_bytes(v)), "r"(odd_bytes(w)));
#else
    UNROLLED(4)
    for (int i = 0; i < 4; i++) {
        sums[i] += values[i] * weights[i];
    }
#endif
}

KERNEL void depthwise_pixel(const struct depthwise *layer, const int8_t *in, int8_t *out, int top, int y,
                            int x)
{
    const struct window *w = &layer->window;
    const int inside = is_inside(&w->x, x, w->x.taps);
    const int8_t *weights = layer->weights;
    ROLLED
    for (int c = 0; c < w->in_channels; c += 4) {
        int32_t sums[4] = {0, 0, 0, 0};
        ROLLED
        for (int dy = 0; dy < w->y.taps * w->y.dilation; dy += w->y.dilation) {
            if (inside && is_inside(&w->y, y + dy, 1)) {
                const int8_t *row = in + c + pixel_offset(w, y - top + dy, x);
                UNROLLED(7)
                for (int tap = 0; tap < w->x.taps; tap++, weights += 4) {
                    accumulate_four(sums, row + pixel_offset(w, 0, tap * w->x.dilation), weights);
                }
                continue;
            }
            ROLLED
            for (int dx = 0; dx < w->x.taps * w->x.dilation; dx += w->x.dilation, weights += 4) {
                accumulate_four(sums, pixel_or(w, in + c, top, y + dy, x + dx, layer->padding), weights);
            }
        }
        UNROLLED(4)
        for (int i = 0; i < 4; i++) {
            out[c + i] = requantize_sum(sums[i], &layer->channels[c + i], &layer->levels);
        }
    }
}

KERNEL void depthwise(const struct depthwise *layer, const int8_t *in, int8_t *out, int first, int end)
{
    const struct window *w = &layer->window;
    ROLLED
    for (int y = first; y < end; y++) {
        ROLLED
        for (int x = 0; x < w->x.output; x++) {
            depthwise_pixel(layer, in, out + ((y - first) * w->x.output + x) * w->in_channels, top_row(w, first),
                            first_tap(&w->y, y), first_tap(&w->x, x));
        }
    }
}
