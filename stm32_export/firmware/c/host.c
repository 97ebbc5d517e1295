/* Runs a model on this computer: every sample in inputs.bin gives an output in outputs.bin. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "feed.h"

/* Exactly the promised size, so that the address sanitizer sees the first byte beyond it. */
static unsigned char arena[CONSTANT(ARENA_BYTES)] __attribute__((aligned(16)));

int main(void)
{
    FILE *inputs = fopen("inputs.bin", "rb"), *outputs = fopen("outputs.bin", "wb");
    if (!inputs || !outputs) {
        perror("fopen");
        return EXIT_FAILURE;
    }
    start_model();
    for (unsigned char litter = 0xC3;; litter += 0x1D) {
        /* Between runs the arena is the application's, so nothing in it may matter. */
        memset(arena, litter, sizeof arena);
        for (int index = 0; index < PARTS; index++) {
            if (fread(part_buffer(arena), PART_BYTES, 1, inputs) != 1) {
                return fclose(inputs) || fclose(outputs) ? EXIT_FAILURE : EXIT_SUCCESS;
            }
            feed(arena, part_buffer(arena), index);
        }
        fwrite(API(output)(arena), CONSTANT(OUTPUT_BYTES), 1, outputs);
    }
}
