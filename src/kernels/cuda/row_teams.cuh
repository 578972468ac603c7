// Reducing a row by a team of up to a warp.
#pragma once

#include "kernels/cuda/launch.cuh"

// A team without a row works on the last one, so that the whole warp reaches every shuffle.
struct Row {
    Matrix of;
    int64_t number;
    int width, lane, team;
    bool is_own;
};

DEVICE Row take_row(const Spread &spread, const Seat &seat, const Matrix &x) {
    int64_t number = seat.has_item ? seat.item : number_of(spread.items) - 1;
    return {x, number, x.width, seat.lane, spread.team, seat.has_item};
}

DEVICE Real value_in(const Row &row, int column) {
    return fetch_at(row.of, row.number, column);
}

// Every lane gets the result. `term` takes a value and its column.
template <class Term, class Combine>
DEVICE Real reduce(const Row &row, Real total, Term term, Combine combine) {
    for (int c = row.lane; c < row.width; c += row.team) {
        total = combine(total, term(value_in(row, c), c));
    }
    for (int distance = row.team / 2; distance > 0; distance /= 2) {
        total = combine(total, __shfl_xor_sync(WHOLE_WARP, total, distance));
    }
    return total;
}

template <class Term> DEVICE Real sum_of(const Row &row, Term term) {
    return reduce(row, 0, term, [](Real x, Real y) { return x + y; });
}

// NaN spreads.
template <class Term> DEVICE Real largest_of(const Row &row, Term term) {
    return reduce(row, -INFINITY, term, [](Real x, Real y) { return y > x || isnan(y) ? y : x; });
}

DEVICE Real largest(const Row &row) {
    return largest_of(row, [](Real x, int) { return x; });
}

inline Spread spread_rows(const Operand &x) {
    return {rows_of(x), lanes_for(x.width, 1, WARP)};
}
