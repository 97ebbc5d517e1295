/* Depthwise convolution with Helium, a row of output at a time. Rows of padding are skipped. */
#include "window.h"

#if HAS_HELIUM
struct helium_depthwise {
    struct window window;
    const uint32_t *filters;
    /* So many `rows` of the filter lie in the input. The weights of those above them take `skipped_bytes`. */
    void (*slide)(const int8_t *in, int8_t *out, const uint32_t *filters, int rows, int skipped_bytes);
};

KERNEL void helium_depthwise(const struct helium_depthwise *layer, const int8_t *in, int8_t *out, int first, int end)
{
    const struct window *w = &layer->window;
    ROLLED
    for (int y = first; y < end; y++, out += w->x.output * w->in_channels) {
        const int top = first_tap(&w->y, y), low = taps_before(&w->y, top, 0);
        const int high = is_padded(&w->y) ? taps_before(&w->y, top, w->y.input) : w->y.taps;
        const int8_t *const rows = in + pixel_offset(w, top + low * w->y.dilation - top_row(w, first), 0);
        layer->slide(rows, out, layer->filters, high - low, 8 * low * w->x.taps);
    }
}
#endif
