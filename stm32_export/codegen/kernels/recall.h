/* Copies a stretch of a ring to the arena, from older to newer. */
#include "bytes.h"
#include "ring.h"

struct recall {
    int start, count, ring_bytes;
};

KERNEL void recall(const struct recall *layer, const int8_t *ring, int8_t *out)
{
    const int offset = ring_offset(ring, layer->start, layer->ring_bytes);
    const int before_end = (int)within(layer->ring_bytes - offset, 0, layer->count);
    out = copy_bytes(out, ring + RING_HEADER_BYTES + offset, before_end);
    copy_bytes(out, ring + RING_HEADER_BYTES, layer->count - before_end);
}
