/* Runs stored samples through the model on a board, round after round. It prints each round on the serial
 * port, blinks the LED, and leaves the verdict at the start of its RAM. It needs no debugger.
 */
#include "self_test_board.inc"

#include "ports.h"
#include "startup.h"

#include "feed.h" /* after the ports, so that it can print an answer */

#include "self_test_samples.inc"

#define SYST_CSR REGISTER(0xE000E010)
#define SYST_RVR REGISTER(0xE000E014)
#define SYST_CVR REGISTER(0xE000E018)
#define SCB_CPUID REGISTER(0xE000ED00)
#define SCB_VTOR REGISTER(0xE000ED08)
#define SCB_ICIALLU REGISTER(0xE000EF50)
#define MEMSYSCTL_MSCR REGISTER(0xE001E000)

enum { CORTEX_M7 = 0xC27, CORTEX_M55 = 0xD22, CORTEX_M85 = 0xD23 };
enum { SYSTICK_ON = 1, SYSTICK_INTERRUPT = 2, SYSTICK_CORE_CLOCK = 4, SYSTICK_MAX = 0xFFFFFF };
enum { RUNNING = 1, PASSED, WRONG_OUTPUT, CORRUPT_FLASH, STACK_OVERFLOW, FAULT };

struct verdict {
    uint32_t magic;       /* "KILN" */
    uint32_t status;      /* RUNNING until everything else is final */
    uint32_t images;      /* how many samples there are */
    uint32_t passed;      /* how many gave the expected bytes */
    int32_t first_wrong;  /* the index of the first that did not, or -1 */
    uint32_t stack_bytes; /* the model's peak, with any SysTick interrupt that came at that moment */
    uint64_t cycles;      /* of the slowest inference */
};

/* Of the first round, or else of the first that fails. */
volatile struct verdict tinykiln_verdict __attribute__((section(".bss.verdict")));

static uint8_t arena[CONSTANT(ARENA_BYTES)] __attribute__((aligned(16)));
static volatile uint32_t systick_wraps;

extern const uint32_t flash_start[], flash_checked_start[], flash_checked_end[];

/* Filled in after linking: the sum of the model's words. It finds a bad weight that no sample exercises. */
static const uint32_t checksum __attribute__((section(".checksum"), used)) = 1;

void systick_handler(void)
{
    systick_wraps++;
}

