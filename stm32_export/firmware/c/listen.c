/* Streams samples.bin through model_signal.h in chunks of seeded sizes, up to LARGEST_CHUNK samples.
 * For each answer, outputs.bin gets the model's output, and events.bin the event's index and percent.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model_signal.h"

static uint8_t arena[MODEL_ARENA_BYTES] __attribute__((aligned(16)));
static model_sample chunk[LARGEST_CHUNK * MODEL_CHANNELS];
static model_stream stream;
static model_detector detector;

int main(void)
{
    FILE *input = fopen("samples.bin", "rb");
    FILE *outputs = fopen("outputs.bin", "wb"), *events = fopen("events.bin", "wb");
    while (!feof(input)) {
        const model_sample *samples = chunk;
        size_t count = fread(chunk, sizeof *chunk * MODEL_CHANNELS, rand() % (LARGEST_CHUNK + 1), input);
        while (model_stream_next(&stream, arena, &samples, &count)) {
            const model_answer event = model_detect(&detector, model_output(arena));
            const int32_t row[] = {event.index, event.percent};
            fwrite(model_output(arena), MODEL_OUTPUT_BYTES, 1, outputs);
            fwrite(row, sizeof row, 1, events);
        }
        memset(arena, 0x5B, sizeof arena); /* between calls it is the application's */
    }
    return fclose(input) || fclose(outputs) || fclose(events);
}
