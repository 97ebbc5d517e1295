/* Any function of one byte, or one such function for each of a few channels. */

struct lookup {
    int row_bytes, channels;
    const int8_t *tables;
};

KERNEL void lookup(const struct lookup *layer, const int8_t *in, int8_t *out, int first, int end)
{
    const int group = layer->row_bytes % (4 * layer->channels) ? layer->channels : 4 * layer->channels;
    const int8_t *const stop = in + (end - first) * layer->row_bytes;
    ROLLED
    for (; in != stop; in += group, out += group) {
        UNROLLED(16)
        for (int i = 0; i < group; i++) {
            out[i] = layer->tables[i % layer->channels * 256 + (uint8_t)in[i]];
        }
    }
}
