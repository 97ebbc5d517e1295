/* One weight of a list. If there are `values`, each byte holds two codes for them, the low half first. */
KERNEL int weight_at(const int8_t *weights, const int8_t *values, unsigned index)
{
    return values ? values[(uint8_t)weights[index / 2] >> index % 2 * 4 & 15] : weights[index];
}
