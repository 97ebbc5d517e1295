/* The sum or the difference of two tensors of one shape, with Helium. */

#if HAS_HELIUM
struct helium_add {
    int row_bytes;
    void (*sum)(const int8_t *a, const int8_t *b, int8_t *out, int count);
};

KERNEL void helium_add(const struct helium_add *layer, const int8_t *a, const int8_t *b, int8_t *out, int first,
                       int end)
{
    layer->sum(a, b, out, (end - first) * layer->row_bytes);
}
#endif
