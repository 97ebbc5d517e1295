/* Copies the values that five nested loops visit: a transpose, a slice, a tiling or one part of a split. */
#include "bytes.h"

struct strided {
    int start, counts[5], strides[5];
};

KERNEL int8_t *copy_run(int8_t *to, const int8_t *from, int count, int stride)
{
    if (stride == 1) {
        return copy_bytes(to, from, count);
    }
    ROLLED
    for (int n = 0; n < count; n++) {
        *to++ = from[n * stride];
    }
    return to;
}

KERNEL void strided(const struct strided *layer, const int8_t *in, int8_t *out)
{
    const int *count = layer->counts, *stride = layer->strides;
    ROLLED
    for (int i = 0; i < count[0]; i++) {
        ROLLED
        for (int j = 0; j < count[1]; j++) {
            ROLLED
            for (int k = 0; k < count[2]; k++) {
                const int8_t *plane = in + (layer->start + i * stride[0] + j * stride[1] + k * stride[2]);
                ROLLED
                for (int run = 0; run < count[3]; run++) {
                    out = copy_run(out, plane + run * stride[3], count[4], stride[4]);
                }
            }
        }
    }
}
