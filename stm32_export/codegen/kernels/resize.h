/* Gives each pixel the nearest one of the input. */
#include "bytes.h"

struct resize {
    int height, width, channels;   /* Of the output. */
    const int32_t *rows, *columns; /* Where each starts in the input, in bytes. */
};

KERNEL void resize(const struct resize *layer, const int8_t *in, int8_t *out)
{
    ROLLED
    for (int y = 0; y < layer->height; y++) {
        const int8_t *row = in + layer->rows[y];
        ROLLED
        for (int x = 0; x < layer->width; x++) {
            out = copy_bytes(out, row + layer->columns[x], layer->channels);
        }
    }
}
