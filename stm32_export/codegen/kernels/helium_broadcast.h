/* The sum, difference or product of two tensors, or a PReLU, with Helium along the innermost axis. */

#if HAS_HELIUM
struct helium_broadcast {
    int counts[4], a_strides[4], b_strides[4];
    const int32_t *terms; /* For a sum: the share of each value of `b` and of the zero point of `a`. */
    void (*combine)(const int8_t *a, const int8_t *b, int8_t *out, const int32_t *terms);
};

KERNEL void helium_broadcast(const struct helium_broadcast *layer, const int8_t *a, const int8_t *b, int8_t *out)
{
    const int *count = layer->counts, *as = layer->a_strides, *bs = layer->b_strides;
    ROLLED
    for (int i = 0; i < count[0]; i++) {
        ROLLED
        for (int j = 0; j < count[1]; j++) {
            ROLLED
            for (int k = 0; k < count[2]; k++, out += count[3]) {
                layer->combine(a + i * as[0] + j * as[1] + k * as[2], b + i * bs[0] + j * bs[1] + k * bs[2], out,
                               layer->terms);
            }
        }
    }
}
#endif
