/* How the self-test and the emulator ask for a verdict, and print it. */

/* `sample` is a window, or a model_frame. */
static inline void answer_sample(void *arena, const void *sample)
{
    model_check(arena, sample);
}

#ifdef MODEL_CAMERA_H
static inline void answer_input(void *arena)
{
    model_check_input(arena);
}
#endif

#ifdef TINYKILN_PORTS_H
static void print_answer(void *arena)
{
    const model_verdict verdict = model_verdict_of(model_output(arena));
    print_number("score ", verdict.score, 0, verdict.unusual ? ", unusual, " : ", normal, ");
}
#endif
