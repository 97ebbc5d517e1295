/* How the self-test and the emulator ask for a class, and print it. */

/* `sample` is a window, or a model_frame. */
static inline void answer_sample(void *arena, const void *sample)
{
    model_classify(arena, sample);
}

#ifdef MODEL_CAMERA_H
static inline void answer_input(void *arena)
{
    model_classify_input(arena);
}
#endif

#ifdef TINYKILN_PORTS_H
static void print_answer(void *arena)
{
    const model_answer answer = model_best(model_output(arena));
    print(answer.label);
    print_number(" ", answer.percent, 0, answer.sure ? "%, " : "%, not sure, ");
}
#endif
