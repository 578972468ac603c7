// Reductions within each row: sums, maxima and cross-entropy.
#include "kernels/cuda/row_teams.cuh"
#include "kernels/cuda/steps.cuh"

namespace {

DEVICE Real sum_of_exponentials(const Row &row, Real top) {
    return sum_of(row, [=](Real x, int) { return exp(x - top); });
}

KERNEL reduce_rows(Spread spread, Op op, Matrix x, const int32_t *labels, Real *out) {
    Seat seat = take_seat(spread);
    if (seat.is_warp_idle) return;
    Row row = take_row(spread, seat, x);
    Real result = op == OP_ROW_SUM ? sum_of(row, [](Real v, int) { return v; }) : largest(row);
    if (op == OP_CROSS_ENTROPY) {
        Real chosen = value_in(row, fetch(labels + row.number));
        result = log(sum_of_exponentials(row, result)) + (result - chosen);
    }
    if (row.is_own && row.lane == 0) store(out + row.number, result);
}

KERNEL softmax_less_target(Spread spread, Matrix x, const int32_t *labels, Matrix g, Matrix out) {
    Seat seat = take_seat(spread);
    if (seat.is_warp_idle) return;
    Row row = take_row(spread, seat, x);
    Real top = largest(row), total = sum_of_exponentials(row, top);
    Real factor = fetch(cell(g, row.number, 0));
    int label = fetch(labels + row.number);
    for (int c = row.lane; row.is_own && c < row.width; c += row.team) {
        Real probability = exp(value_in(row, c) - top) / total;
        store_at(out, row.number, c, factor * (c == label ? probability - 1 : probability));
    }
}

} // namespace

void launch_row_reduction(Launcher &launcher, const Step &step) {
    Spread spread = spread_rows(step.in[0]);
    Matrix x = matrix_of(step.in[0]), out = matrix_of(step.out);
    const auto *labels = static_cast<const int32_t *>(step.in[1].data);
    if (step.op == OP_CROSS_ENTROPY_GRADIENT) {
        launcher.launch(softmax_less_target, spread.blocks(), spread, x, labels,
                        broadcast_of(step.in[2]), out);
    } else {
        launcher.launch(reduce_rows, spread.blocks(), spread, step.op, x, labels,
                        reals_of(step.out));
    }
}