/* The data cache stays off, or a debugger would read a stale verdict. */
static void enable_instruction_cache(void)
{
    const uint32_t core = SCB_CPUID >> 4 & 0xFFF;
    if (core == CORTEX_M55 || core == CORTEX_M85) {
        MEMSYSCTL_MSCR |= 1u << 13; /* ICACTIVE */
    }
    if (core == CORTEX_M7 || core == CORTEX_M55 || core == CORTEX_M85) {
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

enum {
    STORED_ROW_BYTES = (SAMPLE_WIDTH + SAMPLE_STEP - 1) / SAMPLE_STEP * SAMPLE_CELL_BYTES,
    STORED_BYTES = (SAMPLE_HEIGHT + SAMPLE_STEP - 1) / SAMPLE_STEP * STORED_ROW_BYTES,
    PART_ROWS = SAMPLE_HEIGHT / PARTS
};

/* One part of a stored sample, at its full size. */
__attribute__((noinline)) static const void *load_part(const uint8_t *sample, unsigned part)
{
#if defined(RAW_SAMPLES) && defined(MODEL_WINDOW_SAMPLES)
    (void)part;
    return sample; /* the verdict on fit has left no RAM for a window */
#else
    volatile uint8_t *next = part_buffer(arena);
    for (unsigned y = part * PART_ROWS; y < (part + 1) * PART_ROWS; y++) {
        for (unsigned x = 0; x < SAMPLE_WIDTH; x++) {
            const uint8_t *cell = sample + y / SAMPLE_STEP * STORED_ROW_BYTES + x / SAMPLE_STEP * SAMPLE_CELL_BYTES;
            for (int i = 0; i < SAMPLE_CELL_BYTES; i++) {
                *next++ = cell[i];
            }
        }
    }
    return part_buffer(arena);
#endif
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

/* Runs the model on one sample, records its time and stack, and returns its cycles. */
__attribute__((noinline)) static uint64_t run_measured(const uint8_t *sample, volatile struct verdict *round)
{
    uint64_t cycles = 0;
    uintptr_t top = 0;
    for (int index = 0; index < PARTS; index++) {
        const void *part = load_part(sample, index);
        if (index == 0) {
            top = paint_stack(stack_limit);
        }
        systick_wraps = 0;
        SYST_RVR = SYSTICK_MAX;
        SYST_CVR = 0;
        SYST_CSR = SYSTICK_CORE_CLOCK | SYSTICK_INTERRUPT | SYSTICK_ON;
        feed(arena, part, index);
        SYST_CSR = SYSTICK_CORE_CLOCK;
        synchronize(); /* a last wrap is counted here */
        cycles += (uint64_t)systick_wraps << 24 | (-SYST_CVR & SYSTICK_MAX);
    }
    const uint32_t stack_bytes = stack_used(stack_limit, top);
    if (cycles > round->cycles) {
        round->cycles = cycles;
    }
    if (stack_bytes > round->stack_bytes) {
        round->stack_bytes = stack_bytes;
    }
    return cycles;
}

static void print_sample(int index, uint64_t cycles, int right)
{
    print_number("", index + 1, 0, ": ");
#ifdef MODEL_ID
    print_answer(arena);
#endif
    print_number("", cycles, 0, right ? " cycles\n" : " cycles, WRONG BYTES\n");
}

static void print_time(uint64_t cycles)
{
    uint32_t rest;
    print_number("Slowest: ", quotient(cycles, RESET_MHZ * 100, &rest), 1, " ms at the reset clock");
    print_number(" of ", RESET_MHZ, 0, " MHz.");
    print_number(" As many cycles take ", quotient(cycles, FULL_MHZ * 100, &rest), 1, " ms");
    print_number(" at ", FULL_MHZ, 0, " MHz, where wait states add some.\n");
}

static uint32_t test_samples(volatile struct verdict *round)
{
    for (int index = 0; index < SAMPLE_COUNT; index++) {
        const uint64_t cycles = run_measured(samples + index * STORED_BYTES, round);
        if (*(volatile uint32_t *)stack_limit != PAINT) {
            return STACK_OVERFLOW;
        }
        const int right = output_equals(expected + index * CONSTANT(OUTPUT_BYTES));
        print_sample(index, cycles, right);
        round->passed += right;
        if (!right && round->first_wrong < 0) {
            round->first_wrong = index;
        }
    }
    print_time(round->cycles);
    return round->passed == SAMPLE_COUNT ? PASSED : WRONG_OUTPUT;
}

static void start_round(volatile struct verdict *round)
{
    round->status = RUNNING;
    round->images = SAMPLE_COUNT;
    round->passed = 0;
    round->first_wrong = -1;
    round->stack_bytes = 0;
    round->cycles = 0;
    round->magic = 0x4E4C494B;
}

static void end_round(const volatile struct verdict *round)
{
    if (round->status == CORRUPT_FLASH) {
        print("FAILED: the model in flash is not the one that was linked. Write the file again.\n");
    } else if (round->status == STACK_OVERFLOW) {
        print("FAILED: the stack overflowed.\n");
    } else {
        print_number(round->status == PASSED ? "PASSED: " : "FAILED: ", round->passed, 0, " of ");
        print_number("", SAMPLE_COUNT, 0, " samples gave the expected bytes");
        print_number(", in ", round->stack_bytes, 0, " bytes of stack.\n");
    }
    round->status == PASSED ? blink(2, 16) : blink(16, 2);
}

static void test_forever(void)
{
    volatile struct verdict later;
    for (volatile struct verdict *round = &tinykiln_verdict;; round = &later) {
        start_round(round);
        print("\ntinykiln self-test on " BOARD_NAME "\n");
#ifdef MODEL_ID
        print("Model " MODEL_ID ": ");
#ifdef MODEL_CLASS_COUNT
        print_number("", MODEL_CLASS_COUNT, 0, " classes, ");
#endif
        print_number("arena of ", MODEL_ARENA_BYTES, 0, " bytes\n");
#endif
        round->status = flash_is_intact() ? test_samples(round) : CORRUPT_FLASH;
        if (tinykiln_verdict.status == PASSED && round->status != PASSED) {
            tinykiln_verdict.passed = round->passed;
            tinykiln_verdict.first_wrong = round->first_wrong;
            tinykiln_verdict.status = round->status;
        }
        end_round(round);
    }
}

/* `frame` is what the core pushed as it faulted. */
__attribute__((used)) void report_fault(uint32_t *frame)
{
    if (ports == PORTS_OPENING) {
        /* This chip has other peripherals than we were told. The verdict in RAM needs none. */
        ports = PORTS_CLOSED;
        frame[6] = (uintptr_t)test_forever & ~1u; /* pc */
        frame[7] = 1u << 24;                      /* xPSR: Thumb */
        return;
    }
    tinykiln_verdict.status = FAULT;
    for (;;) {
        print("FAILED: the core faulted.\n");
        blink(16, 2);
    }
}

void harness_main(void)
{
    ports = PORTS_CLOSED;
    start_round(&tinykiln_verdict);
    SCB_VTOR = (uintptr_t)flash_start;
    __asm__ volatile("cpsie i"); /* a loader may have masked SysTick's interrupt */
    enable_instruction_cache();
    open_ports();
    test_forever();
}
