/* Surrounds a tensor with its zero point. */
#include "bytes.h"

struct pad {
    int sizes[4], before[4], after[4];
    int value;
};

KERNEL void pad(const struct pad *layer, const int8_t *in, int8_t *out)
{
    const int *size = layer->sizes, *before = layer->before, *after = layer->after;
    const int line = before[3] + size[3] + after[3];
    const int plane = (before[2] + size[2] + after[2]) * line;
    const int block = (before[1] + size[1] + after[1]) * plane;
    int8_t *filled = out;
    ROLLED
    for (int run = 0; run < size[0] * size[1] * size[2]; run++) {
        const int i = run / (size[1] * size[2]), j = run / size[2] % size[1], k = run % size[2];
        int8_t *to = out + (before[0] + i) * block + (before[1] + j) * plane +
                     (before[2] + k) * line + before[3];
        fill_bytes(filled, layer->value, (int)(to - filled));
        filled = copy_bytes(to, in + run * size[3], size[3]);
    }
    fill_bytes(filled, layer->value, (int)(out + (before[0] + size[0] + after[0]) * block - filled));
}
