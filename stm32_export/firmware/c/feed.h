/* How every harness gives the model a sample: as an application would, in PARTS parts of PART_BYTES.
 *
 * `part_buffer` is where a part may be put. `feed` takes the parts in order, and runs the model after the last.
 */
#ifndef TINYKILN_FEED_H
#define TINYKILN_FEED_H

#include API_HEADER

#ifdef RAW_SAMPLES

#if defined(MODEL_WINDOW_SAMPLES)

#define PARTS 1
#define PART_BYTES (MODEL_WINDOW_SAMPLES * MODEL_CHANNELS * sizeof(model_sample))

static inline void feed(void *arena, const void *part, int index)
{
    (void)index;
    model_classify(arena, (const model_sample *)part);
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
        model_classify_input(arena);
    }
}

#else

#define PARTS 1
#define PART_BYTES (MODEL_CAMERA_HEIGHT * MODEL_CAMERA_ROW_BYTES)

static inline void feed(void *arena, const void *part, int index)
{
    const model_frame frame = {part, MODEL_CAMERA_WIDTH, MODEL_CAMERA_HEIGHT, MODEL_CAMERA_FORMAT, 0};
    (void)index;
    model_classify(arena, &frame);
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
    API(run)(arena);
}

static inline void *part_buffer(void *arena)
{
    return API(input)(arena);
}

#endif

#endif
