// Reductions within each row: sums, maxima, cross-entropy and the scores of an evaluation. A team
// of up to a warp shares a row.
#include "kernels/cuda/steps.cuh"

namespace {

// A team without a row works on the last one, so that the whole warp reaches every shuffle.
struct Row {
    Matrix of;
    int64_t number;
    int width, lane, team;
    bool is_own;
};

DEVICE Row take_row(const Spread &spread, const Matrix &x) {
    Seat seat = take_seat(spread);
    int64_t number = seat.has_item ? seat.item : spread.items - 1;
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

DEVICE Real sum_of_exponentials(const Row &row, Real top) {
    return sum_of(row, [=](Real x, int) { return exp(x - top); });
}

KERNEL reduce_rows(Spread spread, Op op, Matrix x, const int32_t *labels, Real *out) {
    Row row = take_row(spread, x);
    Real result = op == OP_ROW_SUM ? sum_of(row, [](Real v, int) { return v; }) : largest(row);
    if (op == OP_CROSS_ENTROPY) {
        Real chosen = value_in(row, fetch(labels + row.number));
        result = log(sum_of_exponentials(row, result)) + (result - chosen);
    }
    if (row.is_own && row.lane == 0) store(out + row.number, result);
}

KERNEL softmax_less_target(Spread spread, Matrix x, const int32_t *labels, Matrix g, Matrix out) {
    Row row = take_row(spread, x);
    Real top = largest(row), total = sum_of_exponentials(row, top);
    Real factor = fetch(cell(g, row.number, 0));
    int label = fetch(labels + row.number);
    for (int c = row.lane; row.is_own && c < row.width; c += row.team) {
        Real probability = exp(value_in(row, c) - top) / total;
        store_at(out, row.number, c, factor * (c == label ? probability - 1 : probability));
    }
}

// An unlabelled row gets a score too, which nobody reads.
DEVICE Real score_class(const Row &row, int label) {
    Real top = largest(row);
    Real first_best = -largest_of(
        row, [=](Real x, int column) { return x == top ? static_cast<Real>(-column) : -INFINITY; });
    return isnan(top) ? top : static_cast<Real>(first_best == static_cast<Real>(label));
}

DEVICE Real mean_error(const Row &row, const Real *targets) {
    auto miss = [=](Real x, int column) { return fabs(x - fetch(targets + column)); };
    return sum_of(row, miss) / static_cast<Real>(row.width);
}

KERNEL score_rows(Spread spread, ScoreKind kind, Matrix output, Matrix truth, double *scores) {
    Row row = take_row(spread, output);
    double score = kind == SCORE_CLASSES ? score_class(row, fetch(cell<int>(truth, row.number, 0)))
                                         : mean_error(row, cell(truth, row.number, 0));
    if (row.is_own && row.lane == 0) store(scores + row.number, score);
}

Spread spread_rows(const Operand &x) {
    return {x.rows, lanes_for(x.width, 1, WARP)};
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

void launch_scores(Launcher &launcher, ScoreKind kind, const Operand &output, const Operand &truth,
                   double *scores) {
    Spread spread = spread_rows(output);
    launcher.launch(score_rows, spread.blocks(), spread, kind, matrix_of(output), matrix_of(truth),
                    scores);
}
