/* A ring in the caller's state: a word that tells where its oldest byte lies, and then its bytes. */

enum { RING_HEADER_BYTES = 4 };

/* Where the byte lies that is `distance` on from the oldest, which is less than the ring's size. */
KERNEL int ring_offset(const int8_t *ring, int distance, int ring_bytes)
{
    const int offset = (int)*(const int32_t *)(const void *)ring + distance;
    return offset < ring_bytes ? offset : offset - ring_bytes;
}

/* A mirrored ring holds its bytes twice, so that from here they run on unbroken to the newest. */
KERNEL int8_t *ring_oldest(int8_t *ring)
{
    return ring + RING_HEADER_BYTES + *(const int32_t *)(const void *)ring;
}

/* Makes the oldest slot the newest, and returns it to be filled. */
KERNEL int8_t *ring_advance(int8_t *ring, int slot_bytes, int ring_bytes)
{
    int8_t *const slot = ring_oldest(ring);
    *(int32_t *)(void *)ring = slot_bytes < ring_bytes ? ring_offset(ring, slot_bytes, ring_bytes) : 0;
    return slot;
}
