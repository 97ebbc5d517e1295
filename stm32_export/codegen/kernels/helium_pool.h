/* Max and average pooling with Helium. Padding takes no part in either. */
#include "window.h"

#if HAS_HELIUM
struct helium_pool {
    struct window window;
    int pixels; /* That one call makes. */
    void (*reduce)(const int8_t *corner, int8_t *out, int rows, int columns);
};

KERNEL void helium_pool(const struct helium_pool *layer, const int8_t *in, int8_t *out, int first, int end)
{
    const struct window *w = &layer->window;
    ROLLED
    for (int y = first; y < end; y++) {
        ROLLED
        for (int x = 0; x < w->x.output; x += layer->pixels, out += layer->pixels * w->in_channels) {
            const int top = first_tap(&w->y, y), left = first_tap(&w->x, x);
            const int row = (w->y.pad && top < 0 ? 0 : top) - top_row(w, first);
            const int corner = pixel_offset(w, row, w->x.pad && left < 0 ? 0 : left);
            layer->reduce(in + corner, out, taps_inside(&w->y, top), taps_inside(&w->x, left));
        }
    }
}
#endif
