/* Filling and copying. The stores are volatile, or the loops would become calls of the C library, which
 * may be absent, work by bytes or make unaligned accesses. Both return the end of what they wrote. */

KERNEL int8_t *fill_bytes(int8_t *to, int value, int count)
{
    int8_t *const end = to + count;
#ifdef __GNUC__
    if (((uintptr_t)to | (unsigned)count) % 4 == 0) {
        ROLLED
        for (; to != end; to += 4) {
            *(volatile word *)(void *)to = (uint8_t)value * 0x01010101u;
        }
    }
#endif
    ROLLED
    for (; to != end; to++) {
        *(volatile int8_t *)to = (int8_t)value;
    }
    return end;
}

/* Forwards, so `to` may overlap `from` from below. */
KERNEL int8_t *copy_bytes(int8_t *to, const int8_t *from, int count)
{
    int8_t *const end = to + count;
#ifdef __GNUC__
    if (((uintptr_t)to | (uintptr_t)from | (unsigned)count) % 4 == 0) {
        ROLLED
        for (; to != end; to += 4, from += 4) {
            *(volatile word *)(void *)to = *(const word *)(const void *)from;
        }
    }
#endif
    ROLLED
    for (; to != end; to++, from++) {
        *(volatile int8_t *)to = *from;
    }
    return end;
}
