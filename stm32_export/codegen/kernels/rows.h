/* Layers that take turns. Of each tensor between them, the arena holds only a window of a few rows. */
#include "bytes.h"

/* A layer has made its rows up to `end`. The first in its window is `top`. */
struct rows {
    int top, end;
};

/* Drops rows from the start of a window, and moves the others there. */
LAYER void drop_rows(int8_t *window, int row_bytes, struct rows *rows, int dropped)
{
    const int8_t *from = window + dropped * row_bytes;
    rows->top += dropped;
    int count = (rows->end - rows->top) * row_bytes;
#if defined(__GNUC__) && !HAS_HELIUM
    if (row_bytes % 4 == 0) {
        const int8_t *const stop = from + (count & ~31);
        ROLLED
        for (count &= 31; from != stop; from += 32, window += 32) {
            UNROLLED(2)
            for (int i = 0; i < 8; i += 4) {
                const word *const source = (const word *)(const void *)from + i;
                volatile word *const target = (volatile word *)(void *)window + i;
                const uint32_t a = source[0], b = source[1], c = source[2], d = source[3];
                target[0] = a;
                target[1] = b;
                target[2] = c;
                target[3] = d;
            }
        }
    }
#endif
    copy_bytes(window, from, count);
}
