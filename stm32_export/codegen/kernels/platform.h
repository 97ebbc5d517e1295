/* What differs between cores and compilers. The kernels take right shifts of negative numbers to be
 * arithmetic and narrowing to wrap, as every compiler for these cores defines them. */
#include <stddef.h>
#include <stdint.h>

#if defined(__GNUC__) && defined(__thumb2__) && defined(__ARM_FEATURE_DSP) && !defined(__ARM_BIG_ENDIAN)
#define HAS_DSP 1
#define IF_DSP(routine) routine
#else
#define HAS_DSP 0
#define IF_DSP(routine) NULL
#endif

#if HAS_DSP && defined(__ARM_FEATURE_MVE)
#define HAS_HELIUM 1
#else
#define HAS_HELIUM 0
#endif

#ifdef __GNUC__
#define UNUSED __attribute__((unused))
#define WORD_ALIGNED __attribute__((aligned(4)))
/* The arena holds different types at different times. */
typedef int16_t __attribute__((may_alias)) half;
typedef uint32_t __attribute__((may_alias)) word;
#else
#define UNUSED
#define WORD_ALIGNED
typedef int16_t half;
#endif

/* A whole function in assembly, to which the compiler must add nothing: no canary, hook or counter. */
#if defined(__clang__)
#define BARE no_stack_protector
#elif defined(__GNUC__) && __GNUC__ >= 7
#define BARE noclone, optimize("no-stack-protector"), no_profile_instrument_function
#else
#define BARE noclone, optimize("no-stack-protector")
#endif
#define ROUTINE static __attribute__((naked, noinline, no_instrument_function, BARE))
/* Any function may change these. GCC 7 takes a naked one to change only what it lists (GCC bug 85593). */
#define ROUTINE_CHANGES : : : "r0", "r1", "r2", "r3", "r12", "cc", "memory"

/* Each layer stays a function, for its own registers and stack frame. Without noipa, GCC 12 can take a
 * loop that it has rewritten for one that stores nothing, and drop the call. */
#if defined(__GNUC__) && __GNUC__ >= 8 && !defined(__clang__)
#define LAYER static __attribute__((noipa))
#elif defined(__GNUC__)
#define LAYER static __attribute__((noinline))
#else
#define LAYER static
#endif

/* Inlined into its layer, a kernel sees every shape as a constant. */
#if defined(__GNUC__) && defined(__OPTIMIZE__)
#define KERNEL static inline UNUSED __attribute__((always_inline))
#else
#define KERNEL static inline UNUSED
#endif

/* At -O2, GCC unrolls too little by itself and Clang too much. */
#define PRAGMA(text) _Pragma(#text)
#if defined(__clang__)
#pragma clang diagnostic ignored "-Wpass-failed" /* These are hints. */
#pragma clang diagnostic ignored "-Woverlength-strings" /* The assembly. */
#define UNROLLED(times) PRAGMA(clang loop unroll_count(times))
#if HAS_HELIUM /* Its own vectors would come through unaligned loads. */
#define ROLLED PRAGMA(clang loop unroll(disable) vectorize(disable))
#else
#define ROLLED PRAGMA(clang loop unroll(disable))
#endif
#elif defined(__GNUC__) && __GNUC__ >= 8 && defined(__OPTIMIZE__)
#define UNROLLED(times) PRAGMA(GCC unroll times)
#define ROLLED
#else
#define UNROLLED(times)
#define ROLLED
#endif

KERNEL int32_t within(int32_t value, int32_t low, int32_t high)
{
    return value < low ? low : value > high ? high : value;
}
