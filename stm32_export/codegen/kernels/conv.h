/* Convolution, a tile of three pixels at a time. Their windows are widened into columns of 16-bit
 * values, interleaved two values of each pixel at a time, which every pair of filters then multiplies. */
#include "nibbles.h"
#include "pairs.h"
#include "requantize.h"
#include "tile_sums.h"
#include "window.h"

#define FILTER_PAIR(type, count, kind) struct { type weights[count]; struct kind channels[2]; }

struct conv {
    struct window window;
    int depth; /* Weights in a filter, rounded up to whole words of a pair. */
    int summed, tabled, shortened;
    struct levels levels;
    const int8_t *padding; /* One pixel of the input's zero point, if it is padded. */
    const int8_t *values;  /* If the weights have four bits. */
    const void *pairs;     /* Of FILTER_PAIR. */
    /* `halves` is the output's zero point and a half, doubled. */
    void (*multiply)(const half *columns, const void *pairs, int8_t *out, int halves);
};

KERNEL half *widen_tile(half *columns, const int8_t *a, const int8_t *b, const int8_t *c, int count)
{
    UNROLLED(4)
    for (int i = 0; i < count; i += 4) {
#if HAS_DSP
        /* The registers are named because STM needs them in order. None is a frame pointer. */
        __asm__ volatile("ldr r4, [%1], #4\n\t"
                         "ldr r5, [%2], #4\n\t"
                         "ldr r6, [%3], #4\n\t"
                         "sxtb16 r8, r4, ror #8\n\t"
                         "sxtb16 r10, r5, ror #8\n\t"
                         "sxtb16 r12, r6, ror #8\n\t"
                         "sxtb16 r4, r4\n\t"
                         "sxtb16 r5, r5\n\t"
                         "sxtb16 r6, r6\n\t"
                         "stm %0!, {r4, r5, r6, r8, r10, r12}"
                         : "+r"(columns), "+r"(a), "+r"(b), "+r"(c)
                         :
                         : "r4", "r5", "r6", "r8", "r10", "r12", "memory");
#else
        widen_word(a + i, columns, columns + 6);
        widen_word(b + i, columns + 2, columns + 8);
        widen_word(c + i, columns + 4, columns + 10);
        columns += 4 * TILE;
#endif
    }
    return columns;
}

/* For pixels that are whole words. */
KERNEL void gather_words(const struct conv *layer, const int8_t *in, int top, unsigned pixel, half *columns)
{
    const struct window *w = &layer->window;
    int y[TILE], x[TILE], inside = w->x.dilation == 1;
    UNROLLED(3)
    for (unsigned i = 0; i < TILE; i++) {
        y[i] = first_tap(&w->y, (int)((pixel + i) / (unsigned)w->x.output));
        x[i] = first_tap(&w->x, (int)((pixel + i) % (unsigned)w->x.output));
        inside = inside && is_inside(&w->y, y[i], w->y.taps) && is_inside(&w->x, x[i], w->x.taps);
    }
    ROLLED
    for (int dy = 0; dy < w->y.taps * w->y.dilation; dy += w->y.dilation) {
        if (inside) {
            columns = widen_tile(columns, in + pixel_offset(w, y[0] - top + dy, x[0]),
                                 in + pixel_offset(w, y[1] - top + dy, x[1]),
                                 in + pixel_offset(w, y[2] - top + dy, x[2]), w->x.taps * w->in_channels);
            continue;
        }
        ROLLED
        for (int dx = 0; dx < w->x.taps * w->x.dilation; dx += w->x.dilation) {
            columns = widen_tile(columns, pixel_or(w, in, top, y[0] + dy, x[0] + dx, layer->padding),
                                 pixel_or(w, in, top, y[1] + dy, x[1] + dx, layer->padding),
                                 pixel_or(w, in, top, y[2] + dy, x[2] + dx, layer->padding), w->in_channels);
        }
    }
}

KERNEL int column_index(unsigned value)
{
    return (int)(value / 2 * 2 * TILE + value % 2);
}

/* For any other pixel, such as an image's. This fills one pixel's column. */
KERNEL void gather_bytes(const struct conv *layer, const int8_t *in, int top, unsigned pixel, half *column)
{
    const struct window *w = &layer->window;
    const int y = first_tap(&w->y, (int)(pixel / (unsigned)w->x.output));
    const int x = first_tap(&w->x, (int)(pixel % (unsigned)w->x.output));
    const int run = w->x.taps * w->in_channels, count = w->y.taps * run;
    if (count <= 80 && is_inside(&w->y, y, w->y.taps) && is_inside(&w->x, x, w->x.taps)) {
        /* Unrolled, every offset is a constant: a load and a store for each value. */
        const int8_t *corner = in + pixel_offset(w, y - top, x);
        UNROLLED(80)
        for (int i = 0; i < count; i++) {
            const int dy = i / run * w->y.dilation, dx = i % run / w->in_channels * w->x.dilation;
            column[column_index((unsigned)i)] = corner[pixel_offset(w, dy, dx) + i % w->in_channels];
        }
        return;
    }
    int step = 1; /* To a pair's second value, then to the next pair's first. */
    ROLLED
    for (int dy = 0; dy < w->y.taps * w->y.dilation; dy += w->y.dilation) {
        ROLLED
        for (int dx = 0; dx < w->x.taps * w->x.dilation; dx += w->x.dilation) {
            const int8_t *from = pixel_or(w, in, top, y + dy, x + dx, layer->padding);
            UNROLLED(3)
            for (int c = 0; c < w->in_channels; c++, step = 2 * TILE - step) {
                *column = from[c];
                column += step;
            }
        }
    }
}

