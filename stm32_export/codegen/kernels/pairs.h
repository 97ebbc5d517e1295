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

#if !HAS_DSP
/* The sums of two filters that share each 16-bit weight. The first is its low byte. The second is its
 * high byte or, when `summed`, the weight is 256 * second + first: the difference of the two sums then
 * gives the second filter's, with nothing to unpack. Values and weights lie in twos, a step apart. */
KERNEL void multiply_pair(int32_t *sums, const half *values, int value_step, const half *weights,
                          int weight_step, int depth, int summed)
{
    uint32_t first = 0, second = 0;
    const half *const last = weights + (depth / 2 - 1) * weight_step; /* A step on may be outside the array. */
    ROLLED
    for (;; values += value_step, weights += weight_step) {
        UNROLLED(2)
        for (int i = 0; i < 2; i++) {
            const int32_t value = values[i], weight = weights[i];
            first += (uint32_t)(value * (int8_t)weight);
            second += (uint32_t)(value * (summed ? weight : weight >> 8));
        }
        if (weights == last) {
            break;
        }
    }
    sums[0] = (int32_t)first;
    sums[1] = summed ? (int32_t)(second - first) >> 8 : (int32_t)second;
}
#endif
