// The sums that are the gradient of a lookup.
#include "kernels/cuda/steps.cuh"

namespace {

constexpr int MOST_OWNERS = 256;

// Each row of the table has one owner, which reads all the codes. So its terms add up in order.
KERNEL sum_by_code(Spread spread, Matrix codes, Matrix g, Count rows, Matrix out,
                   int64_t out_rows) {
    Seat seat = take_seat(spread);
    int c = seat.panel * spread.team + seat.lane, r = 0;
    if (!seat.has_item || c >= out.width) return;
    for_each_loaded(
        0, static_cast<int>(number_of(rows)), 1, [&](int at) { return fetch_at(codes, at, 0); },
        [&](Real code) {
            int64_t row = row_of_code(code, out_rows);
            if (row >= 0 && row % MOST_OWNERS == seat.item)
                store_at(out, row, c, load_at(out, row, c) + fetch_at(g, r, c));
            r++;
        });
}

} // namespace

void launch_sum_by_code(Launcher &launcher, const Step &step) {
    Spread spread = spread_columns(std::min<int64_t>(step.out.rows, MOST_OWNERS), step.out.width);
    launch_clearing(launcher, step.out);
    launcher.launch(sum_by_code, spread.blocks(), spread, matrix_of(step.in[0]),
                    matrix_of(step.in[1]), rows_of(step.in[0]), matrix_of(step.out), step.out.rows);
}
