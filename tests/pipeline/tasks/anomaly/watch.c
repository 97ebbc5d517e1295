/* Reads commands from commands.bin, each a letter and a window, and writes an int32 for each to answers.bin. */
#include <stdio.h>
#include <string.h>

#include "model_signal.h"

static uint8_t arena[MODEL_ARENA_BYTES] __attribute__((aligned(16)));
static model_sample window[MODEL_WINDOW_SAMPLES * MODEL_CHANNELS];
static model_normal normal;
static model_watch watch;

static int32_t by_stream(int learn)
{
    static model_stream stream;
    const model_sample *samples = window;
    size_t count = MODEL_WINDOW_SAMPLES;
    memset(&stream, 0, sizeof stream);
    model_stream_next(&stream, arena, &samples, &count);
    if (learn) {
        model_learn_stream(&normal, &stream);
    }
    return model_check_learnt_stream(&normal, arena, &stream).score;
}

static int32_t obey(int command)
{
    switch (command) {
    case 'c':
        return model_check(arena, window).score;
    case 'a':
        return model_alarm(&watch, model_check(arena, window));
    case 'l':
        model_learn(&normal, arena, window);
        return 0;
    case 'k':
        return model_check_learnt(&normal, arena, window).score;
    case 'L':
    case 'K':
        return by_stream(command == 'L');
    case 'e': /* as erased flash reads */
        memset(&normal, 0xFF, sizeof normal);
        return sizeof normal;
    default: /* as after many years of learning */
        normal.windows = UINT32_MAX - 2;
        return 0;
    }
}

int main(void)
{
    FILE *in = fopen("commands.bin", "rb"), *out = fopen("answers.bin", "wb");
    for (int command; (command = fgetc(in)) != EOF && fread(window, sizeof window, 1, in);) {
        const int32_t answer = obey(command);
        fwrite(&answer, sizeof answer, 1, out);
    }
    return fclose(in) | fclose(out);
}
