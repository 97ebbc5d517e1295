/* Joins tensors: each round takes one run of bytes from each. */
#include "bytes.h"

struct concatenate {
    int rounds, parts;
    const int32_t *lengths;
};

KERNEL void concatenate(const struct concatenate *layer, const int8_t *const *parts, int8_t *out)
{
    ROLLED
    for (int turn = 0; turn < layer->rounds; turn++) {
        ROLLED
        for (int part = 0; part < layer->parts; part++) {
            out = copy_bytes(out, parts[part] + turn * layer->lengths[part], (int)layer->lengths[part]);
        }
    }
}
