/* The mean or the maximum over one run of axes, with Helium. */

#if HAS_HELIUM
struct helium_reduce {
    int columns;
    void (*reduce)(const int8_t *in, int8_t *out, int rows, int columns);
};

KERNEL void helium_reduce(const struct helium_reduce *layer, const int8_t *in, int8_t *out)
{
    layer->reduce(in, out, 1, layer->columns);
}
#endif
