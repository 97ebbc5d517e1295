/* Any convolution at all, one output at a time: for groups, depth multipliers and extreme scales. */
#include "requantize.h"
#include "weight_at.h"
#include "window.h"

struct grouped_conv {
    struct window window;
    int groups, padding;
    const int8_t *weights, *values; /* Filter after filter, for weight_at. */
    const int32_t *bias, *multipliers;
    const int8_t *shifts;
    struct levels levels;
};

#if HAS_HELIUM
KERNEL uint32_t dot_product(const int8_t *values, const int8_t *weights, int count)
{
    register uint32_t sum __asm__("r12") = 0; /* It has to be an even register. */
    __asm__("dlstp.8 lr, %[count]\n"
            "1: vldrb.u8 q0, [%[values]], #16\n\t"
            "vldrb.u8 q1, [%[weights]], #16\n\t"
            "vmladava.s8 %[sum], q0, q1\n\t"
            "letp lr, 1b"
            : [sum] "+r"(sum), [values] "+r"(values), [weights] "+r"(weights)
            : [count] "r"(count)
            : "lr", "q0", "q1", "memory");
    return sum;
}
#endif

KERNEL int32_t window_sum(const struct grouped_conv *layer, const int8_t *in, unsigned weight, int top, int y,
                          int x)
{
    const struct window *w = &layer->window;
    uint32_t sum = 0;
    ROLLED
    for (int dy = 0; dy < w->y.taps * w->y.dilation; dy += w->y.dilation) {
        ROLLED
        for (int dx = 0; dx < w->x.taps * w->x.dilation; dx += w->x.dilation) {
            const int inside = is_inside(&w->y, y + dy, 1) && is_inside(&w->x, x + dx, 1);
            const int offset = pixel_offset(w, y - top + dy, x + dx);
#if HAS_HELIUM
            if (inside && !layer->values && w->in_channels / layer->groups >= 4) {
                sum += dot_product(in + offset, layer->weights + weight, w->in_channels / layer->groups);
                weight += (unsigned)(w->in_channels / layer->groups);
                continue;
            }
#endif
            ROLLED
            for (int c = 0; c < w->in_channels / layer->groups; c++) {
                const int value = inside ? in[offset + c] : layer->padding;
                sum += (uint32_t)(value * weight_at(layer->weights, layer->values, weight++));
            }
        }
    }
    return (int32_t)sum;
}

KERNEL void grouped_conv(const struct grouped_conv *layer, const int8_t *in, int8_t *out, int first, int end)
{
    const struct window *w = &layer->window;
    const int depth = w->in_channels / layer->groups, per_group = w->out_channels / layer->groups;
    ROLLED
    for (int y = first; y < end; y++) {
        ROLLED
        for (int x = 0; x < w->x.output; x++) {
            ROLLED
            for (int c = 0; c < w->out_channels; c++) {
                const unsigned weight = (unsigned)(c * w->y.taps * w->x.taps * depth);
                const int32_t sum = window_sum(layer, in + c / per_group * depth, weight, top_row(w, first),
                                               first_tap(&w->y, y), first_tap(&w->x, x));
                *out++ = rescale(wrapping_add(sum, layer->bias[c]), layer->multipliers[c], layer->shifts[c],
                                 &layer->levels);
            }
        }
    }
}
