/* How the self-test and the emulator stream a window, and print the word that it ends with. */

static inline void answer_sample(void *arena, const void *sample)
{
    static model_stream stream;
    const model_sample *samples = sample;
    size_t count = MODEL_WINDOW_SAMPLES;
    stream.samples_held = stream.frames_held = 0; /* what the last sample left in the tails must not matter */
    model_stream_next(&stream, arena, &samples, &count);
}

#ifdef TINYKILN_PORTS_H
static void print_answer(void *arena)
{
    const model_answer answer = model_best(model_output(arena));
    print(answer.label);
    print_number(" ", answer.percent, 0, answer.sure ? "%, " : "%, not sure, ");
}
#endif
