// Products with a matrix for each edge type. Neighbouring rows have one type, so its matrix stays
// in the cache.
#include "kernels/cuda/steps.cuh"

namespace {

DEVICE int type_of_row(const int32_t *start, int types, int64_t row) {
    int low = 0;
    for (int high = types - 1; low < high;) {
        int middle = (low + high) / 2;
        if (fetch(start + middle + 1) <= row) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

KERNEL multiply(Spread spread, const int32_t *start, int types, bool is_transposed, Matrix x,
                Matrix w, Matrix out) {
    Seat seat = take_seat(spread);
    int c = seat.panel * spread.team + seat.lane;
    if (!seat.has_item || c >= out.width) return;
    int64_t first =
        int64_t{type_of_row(start, types, seat.item)} * (is_transposed ? out.width : x.width);
    Real sum = 0;
    for (int k = 0; k < x.width; k++)
        sum += fetch_at(x, seat.item, k) *
               (is_transposed ? fetch_at(w, first + c, k) : fetch_at(w, first + k, c));
    store_at(out, seat.item, c, sum);
}

KERNEL outer(Spread spread, const int32_t *start, Matrix x, Matrix y, Matrix out) {
    Seat seat = take_seat(spread);
    int c = seat.panel * spread.team + seat.lane, k = static_cast<int>(seat.item % x.width);
    if (!seat.has_item || c >= out.width) return;
    start += seat.item / x.width;
    Real sum = 0;
    // In pieces, since one running sum over a common type's edges would lose digits.
    constexpr int PIECE = 128;
    for (int first = fetch(start), end = fetch(start + 1); first < end; first += PIECE) {
        Real piece = 0;
        for_each_loaded(
            first, end - first < PIECE ? end : first + PIECE, 1,
            [&](int j) { return fetch_at(x, j, k) * fetch_at(y, j, c); },
            [&](Real term) { piece += term; });
        sum += piece;
    }
    store_at(out, seat.item, c, sum);
}

} // namespace

void launch_typed_product(Launcher &launcher, const Step &step) {
    const Operand &x = step.in[0], &y = step.in[1];
    Spread spread = spread_columns(step.out.rows, step.out.width);
    if (step.op == OP_TYPED_OUTER) {
        launcher.launch(outer, spread.blocks(), spread, step.link.start, matrix_of(x), matrix_of(y),
                        matrix_of(step.out));
        return;
    }
    bool is_transposed = step.op == OP_TYPED_LINEAR;
    int types = static_cast<int>(y.rows / (is_transposed ? step.out.width : x.width));
    launcher.launch(multiply, spread.blocks(), spread, step.link.start, types, is_transposed,
                    matrix_of(x), matrix_of(y), matrix_of(step.out));
}
