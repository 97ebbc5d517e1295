/* Pairs of 16-bit values, which the DSP instructions multiply two at a time. */

#if HAS_DSP
KERNEL uint32_t even_bytes(uint32_t bytes)
{
    uint32_t pair;
    __asm__("sxtb16 %0, %1" : "=r"(pair) : "r"(bytes));
    return pair;
}

KERNEL uint32_t odd_bytes(uint32_t bytes)
{
    uint32_t pair;
    __asm__("sxtb16 %0, %1, ror #8" : "=r"(pair) : "r"(bytes));
    return pair;
}
#endif

/* Widens the four bytes of an aligned word: the even ones to `even`, the odd ones to `odd`. */
KERNEL void widen_word(const int8_t *from, half *even, half *odd)
{
#if HAS_DSP
    const uint32_t bytes = *(const word *)(const void *)from;
    *(word *)(void *)even = even_bytes(bytes);
    *(word *)(void *)odd = odd_bytes(bytes);
#else
    const int8_t a = from[0], b = from[1], c = from[2], d = from[3];
    even[0] = a;
    even[1] = c;
    odd[0] = b;
    odd[1] = d;
#endif
}

/* Two filters share each 16-bit weight, and the first is its low byte. The second is its high byte, or,
 * when `summed`, the weight is 256 * second + first: the difference of the two sums then gives the
 * second filter's, with nothing to unpack. */
KERNEL int32_t second_weight(int16_t weight, int summed)
{
    return summed ? weight : weight >> 8;
}

KERNEL int32_t second_sum(uint32_t second, uint32_t first, int summed)
{
    return summed ? (int32_t)(second - first) >> 8 : (int32_t)second;
}
