/* From one scale to another, where the input or the output has 16 or 32 bits. */
#include "products.h"

struct convert {
    int count, in_bytes, out_bytes;
    int32_t in_zero_point, out_zero_point;
    struct scale scale;
};

/* Volatile, or neighbouring values may be loaded or stored as one that is not aligned. */
KERNEL void convert(const struct convert *layer, const volatile void *in, volatile void *out)
{
    ROLLED
    for (int i = 0; i < layer->count; i++) {
        int32_t value = layer->in_bytes == 1   ? ((const volatile int8_t *)in)[i]
                        : layer->in_bytes == 2 ? ((const volatile half *)in)[i]
                                               : ((const volatile int32_t *)in)[i];
        value = scaled((int32_t)((uint32_t)value - (uint32_t)layer->in_zero_point), &layer->scale);
        value = wrapping_add(value, layer->out_zero_point);
        if (layer->out_bytes == 1) {
            ((volatile int8_t *)out)[i] = (int8_t)within_8_bits(value);
        } else if (layer->out_bytes == 2) {
            ((volatile half *)out)[i] = (half)within_16_bits(value);
        } else {
            ((volatile int32_t *)out)[i] = value;
        }
    }
}
