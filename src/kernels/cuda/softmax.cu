// The softmax among each row's entries, and its gradient. A thread has one column of a piece. A
// whole row is done at once. A neighbour group leaves a summary in its slot; the row's summaries
// are merged; and then each group finishes with the row's.
#include <cfloat>

#include "kernels/cuda/steps.cuh"

namespace {

struct Problem {
    const int32_t *index;
    Matrix x, g;
    Draws draws; // of g
    const StepState *state;
    Pair *slots;
    bool is_gradient;
};

// The largest score and the sum of exp(score - largest); for the gradient, 0 and the sum of y g.
using Summary = Pair;

DEVICE Summary merged(Summary a, Summary b) {
    Real top = fmax(a.x, b.x);
    return {top, a.y * exp(a.x - top) + b.y * exp(b.x - top)};
}

struct Term {
    int row;
    Real x, g;
};

DEVICE Term term_at(const Problem &p, Dropout keys, int j, int column) {
    int row = p.index ? fetch(p.index + j) : j;
    Term t = {row, fetch(cell(p.x, row, column)), fetch(cell(p.g, row, column))};
    if (keys.scale != 0) t.g = dropped(t.g, position_of(p.draws, row, p.g.width, column), keys);
    return t;
}

template <class Use> DEVICE void for_each_term(const Problem &p, Piece piece, int column, Use use) {
    Dropout keys = keys_if_any(p.state, p.draws);
    for_each_loaded(
        piece.first, piece.end, 1, [&](int j) { return term_at(p, keys, j, column); }, use);
}

DEVICE Summary summarize(const Problem &p, Piece piece, int column) {
    Real top = p.is_gradient ? 0 : static_cast<Real>(IS_DOUBLE ? -DBL_MAX : -FLT_MAX), sum = 0;
    if (!p.is_gradient) for_each_term(p, piece, column, [&](Term t) { top = fmax(top, t.x); });
    for_each_term(p, piece, column,
                  [&](Term t) { sum += p.is_gradient ? t.x * t.g : exp(t.x - top); });
    return {top, sum};
}

// The terms have just been read, so they come from the cache, and need not be in flight together.
DEVICE void finish(const Problem &p, const Chain &chain, Piece piece, int column, Summary row) {
    Real scale = row.y == 0 ? 0 : 1 / row.y;
    Dropout keys = keys_if_any(p.state, p.draws);
    _Pragma("unroll 1") for (int j = piece.first; j < piece.end; j++) {
        Term t = term_at(p, keys, j, column);
        run_chain(chain, p.is_gradient ? t.x * (t.g - row.y) : exp(t.x - row.x) * scale, t.row,
                  column);
    }
}

DEVICE Pair *slot_at(const Problem &p, int slot, int column) {
    return p.slots + int64_t{slot} * p.x.width + column;
}

GATHERING_KERNEL(4)
softmax_pieces(Spread spread, const Piece *pieces, const __grid_constant__ Problem p,
               bool has_merged, const __grid_constant__ Chain chain) {
    Seat seat = take_seat(spread);
    int column = seat.panel * spread.team + seat.lane;
    if (!seat.has_item || column >= p.x.width) return;
    Piece piece = fetch_record(pieces + seat.item);
    bool is_whole = piece.slot == NO_SLOT;
    if (is_whole && has_merged) return;
    Summary summary =
        has_merged ? load(slot_at(p, piece.slot, column)) : summarize(p, piece, column);
    if (is_whole || has_merged) {
        finish(p, chain, piece, column, summary);
    } else {
        store(slot_at(p, piece.slot, column), summary);
    }
}

GATHERING_KERNEL(4) merge_summaries(Spread spread, const SplitRow *splits, Problem p) {
    Seat seat = take_seat(spread);
    int column = seat.panel * spread.team + seat.lane;
    if (!seat.has_item || column >= p.x.width) return;
    SplitRow split = fetch_record(splits + seat.item);
    auto get = [&](int k) { return load(slot_at(p, split.slot + k, column)); };
    Summary total = get(0);
    for_each_loaded(1, split.count, 1, get, [&](Summary part) { total = merged(total, part); });
    for (int k = 0; k < split.count; k++) store(slot_at(p, split.slot + k, column), total);
}

} // namespace

size_t softmax_workspace_bytes(const Step &step) {
    return static_cast<size_t>(step.work->slot_count) * static_cast<size_t>(step.out.width) *
           sizeof(Summary);
}

void launch_softmax(Launcher &launcher, const Step &step, const Chain &chain) {
    const Work &work = *step.work;
    Problem p = {step.link.index,
                 matrix_of(step.in[0]),
                 matrix_of(step.in[step.input_count - 1]),
                 draws_of(step.in[step.input_count - 1]),
                 launcher.state,
                 reinterpret_cast<Pair *>(launcher.workspace),
                 step.op == OP_SOFTMAX_GRADIENT};
    Spread pieces = spread_columns(pieces_of(work), p.x.width),
           splits = spread_columns(splits_of(work), p.x.width);
    launcher.launch(softmax_pieces, pieces.blocks(), pieces, work.pieces, p, false, chain);
    if (work.split_count == 0) return;
    launcher.launch(merge_summaries, splits.blocks(), splits, work.splits, p);
    launcher.launch(softmax_pieces, pieces.blocks(), pieces, work.pieces, p, true, chain);
}
