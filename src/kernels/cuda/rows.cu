// Reductions within each row: sums, maxima, cross-entropy and the scores of an evaluation. A team
// of up to a warp shares a row.
#include "kernels/cuda/steps.cuh"

namespace {

// A team without a row works on the last one, so that the whole warp reaches every shuffle.
struct Row {
    const float *values;
    int64_t number;
    int width, lane, team;
    bool is_own;
};

DEVICE Row take_row(const Spread &spread, const Matrix &x) {
    Seat seat = take_seat(spread);
    int64_t number = seat.has_item ? seat.item : spread.items - 1;
    return {cell(x, number, 0), number, x.width, seat.lane, spread.team, seat.has_item};
}

// Every lane gets the result. `term` takes a value and its column.
template <class Term, class Combine>
DEVICE float reduce(const Row &row, float total, Term term, Combine combine) {
    for (int c = row.lane; c < row.width; c += row.team) {
        total = combine(total, term(fetch(row.values + c), c));
    }
    for (int distance = row.team / 2; distance > 0; distance /= 2) {
        total = combine(total, __shfl_xor_sync(WHOLE_WARP, total, distance));
    }
    return total;
}

template <class Term> DEVICE float sum_of(const Row &row, Term term) {
    return reduce(row, 0, term, [](float x, float y) { return x + y; });
}

// NaN spreads.
template <class Term> DEVICE float largest_of(const Row &row, Term term) {
    return reduce(row, -INFINITY, term, [](float x, float y) { return y > x || isnan(y) ? y : x; });
}

DEVICE float largest(const Row &row) {
    return largest_of(row, [](float x, int) { return x; });
}

DEVICE float sum_of_exponentials(const Row &row, float top) {
    return sum_of(row, [=](float x, int) { return expf(x - top); });
}

KERNEL reduce_rows(Spread spread, Op op, Matrix x, const int32_t *labels, float *out) {
    Row row = take_row(spread, x);
    float result = op == OP_ROW_SUM ? sum_of(row, [](float v, int) { return v; }) : largest(row);
    if (op == OP_CROSS_ENTROPY) {
        float chosen = fetch(row.values + fetch(labels + row.number));
        result = logf(sum_of_exponentials(row, result)) + (result - chosen);
    }
    if (row.is_own && row.lane == 0) store(out + row.number, result);
}

KERNEL softmax_less_target(Spread spread, Matrix x, const int32_t *labels, Matrix g, Matrix out) {
    Row row = take_row(spread, x);
    float top = largest(row), total = sum_of_exponentials(row, top);
    float factor = fetch(cell(g, row.number, 0));
    int label = fetch(labels + row.number);
    for (int c = row.lane; row.is_own && c < row.width; c += row.team) {
        float share = expf(fetch(row.values + c) - top) / total;
        store(cell(out, row.number, c), factor * (c == label ? share - 1 : share));
    }
}

// An unlabelled row gets a score too, which nobody reads.
DEVICE float2 score_classes(const Row &row, int label) {
    float top = largest(row);
    float first_best = -largest_of(row, [=](float x, int column) {
        return x == top ? static_cast<float>(-column) : -INFINITY;
    });
    float chosen = fetch(row.values + (label >= 0 && label < row.width ? label : 0));
    float loss = logf(sum_of_exponentials(row, top)) + (top - chosen);
    return make_float2(loss, isnan(top)                                ? top
                             : first_best == static_cast<float>(label) ? 1.0F
                                                                       : 0.0F);
}

DEVICE float2 score_values(const Row &row, const float *targets, bool squared) {
    auto miss = [=](float x, int column) { return fabsf(x - fetch(targets + column)); };
    float absolute = sum_of(row, miss), width = static_cast<float>(row.width);
    float squares =
        sum_of(row, [=](float x, int column) { return miss(x, column) * miss(x, column); });
    return make_float2((squared ? squares : absolute) / width, absolute / width);
}

KERNEL score_rows(Spread spread, ScoreKind kind, Matrix output, Matrix truth, float2 *scores) {
    Row row = take_row(spread, output);
    const float *own = cell(truth, row.number, 0);
    float2 score = kind == SCORE_CLASSES
                       ? score_classes(row, fetch(reinterpret_cast<const int32_t *>(own)))
                       : score_values(row, own, kind == SCORE_SQUARED);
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
        launcher.launch(reduce_rows, spread.blocks(), spread, step.op, x, labels, out.data);
    }
}

void launch_scores(Launcher &launcher, ScoreKind kind, const Operand &output, const Operand &truth,
                   RowScore *scores) {
    static_assert(sizeof(RowScore) == sizeof(float2));
    Spread spread = spread_rows(output);
    launcher.launch(score_rows, spread.blocks(), spread, kind, matrix_of(output), matrix_of(truth),
                    reinterpret_cast<float2 *>(scores));
}
