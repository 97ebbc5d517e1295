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

KERNEL int weight_in(uint32_t codes, int operand, int lane, const int8_t *values, int tabled)
{
    return values[codes >> (tabled ? 8 * operand + 4 * lane : 4 * operand + 16 * lane) & 15];
}

/* Four 16-bit weights from each word, as a layer of eight bits stores them. */
KERNEL void unpack(half *to, const uint32_t *from, int words, const int8_t *values, int tabled, int summed)
{
    ROLLED
    for (const uint32_t *const end = from + words; from != end; from++, to += 4) {
        const uint32_t codes = *from;
        UNROLLED(4)
        for (int i = 0; i < 4; i++) {
            const int first = weight_in(codes, i / 2 * 2, i % 2, values, tabled);
            const int second = weight_in(codes, i / 2 * 2 + 1, i % 2, values, tabled);
            to[i] = (half)(256 * second + (summed ? first : (uint8_t)first));
        }
    }
}
#endif
