/* Prints a line for each RGB888 frame on stdin: its objects' class, x, y and percent. A frame starts with its
 * width and height. */
#include <stdio.h>
#include <stdlib.h>

#include "model_camera.h"

enum { ROOM = MODEL_GRID_WIDTH * MODEL_GRID_HEIGHT };

static uint8_t arena[MODEL_ARENA_BYTES] __attribute__((aligned(16)));
static model_object objects[ROOM];

int main(void)
{
    int32_t size[2];
    while (fread(size, sizeof size, 1, stdin) == 1) {
        const size_t bytes = (size_t)3 * size[0] * size[1];
        void *pixels = malloc(bytes);
        const model_frame frame = {pixels, size[0], size[1], MODEL_RGB888, 0};
        const int count = pixels && fread(pixels, bytes, 1, stdin) == 1 ? model_find(arena, &frame, objects, ROOM) : -1;
        free(pixels);
        if (count < 0) {
            return EXIT_FAILURE;
        }
        for (int i = 0; i < count; i++) {
            printf("%d %d %d %d ", objects[i].index, objects[i].x, objects[i].y, objects[i].percent);
        }
        printf("\n");
    }
    return EXIT_SUCCESS;
}
