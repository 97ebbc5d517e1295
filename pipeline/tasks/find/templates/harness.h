/* How the self-test and the emulator ask for the objects, and print them. */

enum { ANSWER_ROOM = 16 }; /* as the verdict on fit counts */

static model_object answer_objects[ANSWER_ROOM];

static inline void answer_sample(void *arena, const void *frame)
{
    model_find(arena, (const model_frame *)frame, answer_objects, ANSWER_ROOM);
}

static inline void answer_input(void *arena)
{
    model_find_input(arena, 0, answer_objects, ANSWER_ROOM);
}

#ifdef TINYKILN_PORTS_H
static void print_answer(void *arena)
{
    model_object surest;
    for (int index = 0; index < MODEL_CLASS_COUNT; index++) {
        print_number("", model_count(model_output(arena), index), 0, " ");
        print(model_label(index));
        print(", ");
    }
    if (model_objects(model_output(arena), 0, &surest, 1) > 0) {
        print_number("the surest at x ", surest.x, 0, "");
        print_number(" y ", surest.y, 0, " of the input, ");
    }
}
#endif
