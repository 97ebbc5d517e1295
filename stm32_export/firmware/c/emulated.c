/* Runs a model in QEMU on every input in inputs.bin. Semihosting would halt a real board.
 *
 * outputs.bin gets the outputs. counts.bin gets a `record` for an empty function, then one an input.
 * COUNTERS is the address of the MPS2 board's counters, and TICK_NS the fast one's period.
 * An instruction takes INSTRUCTION_NS. GUARD_BYTES is an odd multiple of 16.
 */
#include "feed.h"
#include "startup.h"

enum { SYS_OPEN = 1, SYS_WRITE0 = 4, SYS_WRITE = 5, SYS_READ = 6, SYS_EXIT = 0x18 };
enum { READ_BINARY = 1, WRITE_BINARY = 5 };
enum { EXIT_SUCCEEDED = 0x20026, EXIT_FAILED = 0x20023 };
enum { STACK_BYTES = 65536, MAX_LAYERS = 8192 };

/* The arena is aligned to 16 and no better, since that is all a caller promises. */
static uint8_t memory[GUARD_BYTES + CONSTANT(ARENA_BYTES) + GUARD_BYTES] __attribute__((aligned(32)));

static struct {
    uint32_t stack_bytes, layer_count;
    uint32_t start[2], end[2];  /* clock readings */
    int32_t layers[MAX_LAYERS]; /* instructions */
} record;

static uintptr_t semihost(uintptr_t operation, const void *argument)
{
    register uintptr_t r0 __asm__("r0") = operation;
    register const void *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}

static uintptr_t file_call(uintptr_t operation, uintptr_t first, uintptr_t second, uintptr_t third)
{
    const uintptr_t arguments[] = {first, second, third};
    return semihost(operation, arguments);
}

#define OPEN(name, mode) file_call(SYS_OPEN, (uintptr_t)name, mode, sizeof name - 1)

static void fail(const char *message)
{
    semihost(SYS_WRITE0, message);
    semihost(SYS_EXIT, (const void *)EXIT_FAILED);
}

static void print_hex(const char *label, uint32_t value)
{
    char text[9];
    text[8] = 0;
    for (int i = 7; i >= 0; i--, value >>= 4) {
        text[i] = "0123456789abcdef"[value & 15];
    }
    semihost(SYS_WRITE0, label);
    semihost(SYS_WRITE0, text);
}

__attribute__((used)) void report_fault(uint32_t *frame)
{
    const uint32_t status = REGISTER(0xE000ED28);
    print_hex("The core faulted at pc 0x", frame[6]);
    print_hex(" with CFSR 0x", status);
    fail(status >> 24 & 1 ? ": an unaligned access.\n" : ".\n");
}

void systick_handler(void) {}

/* The slow counter tells how often the fast one has wrapped. */
__attribute__((always_inline)) static inline void read_clock(uint32_t *reading)
{
    reading[0] = REGISTER(COUNTERS + 0x18);
    reading[1] = REGISTER(COUNTERS + 0x14);
}

static uint32_t layer_start, hook_instructions;

/* Layers that take turns report many times. The clock is read first and last, to leave this function out. */
__attribute__((noinline)) void API(layer_done)(int index)
{
    const uint64_t ticks = REGISTER(COUNTERS + 0x18) - layer_start;
    if (index >= MAX_LAYERS) {
        fail("There are too many layers to profile.\n");
    }
    for (; record.layer_count <= (uint32_t)index; record.layer_count++) {
        record.layers[record.layer_count] = 0;
    }
    record.layers[index] += (ticks * TICK_NS + INSTRUCTION_NS / 2) / INSTRUCTION_NS - hook_instructions;
    layer_start = REGISTER(COUNTERS + 0x18);
}

__attribute__((noinline)) static void measure(void (*run)(void *), void *arena, uintptr_t counts)
{
    uint32_t *limit = (uint32_t *)((uintptr_t)stack_top - STACK_BYTES);
    __asm__ volatile("" : "+r"(run)); /* hidden from the optimizer: the same code times anything */
    record.layer_count = 0;
    const uintptr_t top = paint_stack(limit);
    read_clock(record.start);
    layer_start = record.start[0];
    run(arena);
    read_clock(record.end);
    record.stack_bytes = stack_used(limit, top);
    if (record.stack_bytes == top - (uintptr_t)limit) {
        fail("The model overflowed a stack of 64 KiB.\n");
    }
    file_call(SYS_WRITE, counts, (uintptr_t)&record, 24 + 4 * record.layer_count);
}

/* One instruction: timing it shows what timing costs. */
static void nothing(void *arena)
{
    (void)arena;
}

#ifdef RAW_SAMPLES
static uint8_t sample[PARTS * PART_BYTES] __attribute__((aligned(4)));

/* A profile is of the layers alone, whose work does not depend on their input. */
static void run_sample(void *arena)
{
#ifdef PROFILE
    API(run)(arena);
#else
    for (int index = 0; index < PARTS; index++) {
        feed(arena, sample + index * PART_BYTES, index);
    }
#endif
}
#else
#define sample part_buffer(arena)
#define run_sample run_model
#endif

void harness_main(void)
{
    const uintptr_t inputs = OPEN("inputs.bin", READ_BINARY);
    const uintptr_t outputs = OPEN("outputs.bin", WRITE_BINARY);
    const uintptr_t counts = OPEN("counts.bin", WRITE_BINARY);
    uint8_t *arena = memory + GUARD_BYTES;
#ifdef TRAP_UNALIGNED
    SCB_CCR |= 1u << 3;
    synchronize();
#endif
#ifdef PROFILE
    /* A layer of no instructions shows what is left of the hook's cost. */
    record.layer_count = hook_instructions = 0;
    API(layer_done)(0);
    API(layer_done)(1);
    hook_instructions = record.layers[1];
#endif
    start_model();
    measure(nothing, arena, counts);
    for (uint8_t litter = 0x5B;; litter += 0x35) {
        /* Between runs the arena is the application's, so nothing in it may matter. */
        for (uint32_t i = 0; i < sizeof memory; i++) {
            memory[i] = litter + i;
        }
        if (file_call(SYS_READ, inputs, (uintptr_t)sample, PARTS * PART_BYTES) != 0) {
            break;
        }
        measure(run_sample, arena, counts);
        for (uint32_t before = 0, after = sizeof memory - 1; before < GUARD_BYTES; before++, after--) {
            if (memory[before] != (uint8_t)(litter + before) || memory[after] != (uint8_t)(litter + after)) {
                fail("The model wrote outside its arena.\n");
            }
        }
        file_call(SYS_WRITE, outputs, (uintptr_t)API(output)(arena), CONSTANT(OUTPUT_BYTES));
    }
    semihost(SYS_EXIT, (const void *)EXIT_SUCCEEDED);
}
