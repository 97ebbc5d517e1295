/* Filling and copying. The stores are volatile, or the loops would become calls of the C library, which
 * may be absent, work by bytes or make unaligned accesses. Both return the end of what they wrote. */

KERNEL int8_t *fill_bytes(int8_t *to, int value, int count)
{
    int8_t *const end = to + count;
#if HAS_HELIUM
    __asm__ volatile("vdup.8 q0, %[value]\n\t"
                     "wlstp.8 lr, %[count], 2f\n"
                     "1: vstrb.8 q0, [%[to]], #16\n\t"
                     "letp lr, 1b\n"
                     "2:"
                     : [to] "+r"(to)
                     : [count] "r"(count), [value] "r"(value)
                     : "lr", "q0", "memory");
    to = end;
#elif defined(__GNUC__)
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
#if HAS_HELIUM
    __asm__ volatile("wlstp.8 lr, %[count], 2f\n"
                     "1: vldrb.u8 q0, [%[from]], #16\n\t"
                     "vstrb.8 q0, [%[to]], #16\n\t"
                     "letp lr, 1b\n"
                     "2:"
                     : [to] "+r"(to), [from] "+r"(from)
                     : [count] "r"(count)
                     : "lr", "q0", "memory");
    to = end;
#elif defined(__GNUC__)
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
