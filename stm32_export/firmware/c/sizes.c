/* Never run: a link with nothing of its own, in which the model's sizes are read. */
#include API_HEADER

uint8_t arena[CONSTANT(ARENA_BYTES)] __attribute__((section(".bss.verdict")));

void reset_handler(void) {}
