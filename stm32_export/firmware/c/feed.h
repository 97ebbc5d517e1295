/* How every harness gives the model a sample: as an application would, in PARTS parts of PART_BYTES.
 *
 * `part_buffer` is where a part may be put. `feed` takes the parts in order, and runs the model after the last.
 */
#ifndef TINYKILN_FEED_H
#define TINYKILN_FEED_H

#include API_HEADER

/* A harness calls `start_model` once. A model with state then takes its samples as one stream. */
#if CONSTANT(STATE_BYTES)
static uint8_t kept_state[CONSTANT(STATE_BYTES)] __attribute__((aligned(16)));

static inline void start_model(void)
{
    for (uint32_t i = 0; i < sizeof kept_state; i++) {
        ((volatile uint8_t *)kept_state)[i] = 0xA7; /* Nothing in it may matter before a reset. */
    }
    API(reset)(kept_state);
}

static inline void run_model(void *arena)
{
    API(step)(arena, kept_state);
}
#else
#define start_model() ((void)0)
#define run_model API(run)
#endif

#ifdef MODEL_ID
#include "answer_harness.h"
#endif

#ifdef RAW_SAMPLES

#if defined(MODEL_WINDOW_SAMPLES)

#define PARTS 1
#define PART_BYTES (MODEL_WINDOW_SAMPLES * MODEL_CHANNELS * sizeof(model_sample))

static inline void feed(void *arena, const void *part, int index)
{
    (void)index;
    answer_sample(arena, part);
}

#elif MODEL_CAMERA_BY_ROWS

#define PARTS MODEL_CAMERA_HEIGHT
#define PART_BYTES MODEL_CAMERA_ROW_BYTES

static inline void feed(void *arena, const void *part, int index)
{
    static const model_frame frame = {0, MODEL_CAMERA_WIDTH, MODEL_CAMERA_HEIGHT, MODEL_CAMERA_FORMAT, 0};
    static model_rows rows;
    if (index == 0) {
        model_begin_rows(&rows, model_input(arena), &frame);
    }
    if (model_load_rows(&rows, part, 1) == 0) {
        answer_input(arena);
    }
}

#else

#define PARTS 1
#define PART_BYTES (MODEL_CAMERA_HEIGHT * MODEL_CAMERA_ROW_BYTES)

static inline void feed(void *arena, const void *part, int index)
{
    const model_frame frame = {part, MODEL_CAMERA_WIDTH, MODEL_CAMERA_HEIGHT, MODEL_CAMERA_FORMAT, 0};
    (void)index;
    answer_sample(arena, &frame);
}

#endif

static inline void *part_buffer(void *arena)
{
    static uint8_t buffer[PART_BYTES] __attribute__((aligned(4)));
    (void)arena;
    return buffer;
}

#else /* the sample is the model's input */

#define PARTS 1
#define PART_BYTES CONSTANT(INPUT_BYTES)

static inline void feed(void *arena, const void *part, int index)
{
    (void)part;
    (void)index;
    run_model(arena);
}

static inline void *part_buffer(void *arena)
{
    return API(input)(arena);
}

#endif

#endif
