/* Never run: a link with nothing of its own, in which the model's sizes are read. */
#include API_HEADER

/* The tails of a model that slides are its own RAM too, though a stream holds them. */
#if CONSTANT(SLIDE_BYTES)
#define TAILS_BYTES CONSTANT(SLIDE_BYTES)
#else
#define TAILS_BYTES 0
#endif

uint8_t arena[CONSTANT(ARENA_BYTES) + TAILS_BYTES] __attribute__((section(".bss.verdict")));

void reset_handler(void) {}
