/* A 1x1 convolution with Helium. Each pixel is its own column, so nothing is copied. */

#if HAS_HELIUM
struct helium_pointwise {
    int row_pixels;
    const uint32_t *filters;
    void (*multiply)(const int8_t *in, const uint32_t *filters, int8_t *out, int pixels);
};

KERNEL void helium_pointwise(const struct helium_pointwise *layer, const int8_t *in, int8_t *out, int first, int end)
{
    layer->multiply(in, layer->filters, out, (end - first) * layer->row_pixels);
}
#endif
