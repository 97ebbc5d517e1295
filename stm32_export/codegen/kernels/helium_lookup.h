/* Any function of one byte, or one for each of a few channels, with Helium's gathering loads. */

#if HAS_HELIUM
struct helium_lookup {
    int row_bytes, channels;
    const int8_t *tables;
};

KERNEL void helium_lookup(const struct helium_lookup *layer, const int8_t *in, int8_t *out, int first, int end)
{
    const int count = (end - first) * layer->row_bytes;
    if (layer->channels == 1) {
        __asm__ volatile("dlstp.8 lr, %[count]\n"
                         "1: vldrb.u8 q0, [%[in]], #16\n\t"
                         "vldrb.u8 q1, [%[tables], q0]\n\t"
                         "vstrb.8 q1, [%[out]], #16\n\t"
                         "letp lr, 1b"
                         : [in] "+r"(in), [out] "+r"(out)
                         : [count] "r"(count), [tables] "r"(layer->tables)
                         : "lr", "q0", "q1", "memory");
        return;
    }
    /* VIWDUP counts through the channels, in an even register up to an odd one. */
    __asm__ volatile("movs r4, #0\n\t"
                     "mov r5, %[channels]\n\t"
                     "dlstp.16 lr, %[count]\n"
                     "1: vldrb.u16 q0, [%[in]], #8\n\t"
                     "viwdup.u16 q1, r4, r5, #1\n\t"
                     "vsli.16 q0, q1, #8\n\t"
                     "vldrb.u16 q1, [%[tables], q0]\n\t"
                     "vstrb.16 q1, [%[out]], #8\n\t"
                     "letp lr, 1b"
                     : [in] "+&l"(in), [out] "+&l"(out)
                     : [count] "r"(count), [tables] "r"(layer->tables), [channels] "r"(layer->channels)
                     : "r4", "r5", "lr", "q0", "q1", "cc", "memory");
}
#endif
