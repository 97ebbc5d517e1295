/* From 32-bit sums to int8, rounding exactly as TFLite Micro does. */

/* An output's zero point, and the range that its activation leaves. */
struct levels {
    int zero_point, low, high;
};

/* One filter's scaling, with both roundings and the zero point folded into `offset`. */
struct channel {
    int32_t doubled_bias, multiplier, offset, shift;
};

/* The same in half the flash, where the bias is small and the offset is the usual one. */
struct short_channel {
    int32_t bias_and_shift; /* 32 * doubled_bias + shift */
    int32_t multiplier;
};

/* The zero point and a half, before the shift. */
KERNEL int32_t usual_offset(int32_t shift, const struct levels *levels)
{
    return (2 * levels->zero_point + 1) * (1 << shift) >> 1;
}

/* From an array of either kind. */
KERNEL void read_channel(struct channel *to, const void *channels, int index, int shortened,
                         const struct levels *levels)
{
    if (shortened) {
        const struct short_channel *from = (const struct short_channel *)channels + index;
        to->doubled_bias = from->bias_and_shift >> 5;
        to->multiplier = from->multiplier;
        to->shift = from->bias_and_shift & 31;
        to->offset = usual_offset(to->shift, levels);
    } else {
        *to = ((const struct channel *)channels)[index];
    }
}

KERNEL int8_t clamp(int32_t value, const struct levels *levels)
{
#if HAS_DSP
    if (levels->low == INT8_MIN && levels->high == INT8_MAX) {
        __asm__("ssat %0, #8, %1" : "=r"(value) : "r"(value));
        return (int8_t)value;
    }
#endif
    return (int8_t)within(value, levels->low, levels->high);
}

/* a * b / 2^32, to the nearest with halves up, plus `offset`. */
KERNEL int32_t multiply_high(int32_t a, int32_t b, int32_t offset)
{
#if HAS_DSP
    int32_t result;
    __asm__("smmlar %0, %1, %2, %3" : "=r"(result) : "r"(a), "r"(b), "r"(offset));
    return result;
#else
    /* In halves, since a Cortex-M0+ would call a library for 64 bits. */
    const uint32_t a_low = (uint16_t)a, b_low = (uint16_t)b;
    const int32_t first = (a >> 16) * (int32_t)b_low + (int32_t)(a_low * b_low >> 16);
    const int32_t second = (b >> 16) * (int32_t)a_low + (uint16_t)first;
    return (a >> 16) * (b >> 16) + (first >> 16) + (((second >> 15) + 1) >> 1) + offset;
#endif
}

/* `doubled` is twice the sum, bias included. */
KERNEL int8_t requantize(int32_t doubled, int32_t multiplier, int32_t offset, int shift,
                         const struct levels *levels)
{
    if (levels->low < levels->zero_point) {
        offset += doubled >> 31; /* Halves round away from zero, which a ReLU would hide. */
    }
    return clamp(multiply_high(doubled, multiplier, offset) >> shift, levels);
}

KERNEL int8_t requantize_sum(int32_t sum, const struct channel *channel, const struct levels *levels)
{
    return requantize(channel->doubled_bias + 2 * sum, channel->multiplier, channel->offset,
                      (int)channel->shift, levels);
}

/* The product of two fixed-point numbers, one of them with 31 fractional bits. Halves round up. */
KERNEL int32_t multiply_fraction(int32_t a, int32_t b)
{
    return (int32_t)(((int64_t)a * b + (1 << 30)) >> 31);
}

/* The unfolded form, for any sum and scale: value * multiplier * 2^(shift - 31). */
KERNEL int8_t rescale(int32_t value, int32_t multiplier, int shift, const struct levels *levels)
{
    if (shift >= 0) {
        value = multiply_fraction((int32_t)((uint32_t)value << shift), multiplier);
        value = within(value, -256, 256);
    } else {
        value = multiply_fraction(value, multiplier);
        value = (((value + (value >> 31)) >> (-shift - 1)) + 1) >> 1;
    }
    return clamp(value + levels->zero_point, levels);
}

KERNEL int32_t wrapping_add(int32_t a, int32_t b)
{
    return (int32_t)((uint32_t)a + (uint32_t)b);
}
