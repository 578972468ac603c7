// What the reference's files share: single elements, in double precision.
#pragma once

#include "kernels/draws.h"

static inline double at(const Operand *x, int64_t row, int64_t column) {
    return number_at(numbers_of(x, row), column);
}

static inline void put(const Operand *x, int64_t row, int64_t column, double value) {
    set_number(numbers_of(x, row), column, value);
}

static inline uint32_t id_of_row(const Step *step, int64_t row) {
    return step->row_ids ? step->row_ids[row] : (uint32_t)row;
}

static inline double drop(const Step *step, const RunState *state, uint32_t position, double x) {
    Dropout dropout = dropout_for(step, state);
    DROPOUT_DRAW(position, dropout);
    return (int32_t)position >= dropout.threshold ? x / (1 - step->attributes.a) : 0;
}

// The workspace has room for a row of the result, in doubles.
void reference_attention(const Step *step, const RunState *state);
