/* Filling and copying, with no need of a C library. Both return the end of what they wrote. */

KERNEL int8_t *fill_bytes(int8_t *to, int value, int count)
{
    ROLLED
    for (int i = 0; i < count; i++) {
        to[i] = (int8_t)value;
    }
    return to + count;
}

/* Forwards, so `to` may overlap `from` from below. */
KERNEL int8_t *copy_bytes(int8_t *to, const int8_t *from, int count)
{
    ROLLED
    for (int i = 0; i < count; i++) {
        to[i] = from[i];
    }
    return to + count;
}
