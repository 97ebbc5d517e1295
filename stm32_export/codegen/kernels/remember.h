/* Puts new values in a ring, in the place of its oldest. A ring of one slot is a plain variable. */
#include "bytes.h"
#include "ring.h"

struct remember {
    int slot_bytes, ring_bytes, mirrored;
};

KERNEL void remember(const struct remember *layer, const int8_t *in, int8_t *ring)
{
    int8_t *const slot = ring_advance(ring, layer->slot_bytes, layer->ring_bytes);
    copy_bytes(slot, in, layer->slot_bytes);
    if (layer->mirrored && slot < ring_oldest(ring)) { /* No reader reaches the last slot's mirror. */
        copy_bytes(slot + layer->ring_bytes, in, layer->slot_bytes);
    }
}
