#include "runtime/io/arrays/numbers.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files are written as memory is");

bool is_readable(NumberType type) {
    bool wide = type.bytes == 2 || type.bytes == 4 || type.bytes == 8;
    switch (type.kind) {
    case 'f': return wide;
    case 'i':
    case 'u': return wide || type.bytes == 1;
    case '4':
    case '5':
    case 'b': return type.bytes == 1;
    default: return type.kind == 'B' && type.bytes == 2;
    }
}

static double from_half(uint64_t bits) {
    int exponent = (int)(bits >> 10) & 31;
    double fraction = (double)(bits & 1023), size;
    if (exponent == 31) {
        size = fraction == 0 ? INFINITY : NAN;
    } else {
        size = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
    }
    return bits >> 15 ? -size : size;
}

// PyTorch's float8_e4m3fn, which has no infinity.
static double from_e4m3(uint64_t bits) {
    int exponent = (int)(bits >> 3) & 15;
    double fraction = (double)(bits & 7);
    double size = exponent ? ldexp(8 + fraction, exponent - 10) : ldexp(fraction, -9);
    return (bits & 127) == 127 ? NAN : bits >> 7 ? -size : size;
}

static inline double from_bits(char kind, int bytes, uint64_t bits) {
    int unused = 64 - 8 * bytes;
    if (kind == 'i') return (double)((int64_t)(bits << unused) >> unused);
    if (kind == 'u') return (double)bits;
    if (kind == 'b') return bits != 0;
    if (bytes == 1) return kind == '4' ? from_e4m3(bits) : from_half(bits << 8);
    if (bytes == 8) {
        double number;
        memcpy(&number, &bits, sizeof number);
        return number;
    }
    if (kind == 'f' && bytes == 2) return from_half(bits);
    uint32_t single = (uint32_t)(kind == 'B' ? bits << 16 : bits);
    float number;
    memcpy(&number, &single, sizeof number);
    return number;
}

static inline __attribute__((always_inline)) void
decode(NumberType type, int bytes, const unsigned char *raw, size_t count, double *numbers) {
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, raw + i * (size_t)bytes, (size_t)bytes);
        if (type.big_endian) bits = __builtin_bswap64(bits) >> (64 - 8 * bytes);
        numbers[i] = from_bits(type.kind, bytes, bits);
    }
}

void decode_numbers(NumberType type, const unsigned char *raw, size_t count, double *numbers) {
    switch (type.bytes) {
    case 1: decode(type, 1, raw, count, numbers); break;
    case 2: decode(type, 2, raw, count, numbers); break;
    case 4: decode(type, 4, raw, count, numbers); break;
    default: decode(type, 8, raw, count, numbers); break;
    }
}
