/* Weights of four bits, in pairs of filters. A word holds four operands of two weights: the first filter's,
 * the second's, and the next of each. An operand's codes are one byte if the layer is `tabled`, and
 * otherwise lie at the same place in each half of the word. `values` is the weight for each code. */

enum { TABLE_BYTES = 1024 };

#if HAS_DSP
/* For each byte, the operand that its two codes stand for. In RAM it costs no flash, and no wait states. */
UNUSED LAYER void make_table(word *table, const int8_t *values)
{
    ROLLED
    for (int high = 0; high < 16; high++, table += 16) {
        const uint32_t upper = (uint32_t)values[high] << 16;
        UNROLLED(16)
        for (int low = 0; low < 16; low++) {
            table[low] = upper | (uint16_t)values[low];
        }
    }
}
#else
/* So many words are unpacked at a time, on the stack. Their sums stay within 24 bits. */
enum { UNPACKED_WORDS = 12 };

/* The 16-bit weights 256 * second + first of the two lowest operands on the grid, both halves at once. */
KERNEL void unpack_grid(half *to, uint32_t codes)
{
    const uint32_t raised = codes ^ 0x00880088u; /* By 8, to 0..15, so that nothing carries between halves. */
    const uint32_t joined = (raised & 0x000F000Fu) + ((raised >> 4 & 0x000F000Fu) << 8);
    to[0] = (half)((uint16_t)joined - 0x0808);
    to[1] = (half)((int32_t)(joined >> 16) - 0x0808);
}

/* Four 16-bit weights from each word, as a layer of eight bits stores them. On the grid they count steps. */
KERNEL void unpack(half *to, const uint32_t *from, int words, const int8_t *values, int tabled, int summed)
{
    ROLLED
    for (const uint32_t *const end = from + words; from != end; from++, to += 4) {
        const uint32_t codes = *from;
        if (!tabled) {
            unpack_grid(to, codes);
            unpack_grid(to + 2, codes >> 8);
            continue;
        }
        UNROLLED(4)
        for (int i = 0; i < 4; i++) {
            const int place = i / 2 * 16 + i % 2 * 4;
            const int first = values[codes >> place & 15], second = values[codes >> (place + 8) & 15];
            to[i] = (half)(256 * second + (summed ? first : (uint8_t)first));
        }
    }
}

/* What a sum of unpacked weights is still to be multiplied by. */
KERNEL int32_t step_of(const int8_t *values, int tabled)
{
    return tabled ? 1 : values[1];
}
#endif
