/* Runs stored images through the model on a board, and leaves the verdict at the start of its RAM.
 * It touches the core's registers alone, so it needs nothing of any one chip, and no debugger.
 */
#include API_HEADER
#include "startup.h"

#include "self_test_images.inc"

#define SYST_CSR REGISTER(0xE000E010)
#define SYST_RVR REGISTER(0xE000E014)
#define SYST_CVR REGISTER(0xE000E018)
#define SCB_CPUID REGISTER(0xE000ED00)
#define SCB_VTOR REGISTER(0xE000ED08)
#define SCB_ICIALLU REGISTER(0xE000EF50)

enum { SYSTICK_ON = 1, SYSTICK_INTERRUPT = 2, SYSTICK_CORE_CLOCK = 4, SYSTICK_MAX = 0xFFFFFF };
enum { RUNNING = 1, PASSED, WRONG_OUTPUT, CORRUPT_FLASH, STACK_OVERFLOW, FAULT };

struct verdict {
    uint32_t magic;       /* "KILN" */
    uint32_t status;      /* RUNNING until everything else is final */
    uint32_t images;      /* how many there are */
    uint32_t passed;      /* how many gave the expected bytes */
    int32_t first_wrong;  /* the index of the first that did not, or -1 */
    uint32_t stack_bytes; /* the model's peak, with any SysTick interrupt that came at that moment */
    uint64_t cycles;      /* of the slowest inference */
};

volatile struct verdict tinykiln_verdict __attribute__((section(".bss.verdict")));

static uint8_t arena[CONSTANT(ARENA_BYTES)] __attribute__((aligned(16)));
static volatile uint32_t systick_wraps;

extern const uint32_t flash_start[], flash_checked_start[], flash_checked_end[];

/* Filled in after linking: the sum of the model's words. It finds a bad weight that no image exercises. */
static const uint32_t checksum __attribute__((section(".checksum"), used)) = 1;

void systick_handler(void)
{
    systick_wraps++;
}

void fault_handler(void)
{
    tinykiln_verdict.status = FAULT;
    for (;;) {
    }
}

/* The data cache stays off, or a debugger would read a stale verdict. */
static void enable_m7_instruction_cache(void)
{
    if ((SCB_CPUID >> 4 & 0xFFF) == 0xC27) {
        SCB_ICIALLU = 0;
        synchronize();
        SCB_CCR |= 1u << 17;
        synchronize();
    }
}

static int flash_is_intact(void)
{
    uint32_t sum = 0;
    for (const volatile uint32_t *word = flash_checked_start; word != flash_checked_end; word++) {
        sum += *word;
    }
    return sum == *(const volatile uint32_t *)&checksum;
}

/* Returns the start of the next image. */
static const uint8_t *load_image(const uint8_t *row)
{
    enum { ROW_BYTES = (IMAGE_WIDTH + IMAGE_STEP - 1) / IMAGE_STEP * IMAGE_CHANNELS };
    volatile uint8_t *input = (uint8_t *)API(input)(arena);
    /* Counted, not divided: a Cortex-M0+ would need a library routine. */
    for (int y = 0; y < IMAGE_HEIGHT; row += ROW_BYTES) {
        for (int down = 0; down < IMAGE_STEP && y < IMAGE_HEIGHT; down++, y++) {
            const uint8_t *pixel = row;
            for (int x = 0; x < IMAGE_WIDTH; pixel += IMAGE_CHANNELS) {
                for (int across = 0; across < IMAGE_STEP && x < IMAGE_WIDTH; across++, x++) {
                    for (int channel = 0; channel < IMAGE_CHANNELS; channel++) {
                        *input++ = pixel[channel];
                    }
                }
            }
        }
    }
    return row;
}

static int output_equals(const uint8_t *bytes)
{
    const uint8_t *output = (const uint8_t *)API(output)(arena);
    for (int i = 0; i < CONSTANT(OUTPUT_BYTES); i++) {
        if (output[i] != bytes[i]) {
            return 0;
        }
    }
    return 1;
}

/* Runs the model once, and records its time and stack. Returns whether the stack stayed off the arena. */
static int run_measured(void)
{
    const uintptr_t top = paint_stack(stack_limit);
    systick_wraps = 0;
    SYST_RVR = SYSTICK_MAX;
    SYST_CVR = 0;
    SYST_CSR = SYSTICK_CORE_CLOCK | SYSTICK_INTERRUPT | SYSTICK_ON;
    API(run)(arena);
    SYST_CSR = SYSTICK_CORE_CLOCK;
    synchronize(); /* a last wrap is counted here */

    const uint64_t cycles = (uint64_t)systick_wraps << 24 | (-SYST_CVR & SYSTICK_MAX);
    const uint32_t stack_bytes = stack_used(stack_limit, top);
    if (cycles > tinykiln_verdict.cycles) {
        tinykiln_verdict.cycles = cycles;
    }
    if (stack_bytes > tinykiln_verdict.stack_bytes) {
        tinykiln_verdict.stack_bytes = stack_bytes;
    }
    return stack_bytes < top - (uintptr_t)stack_limit;
}

static uint32_t self_test(void)
{
    const uint8_t *image = images;
    for (int index = 0; index < IMAGE_COUNT; index++) {
        image = load_image(image);
        if (!run_measured()) {
            return STACK_OVERFLOW;
        }
        if (output_equals(expected + index * CONSTANT(OUTPUT_BYTES))) {
            tinykiln_verdict.passed++;
        } else if (tinykiln_verdict.first_wrong < 0) {
            tinykiln_verdict.first_wrong = index;
        }
    }
    return tinykiln_verdict.passed == IMAGE_COUNT ? PASSED : WRONG_OUTPUT;
}

void harness_main(void)
{
    tinykiln_verdict.status = RUNNING;
    tinykiln_verdict.images = IMAGE_COUNT;
    tinykiln_verdict.passed = 0;
    tinykiln_verdict.first_wrong = -1;
    tinykiln_verdict.stack_bytes = 0;
    tinykiln_verdict.cycles = 0;
    tinykiln_verdict.magic = 0x4E4C494B;

    SCB_VTOR = (uintptr_t)flash_start;
    enable_m7_instruction_cache();
    tinykiln_verdict.status = flash_is_intact() ? self_test() : CORRUPT_FLASH;
}
