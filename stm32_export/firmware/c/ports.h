/* The board's serial port and LED, at the clock that the chip has after reset. No wait is unbounded. */
#ifndef TINYKILN_PORTS_H
#define TINYKILN_PORTS_H

#include "startup.h"

enum { UART_TXE = 1 << 7 };

/* An attempt takes a cycle at least, so these last a millisecond: a dozen characters' time. */
enum { UART_ATTEMPTS = 1000 * RESET_MHZ };

static volatile enum { PORTS_CLOSED, PORTS_OPENING, PORTS_OPEN, UART_STUCK } ports;

static void open_ports(void)
{
    ports = PORTS_OPENING;
    for (const struct change *change = changes; change->address; change++) {
        REGISTER(change->address) = (REGISTER(change->address) & ~change->mask) | change->value;
        (void)REGISTER(change->address); /* a peripheral's clock needs this long to start */
    }
    synchronize();
    ports = PORTS_OPEN;
}

static void put(char character)
{
    for (int attempts = UART_ATTEMPTS; UART_STATUS != 0 && ports == PORTS_OPEN; attempts--) {
        if (REGISTER(UART_STATUS) & UART_TXE) {
            REGISTER(UART_DATA) = (uint8_t)character;
            return;
        }
        if (attempts == 0) {
            ports = UART_STUCK;
        }
    }
}

static void print(const char *text)
{
    for (; *text; text++) {
        if (*text == '\n') {
            put('\r');
        }
        put(*text);
    }
}

/* By bits, since a division of 64 would bring in a kilobyte of library. */
__attribute__((noinline)) static uint64_t quotient(uint64_t value, uint32_t divisor, uint32_t *rest)
{
    *rest = 0;
    for (int bit = 0; bit < 64; bit++) {
        *rest = *rest << 1 | (uint32_t)(value >> 63);
        value <<= 1;
        if (*rest >= divisor) {
            *rest -= divisor;
            value |= 1;
        }
    }
    return value;
}

/* With a point before its last `decimals` digits. */
__attribute__((noinline)) static void print_number(const char *before, uint64_t value, int decimals, const char *after)
{
    char digits[20];
    int count = 0;
    for (uint32_t digit; value || count <= decimals; digits[count++] = (char)('0' + digit)) {
        value = quotient(value, 10, &digit);
    }
    print(before);
    while (count--) {
        put(digits[count]);
        if (count && count == decimals) {
            put('.');
        }
    }
    print(after);
}

/* Takes about two seconds. A stuck UART then gets another chance. */
static void blink(int times, uint32_t sixteenths_each)
{
    for (int half = 0; half < 2 * times; half++) {
        if (LED_BSRR != 0 && ports >= PORTS_OPEN) {
            REGISTER(LED_BSRR) = 1u << (LED_BIT + half % 2 * 16);
        }
        for (uint32_t turns = sixteenths_each * (RESET_MHZ * 1000000 / 32 / 4); turns; turns--) {
            __asm__ volatile("nop" : "+r"(turns)); /* about 4 cycles a turn */
        }
    }
    if (ports == UART_STUCK) {
        ports = PORTS_OPEN;
    }
}

#endif
