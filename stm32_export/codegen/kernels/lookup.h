/* Any function of one byte. */

struct lookup {
    int row_bytes;
    const int8_t *table;
};

KERNEL void lookup(const struct lookup *layer, const int8_t *in, int8_t *out, int first, int end)
{
    UNROLLED(4)
    for (int i = first * layer->row_bytes; i < end * layer->row_bytes; i++) {
        out[i] = layer->table[(uint8_t)in[i]];
    }
}
