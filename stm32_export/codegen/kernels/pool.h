/* Max and average pooling. Padding takes no part in either. */
#include "requantize.h"
#include "window.h"

struct pool {
    struct window window;
    int maximum;
    struct levels levels;
};

#if HAS_DSP
KERNEL uint32_t larger_bytes(uint32_t a, uint32_t b)
{
    uint32_t larger;
    __asm__("ssub8 %0, %1, %2\n\tsel %0, %1, %2" : "=&r"(larger) : "r"(a), "r"(b) : "cc");
    return larger;
}

KERNEL uint32_t largest_bytes(const struct window *w, const int8_t *corner, int rows, int columns)
{
    uint32_t best = *(const word *)(const void *)corner;
    UNROLLED(3)
    for (int y = 0; y < w->y.taps; y++) {
        UNROLLED(3)
        for (int x = 0; x < w->x.taps; x++) {
            if ((y || x) && y < rows && x < columns) {
                best = larger_bytes(best, *(const word *)(const void *)(corner + pixel_offset(w, y, x)));
            }
        }
    }
    return best;
}
#endif

KERNEL void pool_pixel(const struct pool *layer, const int8_t *corner, int8_t *out, int rows, int columns)
{
    const struct window *w = &layer->window;
#if HAS_DSP
    if (layer->maximum && w->in_channels % 4 == 0 && layer->levels.low == INT8_MIN &&
        layer->levels.high == INT8_MAX) {
        ROLLED
        for (int c = 0; c < w->in_channels; c += 4) {
            *(word *)(void *)(out + c) = largest_bytes(w, corner + c, rows, columns);
        }
        return;
    }
#endif
    ROLLED
    for (int c = 0; c < w->in_channels; c++) {
        int32_t result = layer->maximum ? INT8_MIN : 0;
        ROLLED
        for (int y = 0; y < rows; y++) {
            UNROLLED(8)
            for (int x = 0; x < w->x.taps; x++) {
                if (x < columns) {
                    const int32_t value = corner[pixel_offset(w, y, x) + c];
                    result = !layer->maximum ? result + value : value > result ? value : result;
                }
            }
        }
        if (!layer->maximum) {
            const int count = rows * columns;
            result = (result + (result > 0 ? count / 2 : -count / 2)) / count;
        }
        out[c] = clamp(result, &layer->levels);
    }
}

KERNEL void pool(const struct pool *layer, const int8_t *in, int8_t *out, int first, int end)
{
    const struct window *w = &layer->window;
    ROLLED
    for (int y = first; y < end; y++) {
        ROLLED
        for (int x = 0; x < w->x.output; x++, out += w->in_channels) {
            const int top = first_tap(&w->y, y), left = first_tap(&w->x, x);
            const int row = (w->y.pad && top < 0 ? 0 : top) - top_row(w, first);
            const int corner = pixel_offset(w, row, w->x.pad && left < 0 ? 0 : left);
            pool_pixel(layer, in + corner, out, taps_inside(&w->y, top), taps_inside(&w->x, left));
        }
    }
}
