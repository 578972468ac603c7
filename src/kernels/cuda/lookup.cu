// Rows of a table by their codes, and the sums that are their gradient.
#include "kernels/cuda/steps.cuh"

namespace {

constexpr int MOST_OWNERS = 256;

KERNEL look_up(Spread spread, Matrix codes, Matrix table, int64_t table_rows, Matrix out) {
    Seat seat = take_seat(spread);
    int c = seat.panel * spread.team + seat.lane;
    if (!seat.has_item || c >= out.width) return;
    int64_t row = row_of_code(fetch_at(codes, seat.item, 0), table_rows);
    store_at(out, seat.item, c, row < 0 ? NAN : fetch_at(table, row, c));
}

// Each row of the table has one owner, which reads all the codes. So its terms add up in order.
KERNEL sum_by_code(Spread spread, Matrix codes, Matrix g, int rows, Matrix out, int64_t out_rows) {
    Seat seat = take_seat(spread);
    int c = seat.panel * spread.team + seat.lane, r = 0;
    if (!seat.has_item || c >= out.width) return;
    for_each_loaded(
        0, rows, 1, [&](int at) { return fetch_at(codes, at, 0); },
        [&](Real code) {
            int64_t row = row_of_code(code, out_rows);
            if (row >= 0 && row % MOST_OWNERS == seat.item)
                store_at(out, row, c, load_at(out, row, c) + fetch_at(g, r, c));
            r++;
        });
}

} // namespace

void launch_lookup(Launcher &launcher, const Step &step) {
    Spread spread = spread_columns(step.out.rows, step.out.width);
    launcher.launch(look_up, spread.blocks(), spread, matrix_of(step.in[0]), matrix_of(step.in[1]),
                    step.in[1].rows, matrix_of(step.out));
}

void launch_sum_by_code(Launcher &launcher, const Step &step) {
    Spread spread = spread_columns(std::min<int64_t>(step.out.rows, MOST_OWNERS), step.out.width);
    launcher.clear(step.out);
    launcher.launch(sum_by_code, spread.blocks(), spread, matrix_of(step.in[0]),
                    matrix_of(step.in[1]), static_cast<int>(step.in[0].rows), matrix_of(step.out),
                    step.out.rows);
}
