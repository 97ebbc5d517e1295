/* Filters over the rows of a ring, a channel each, which read the ring where it lies. */
#include "products.h"
#include "ring.h"

/* Values and weights have 16 bits if `wide`. If `aligned`, four channels are always whole, aligned words. */
struct taps {
    int count, pitch, ring_bytes, wide, aligned;
};

/* The body of add_run, where `load` widens four values and they take so many bytes. */
#define VECTOR_RUN(load, bytes)                                                                             \
    __asm__ volatile("vldrw.u32 q2, [%[sums]]\n\t"                                                          \
                     "wls lr, %[count], 2f\n"                                                               \
                     "1: " load " q0, [%[values]]\n\t"                                                      \
                     "add %[values], %[values], %[pitch]\n\t" load " q1, [%[weights]], #" #bytes "\n\t"     \
                     "vmul.i32 q0, q0, q1\n\t"                                                              \
                     "vadd.i32 q2, q2, q0\n\t"                                                              \
                     "le lr, 1b\n"                                                                          \
                     "2: vstrw.32 q2, [%[sums]]"                                                            \
                     : [values] "+&l"(values), [weights] "+&l"(weights)                                     \
                     : [sums] "r"(sums), [count] "r"((unsigned)(end - weights) / bytes),                    \
                       [pitch] "r"(taps->pitch)                                                             \
                     : "lr", "q0", "q1", "q2", "memory")

/* Adds the taps up to `end`, for `channels` of at most four. Each tap has four weights. */
KERNEL void add_run(int32_t *sums, const struct taps *taps, const int8_t *ring, int offset,
                    const int8_t *weights, const int8_t *end, int channels)
{
#if HAS_HELIUM
    if (taps->aligned) {
        const int8_t *values = ring + RING_HEADER_BYTES + offset;
        if (taps->wide) {
            VECTOR_RUN("vldrh.s32", 8);
        } else {
            VECTOR_RUN("vldrb.s32", 4);
        }
        return;
    }
#endif
    ROLLED
    for (; weights != end; weights += 4 << taps->wide, offset += taps->pitch) {
        const int8_t *const values = ring + RING_HEADER_BYTES + offset;
#if HAS_DSP
        if (taps->aligned) {
            UNROLLED(2)
            for (int i = 0; i < 2; i++) {
                uint32_t a = WORD_AT(values + 4 * i * taps->wide), b = WORD_AT(weights + 4 * i * taps->wide);
                if (!taps->wide) {
                    a = i ? odd_bytes(a) : even_bytes(a);
                    b = i ? odd_bytes(b) : even_bytes(b);
                }
                ACCUMULATE("smlabb", sums[taps->wide ? 2 * i : i], a, b);
                ACCUMULATE("smlatt", sums[taps->wide ? 2 * i + 1 : i + 2], a, b);
            }
            continue;
        }
#endif
        UNROLLED(4)
        for (int i = 0; i < 4; i++) {
            if (taps->wide) {
                const half *const a = (const void *)values, *const b = (const void *)weights;
                sums[i] = wrapping_add(sums[i], a[i] * b[i]);
            } else if (i < channels) {
                sums[i] = wrapping_add(sums[i], values[i] * weights[i]);
            }
        }
    }
}

/* How many of the taps, of which the first is at `offset`, come before the ring's end. */
KERNEL int taps_before_end(const struct taps *taps, int offset)
{
    const unsigned reached = (unsigned)(taps->ring_bytes - offset - 1) / (unsigned)taps->pitch + 1;
    return (int)reached < taps->count ? (int)reached : taps->count;
}

KERNEL void add_taps(int32_t *sums, const struct taps *taps, const int8_t *ring, int offset, int before_end,
                     const int8_t *weights, int channels)
{
    const int8_t *const middle = weights + (4 << taps->wide) * before_end;
    add_run(sums, taps, ring, offset, weights, middle, channels);
    add_run(sums, taps, ring, offset + before_end * taps->pitch - taps->ring_bytes, middle,
            weights + (4 << taps->wide) * taps->count, channels);
}
