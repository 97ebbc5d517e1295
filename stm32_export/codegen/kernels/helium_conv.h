/* Convolution with Helium. The windows of a few pixels are copied into columns, which every filter multiplies. */
#include "bytes.h"
#include "window.h"

#if HAS_HELIUM
struct helium_conv {
    struct window window;
    int padding;
    int depth, columns; /* The bytes from one column to the next, and how many the scratch holds. */
    const uint32_t *filters;
    void (*multiply)(const int8_t *columns, const uint32_t *filters, int8_t *out, int pixels);
    void (*gather)(const int8_t *corner, int8_t *columns, int pixels); /* If any, for windows with no padding. */
};

/* Any one window, from its first tap at (y, x) of an input that starts at row `top`. */
KERNEL void gather_column(const struct helium_conv *layer, const int8_t *in, int top, int y, int x, int8_t *column)
{
    const struct window *w = &layer->window;
    const int run = w->x.dilation == 1 ? w->x.taps : 1; /* Taps that lie side by side. */
    if (!is_inside(&w->y, y, w->y.taps) || !is_inside(&w->x, x, w->x.taps)) {
        fill_bytes(column, layer->padding, layer->depth);
    }
    ROLLED
    for (int tap = 0; tap < w->x.taps; tap += run, x += w->x.dilation) {
        const int left = is_padded(&w->x) ? (int)within(x, 0, w->x.input) : x;
        const int count = is_padded(&w->x) ? (int)within(x + run, 0, w->x.input) - left : run;
        int8_t *to = column + (tap + left - x) * w->in_channels;
        ROLLED
        for (int row = y; row < y + w->y.taps * w->y.dilation; row += w->y.dilation) {
            if (is_inside(&w->y, row, 1)) {
                copy_bytes(to, in + pixel_offset(w, row - top, left), count * w->in_channels);
            }
            to += w->x.taps * w->in_channels;
        }
    }
}

KERNEL void helium_conv(const struct helium_conv *layer, const int8_t *in, int8_t *out, void *scratch, int first,
                        int end)
{
    const struct window *w = &layer->window;
    const int top = top_row(w, first), span = (w->x.taps - 1) * w->x.dilation + 1;
    const int inside_end = (int)within((w->x.input + w->x.pad - span) / w->x.stride + 1, 0, w->x.output);
    int y = first_tap(&w->y, first), x = 0;
    ROLLED
    for (int left = (end - first) * w->x.output; left > 0; left -= layer->columns) {
        const int pixels = left < layer->columns ? left : layer->columns;
        int8_t *column = scratch;
        ROLLED
        for (int wanted = pixels, count; wanted; wanted -= count, column += count * layer->depth) {
            const int corner = first_tap(&w->x, x);
            if (layer->gather && is_inside(&w->y, y, w->y.taps) && is_inside(&w->x, corner, w->x.taps)) {
                count = wanted < inside_end - x ? wanted : inside_end - x;
                layer->gather(in + pixel_offset(w, y - top, corner), column, count);
            } else {
                count = 1;
                gather_column(layer, in, top, y, corner, column);
            }
            x += count;
            if (x == w->x.output) {
                x = 0;
                y += w->y.stride;
            }
        }
        layer->multiply(scratch, layer->filters, out, pixels);
        out += layer->columns * w->out_channels;
    }
}
#endif
