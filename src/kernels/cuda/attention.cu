// Attention over all pairs and its gradient, which store nothing for a pair. A warp takes one head
// of one row. Its lanes score 32 other nodes, and then each adds up one column of their rows.
#include <cfloat>

#include "kernels/cuda/steps.cuh"

namespace {

struct Attention {
    Matrix queries, keys, values, gradients, out;
    AttentionSizes sizes;
    Link link;
    const uint32_t *row_ids;
    const StepState *state;
    Dropout dropout;
    int64_t stream;
};

struct Warp {
    int row, head, lane;
    int first, end; // of the graph's entries
    Dropout dropout;
};

DEVICE Warp take_warp(const Seat &seat, const Attention &a) {
    int graph = fetch(a.link.entry + seat.item);
    return {static_cast<int>(seat.item),
            seat.panel,
            seat.lane,
            fetch(a.link.start + graph),
            fetch(a.link.start + graph + 1),
            with_keys(a.dropout, fetch(&a.state->dropout_key), a.stream)};
}

DEVICE Real dot(const Warp &w, int size, const Matrix &x, int x_row, const Matrix &y, int y_row) {
    Real sum = 0;
    for (int c = w.head * size; c < (w.head + 1) * size; c++)
        sum += fetch(cell(x, x_row, c)) * fetch(cell(y, y_row, c));
    return sum;
}

DEVICE Real score(const Attention &a, const Warp &w, int receiver, int sender) {
    return dot(w, a.sizes.keys, a.queries, receiver, a.keys, sender);
}

DEVICE Real drop_pair(const Attention &a, const Warp &w, int receiver, int sender, Real x) {
    auto id = [&](int row) {
        return a.row_ids ? fetch(a.row_ids + row) : static_cast<uint32_t>(row);
    };
    uint32_t pair = id_of_pair(id(receiver), id(sender));
    return dropped(x, pair * static_cast<uint32_t>(a.sizes.heads) + static_cast<uint32_t>(w.head),
                   w.dropout);
}

// Stores the sum over the graph's nodes of factor(node) x[node], in the head's part of the columns
// from `column` on.
template <class Factor>
DEVICE void sum_rows(const Attention &a, const Warp &w, int column, const Matrix &x, int size,
                     Factor factor) {
    for (int part = 0; part < size; part += WARP) {
        int c = w.head * size + min(part + w.lane, size - 1);
        Real sum = 0;
        for (int j = w.first; j < w.end; j += WARP) {
            int node = fetch(a.link.index + min(j + w.lane, w.end - 1));
            Real own = factor(node);
            for (int i = 0; i < min(WARP, w.end - j); i++) {
                Real each = __shfl_sync(WHOLE_WARP, own, i, WARP);
                sum += each * fetch(cell(x, __shfl_sync(WHOLE_WARP, node, i, WARP), c));
            }
        }
        if (part + w.lane < size) store(cell(a.out, w.row, column + c), sum);
    }
}

DEVICE Real log_sum_exp(const Attention &a, const Warp &w) {
    Real top = IS_DOUBLE ? -DBL_MAX : -FLT_MAX, total = 0;
    auto add = [&](Real other_top, Real other_total) {
        Real highest = fmax(top, other_top);
        total = total * exp(top - highest) + other_total * exp(other_top - highest);
        top = highest;
    };
    for (int j = w.first + w.lane; j < w.end; j += WARP)
        add(score(a, w, w.row, fetch(a.link.index + j)), 1);
    for (int distance = WARP / 2; distance > 0; distance /= 2) {
        Real other_top = __shfl_xor_sync(WHOLE_WARP, top, distance);
        add(other_top, __shfl_xor_sync(WHOLE_WARP, total, distance));
    }
    return total == 0 ? INFINITY : top + log(total);
}

GATHERING_KERNEL(3) attend(Spread spread, const __grid_constant__ Attention a) {
    Seat seat = take_seat(spread);
    if (!seat.has_item) return;
    Warp w = take_warp(seat, a);
    Real log_total = log_sum_exp(a, w);
    if (w.lane == 0) store(cell(a.out, w.row, a.values.width + w.head), log_total);
    sum_rows(a, w, 0, a.values, a.sizes.values, [&](int sender) {
        return drop_pair(a, w, w.row, sender, exp(score(a, w, w.row, sender) - log_total));
    });
}

GATHERING_KERNEL(2) attend_backward(Spread spread, const __grid_constant__ Attention a) {
    Seat seat = take_seat(spread);
    if (!seat.has_item) return;
    Warp w = take_warp(seat, a);
    int of_totals = a.values.width + w.head, of_means = of_totals + a.sizes.heads;
    auto coefficient = [&](int receiver, int sender) {
        return exp(score(a, w, receiver, sender) - fetch(cell(a.gradients, receiver, of_totals)));
    };
    auto gradient = [&](int receiver, int sender) {
        Real own = dot(w, a.sizes.values, a.gradients, receiver, a.values, sender);
        Real mean = fetch(cell(a.gradients, receiver, of_means));
        return coefficient(receiver, sender) * (drop_pair(a, w, receiver, sender, own) - mean);
    };
    sum_rows(a, w, 0, a.keys, a.sizes.keys, [&](int sender) { return gradient(w.row, sender); });
    sum_rows(a, w, a.keys.width, a.queries, a.sizes.keys,
             [&](int receiver) { return gradient(receiver, w.row); });
    sum_rows(a, w, 2 * a.keys.width, a.gradients, a.sizes.values, [&](int receiver) {
        return drop_pair(a, w, receiver, w.row, coefficient(receiver, w.row));
    });
}

} // namespace

void launch_attention(Launcher &launcher, const Step &step) {
    Attention a = {matrix_of(step.in[0]),
                   matrix_of(step.in[1]),
                   matrix_of(step.in[2]),
                   matrix_of(step.in[3]),
                   matrix_of(step.out),
                   attention_sizes(&step),
                   step.link,
                   step.row_ids,
                   launcher.state,
                   dropout_at_rate(step.attributes.a),
                   step.attributes.stream};
    Spread spread(rows_of(step.out), WARP, a.sizes.heads);
    launcher.launch(step.op == OP_ATTEND ? attend : attend_backward, spread.blocks(), spread, a);
}
