// The number types that files hold.
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct NumberType {
    char kind; // as NumPy has them: 'f', 'i', 'u' or 'b'; 'B' for bfloat16; '4' and '5' for floats
               // of one byte with that many bits of exponent
    int bytes;
    bool big_endian;
} NumberType;

bool is_readable(NumberType type);

// `raw` need not be aligned.
void decode_numbers(NumberType type, const unsigned char *raw, size_t count, double *numbers);