#if !HAS_DSP
KERNEL void packed_tile_sums(const struct conv *layer, int32_t *sums, const half *columns,
                             const uint32_t *codes)
{
    UNROLLED(6)
    for (int i = 0; i < 2 * TILE; i++) {
        sums[i] = 0;
    }
    ROLLED
    for (int done = 0; done < layer->depth / 4; done += UNPACKED_WORDS) {
        const int words = (int)within(layer->depth / 4 - done, 1, UNPACKED_WORDS);
        half weights[4 * UNPACKED_WORDS] WORD_ALIGNED;
        int32_t part[2 * TILE];
        unpack(weights, codes + done, words, layer->values, layer->tabled, layer->summed);
        tile_sums(part, columns + 4 * TILE * done, weights, 4 * words, layer->summed);
        UNROLLED(6)
        for (int i = 0; i < 2 * TILE; i++) {
            sums[i] += part[i] * step_of(layer->values, layer->tabled);
        }
    }
}

KERNEL void multiply_tile(const struct conv *layer, const half *columns, int8_t *out)
{
    const int filters = layer->window.out_channels;
    const int weight_bytes = layer->values ? layer->depth : 2 * layer->depth;
    const size_t channel_bytes = layer->shortened ? sizeof(struct short_channel) : sizeof(struct channel);
    const char *pair = layer->pairs;
    ROLLED
    for (int next = 0; next < filters; next += 2, pair += weight_bytes + 2 * channel_bytes) {
        const int filter = filters % 2 && next == filters - 1 ? next - 1 : next;
        int32_t sums[2 * TILE];
        if (layer->values) {
            packed_tile_sums(layer, sums, columns, (const void *)pair);
        } else {
            tile_sums(sums, columns, (const void *)pair, layer->depth, layer->summed);
        }
        ROLLED
        for (int i = 0; i < 2; i++) {
            struct channel channel;
            read_channel(&channel, pair + weight_bytes, i, layer->shortened, &layer->levels);
            UNROLLED(3)
            for (int pixel = 0; pixel < TILE; pixel++) {
                out[pixel * filters + filter + i] =
                    requantize_sum(sums[2 * pixel + i], &channel, &layer->levels);
            }
        }
    }
}
#endif

KERNEL void conv(const struct conv *layer, const int8_t *in, int8_t *out, void *scratch, int first, int end)
{
    const struct window *w = &layer->window;
    const int pointwise = w->y.taps * w->x.taps * w->y.stride * w->x.stride == 1 &&
                          !is_padded(&w->y) && !is_padded(&w->x);
    const int top = top_row(w, first), start = first * w->x.output, last = (end - first) * w->x.output - TILE;
    half *const columns = (half *)scratch + layer->tabled * TABLE_BYTES / 2;
#if HAS_DSP
    if (layer->tabled) {
        make_table(scratch, layer->values);
    }
#endif
    /* What pads a packed filter to whole words need not be a weight of zero. */
    for (int i = w->y.taps * w->x.taps * w->in_channels; layer->values && i < layer->depth; i++) {
        for (int pixel = 0; pixel < TILE; pixel++) {
            ((volatile half *)columns)[2 * pixel + column_index((unsigned)i)] = 0;
        }
    }
    ROLLED
    for (int next = 0; next < last + TILE; next += TILE) {
        const int pixel = next < last ? next : last; /* The last tile overlaps the one before. */
        if (w->in_channels % 4) {
            ROLLED
            for (int i = 0; i < TILE; i++) {
                gather_bytes(layer, in, top, (unsigned)(start + pixel + i), columns + 2 * i);
            }
        } else if (pointwise) {
            const int8_t *from = in + pixel * w->in_channels;
            widen_tile(columns, from, from + w->in_channels, from + 2 * w->in_channels, w->in_channels);
        } else {
            gather_words(layer, in, top, (unsigned)(start + pixel), columns);
        }
#if HAS_DSP
        layer->multiply(columns, layer->pairs, out + pixel * w->out_channels, 2 * layer->levels.zero_point + 1);
#else
        multiply_tile(layer, columns, out + pixel * w->out_channels);
#endif
    }
}
