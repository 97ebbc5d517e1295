/* A fully connected layer with Helium. The input moves to the scratch, as the output may overwrite it. */
#include "bytes.h"

#if HAS_HELIUM
struct helium_dense {
    int inputs;
    const uint32_t *filters;
    void (*multiply)(const int8_t *in, const uint32_t *filters, int8_t *out, int pixels);
};

KERNEL void helium_dense(const struct helium_dense *layer, const int8_t *in, int8_t *out, void *scratch)
{
    copy_bytes(scratch, in, layer->inputs);
    layer->multiply(scratch, layer->filters, out, 1);
}
#endif
