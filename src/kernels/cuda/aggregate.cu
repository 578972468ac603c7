// out[r] = chain(reduce over the entries j of row r of w[j] x[index[j]])
//
// A whole row goes from registers through the chain. Neighbour groups and tiles write slots, which
// a second kernel combines in a fixed order, so there are no atomics and the bits repeat.
#include "kernels/cuda/pieces.cuh"
#include "kernels/cuda/steps.cuh"

namespace {

// A minimum is the negated maximum of the negated messages.
enum class Reducer { SUM, AT_ARGMAX, EXTREME, SCORE_GRADIENT };

// What a kernel is compiled for. A GENERAL step has_general_messages, and each thread reads its own
// columns' edge weights.
template <Reducer WHICH, bool IS_GENERAL, Layout OF_X> struct Variant {
    static constexpr Reducer REDUCER = WHICH;
    static constexpr bool GENERAL = IS_GENERAL;
    static constexpr Layout LAYOUT = OF_X;
    static constexpr int BLOCKS = GENERAL                                            ? 2
                                  : REDUCER == Reducer::AT_ARGMAX || LAYOUT == LOOSE ? 3
                                                                                     : 4;
};

struct Problem {
    Link link;
    Matrix x, x_argmax, y;
    Real slope;
    bool adds_edge_weights;
    const Real *edge_weights;
    int weight_stride, head_size, heads;
    const int32_t *weight_rows; // these two are only for edge weights with heads
    Draws weight_draws;
    Real sign;
    const Real *self_weight;
    Count self_rows;
    Matrix argmax; // without data where nobody wants them
    Matrix slots, slot_argmax;
};

struct Total {
    Quad value;
    IdQuad argmax; // none is -1, which as an unsigned number loses every tie
};

struct Slot {
    Quad value;
    IdQuad argmax;
};

struct Entry {
    int sender, id;
    Real edge_weight;
};

template <Reducer REDUCER> DEVICE Total nothing(int first_entry) {
    auto argmax = static_cast<unsigned>(first_entry);
    return {splat(REDUCER == Reducer::EXTREME ? -INFINITY : 0), {{argmax, argmax, argmax, argmax}}};
}

DEVICE void compete(Total &total, int i, Real value, unsigned entry) {
    Real best = total.value.at[i];
    bool is_earlier = (entry < total.argmax.at[i]);
    bool wins = value > best || (value == best && is_earlier);
    if (wins || (isnan(value) && is_earlier)) total.argmax.at[i] = entry;
    if (wins || isnan(value)) total.value.at[i] = value;
}

template <Reducer REDUCER> DEVICE void merge(Total &total, Quad value, IdQuad argmax) {
    if constexpr (REDUCER == Reducer::EXTREME) {
        UNROLL for (int i = 0; i < QUAD; i++) {
            compete(total, i, value.at[i], argmax.at[i]);
        }
    } else {
        add_scaled(total.value, 1, value);
    }
}

template <Reducer REDUCER>
DEVICE void finish_row(const Problem &p, const Chain &chain, Total total, int row, int column) {
    if constexpr (REDUCER == Reducer::EXTREME) {
        UNROLL for (int i = 0; i < QUAD; i++) {
            total.value.at[i] = total.argmax.at[i] == ~0U ? 0 : p.sign * total.value.at[i];
        }
        if (p.argmax.data) store_four(p.argmax, row, column, total.argmax);
    } else if (p.self_weight && row < number_of(p.self_rows)) {
        add_scaled(total.value, fetch(p.self_weight), load_quad(p.x, row, column));
    }
    run_chain(chain, total.value, row, column);
}

// Nothing may use entry k here, or the thread would wait for it.
template <class V> DEVICE Entry fetch_entry(const Problem &p, const Walk &walk, int k) {
    Entry entry = {0, 0, 1};
    if (k >= walk.length) return entry;
    int j = walk.piece.first + k;
    entry.sender = p.link.index ? fetch(p.link.index + j) : j;
    if (V::REDUCER == Reducer::AT_ARGMAX) entry.id = fetch(p.link.entry + j);
    if (!V::GENERAL && p.edge_weights) entry.edge_weight = fetch(p.edge_weights + j);
    return entry;
}

// Where a quad's columns find their edge weights, in an entry's row of them.
struct Heads {
    int of[QUAD];
    bool are_one;
    Quad y; // the row's own, for SCORE_GRADIENT
    Dropout keys;
};

DEVICE Heads heads_at(const Problem &p, int column) {
    Heads heads = {{}, p.head_size % QUAD == 0, {}, {}};
    UNROLL for (int i = 0; i < QUAD; i++) heads.of[i] =
        min(column + i, p.x.width - 1) / p.head_size;
    return heads;
}

DEVICE Quad fetch_edge_weights(const Problem &p, const Heads &heads, unsigned j) {
    if (p.weight_rows) j = static_cast<unsigned>(fetch(p.weight_rows + j));
    const Real *row = p.edge_weights + int64_t{j} * p.weight_stride;
    Quad edge_weights = splat(fetch(row + heads.of[0]));
    UNROLL for (int i = 1; i < QUAD; i++) {
        if (!heads.are_one) edge_weights.at[i] = fetch(row + heads.of[i]);
    }
    if (heads.keys.scale == 0) return edge_weights;
    uint32_t first = position_of(p.weight_draws, j, p.heads, 0);
    UNROLL for (int i = 0; i < QUAD; i++) {
        edge_weights.at[i] = i && heads.are_one
                                 ? edge_weights.at[0]
                                 : dropped(edge_weights.at[i],
                                           first + static_cast<uint32_t>(heads.of[i]), heads.keys);
    }
    return edge_weights;
}

struct Message {
    Quad row, edge_weights;
    IdQuad argmax;
    unsigned id;
};

template <class V>
DEVICE void take_message(Total &total, const Problem &p, const Heads &heads, const Message &m,
                         unsigned j, bool is_real) {
    UNROLL for (int i = 0; i < QUAD; i++) {
        Real x = m.row.at[i], edge_weight = m.edge_weights.at[i], &own = total.value.at[i];
        if constexpr (V::REDUCER == Reducer::EXTREME) {
            // A later entry loses a tie.
            Real value = !is_real ? -INFINITY
                                  : p.sign * (V::GENERAL && p.adds_edge_weights ? edge_weight + x
                                                                                : edge_weight * x);
            if (value > own) total.argmax.at[i] = j;
            if (value > own || isnan(value)) own = value;
        } else {
            if (V::REDUCER == Reducer::SCORE_GRADIENT) x = x + heads.y.at[i] > 0 ? 1 : p.slope;
            bool counts = V::REDUCER != Reducer::AT_ARGMAX || m.argmax.at[i] == m.id;
            if (is_real && counts) own = fma(edge_weight, x, own);
        }
    }
}

// Takes the entries that the lanes from `lane` on hold. They are the link's from j on, and the
// first `left` are real. The others gather row 0 and ignore it, which costs less than a branch.
template <class V>
DEVICE void take_entries(Total &total, const Problem &p, Entry held, int team, int lane, unsigned j,
                         int left, int column, const Heads &heads) {
    Message messages[IN_FLIGHT];
    UNROLL for (int k = 0; k < IN_FLIGHT; k++) {
        Message &m = messages[k];
        int sender = __shfl_sync(WHOLE_WARP, held.sender, lane + k, team);
        m.row = Strip<V::LAYOUT>(p.x, column)[sender];
        if constexpr (V::REDUCER == Reducer::AT_ARGMAX)
            m.argmax = Strip<PLAIN<V::LAYOUT>, unsigned>(p.x_argmax, column)[sender];
        if constexpr (V::GENERAL)
            m.edge_weights = fetch_edge_weights(p, heads, k < left ? j + k : 0);
    }
    UNROLL for (int k = 0; k < IN_FLIGHT; k++) {
        Message &m = messages[k];
        if constexpr (!V::GENERAL)
            m.edge_weights = splat(__shfl_sync(WHOLE_WARP, held.edge_weight, lane + k, team));
        if constexpr (V::REDUCER == Reducer::AT_ARGMAX)
            m.id = static_cast<unsigned>(__shfl_sync(WHOLE_WARP, held.id, lane + k, team));
        take_message<V>(total, p, heads, m, j + k, k < left);
    }
}

template <class V>
GATHERING_KERNEL(V::BLOCKS)
aggregate_pieces(Spread spread, const Piece *pieces, const __grid_constant__ Problem p,
                 const __grid_constant__ Chain chain) {
    constexpr Reducer REDUCER = V::REDUCER;
    Seat seat = take_seat(spread);
    if (seat.is_warp_idle) return;
    Walk walk = start_walk(seat, pieces);
    bool has_column = seat.has_item && seat.column < p.x.width;
    int column = seat.column < p.x.width ? seat.column : 0;
    Total total = nothing<REDUCER>(walk.length ? walk.piece.first : -1);
    Heads heads = V::GENERAL ? heads_at(p, column) : Heads();
    if (V::GENERAL) heads.keys = keys_if_any(chain.state, p.weight_draws);
    if (REDUCER == Reducer::SCORE_GRADIENT) heads.y = load_quad(p.y, walk.piece.row, column);
    Entry next = fetch_entry<V>(p, walk, seat.lane);
    for (int base = 0; base < walk.longest; base += spread.team) {
        Entry held = next;
        next = fetch_entry<V>(p, walk, base + spread.team + seat.lane);
        int count = min(spread.team, walk.longest - base);
        _Pragma("unroll 1") for (int k = 0; k < count; k += IN_FLIGHT) {
            take_entries<V>(total, p, held, spread.team, k,
                            static_cast<unsigned>(walk.piece.first) + base + k,
                            walk.length - base - k, column, heads);
        }
    }
    if (!has_column) return;
    if (walk.piece.slot == NO_SLOT) {
        return finish_row<REDUCER>(p, chain, total, walk.piece.row, seat.column);
    }
    store_quad(p.slots, walk.piece.slot, seat.column, total.value);
    if constexpr (REDUCER == Reducer::EXTREME) {
        store_four(p.slot_argmax, walk.piece.slot, seat.column, total.argmax);
    }
}

DEVICE bool is_finite(Quad quad, int columns) {
    bool finite = true;
    UNROLL for (int i = 0; i < QUAD; i++) finite &= i >= columns || isfinite(quad.at[i]);
    return finite;
}

// A tile multiplies an infinity by the zeros of its window's other rows, so a sum that is not
// finite is done again from its row's own entries.
DEVICE Quad sum_without_tiles(const Problem &p, int row, int column) {
    Quad sum = splat(0);
    _Pragma("unroll 1") for (int j = fetch(p.link.start + row), end = fetch(p.link.start + row + 1);
                             j < end; j++) {
        add_scaled(sum, p.edge_weights ? fetch(p.edge_weights + j) : 1,
                   Strip<LOOSE>(p.x, column)[fetch(p.link.index + j)]);
    }
    return sum;
}

// A warp has a row. Where that is narrow, the spare lanes share its slots.
template <Reducer REDUCER>
GATHERING_KERNEL(4)
combine_slots(Spread spread, int lanes, const SplitRow *splits, const __grid_constant__ Problem p,
              const __grid_constant__ Chain chain) {
    Seat seat = take_seat(spread);
    if (!seat.has_item) return;
    SplitRow split = fetch_record(splits + seat.item);
    int column = (seat.panel * lanes + seat.lane % lanes) * QUAD;
    int count = column < p.x.width ? split.count : 0;
    Total total = nothing<REDUCER>(-1);
    auto get = [&](int k) -> Slot {
        int slot = split.slot + k * split.step;
        return {Strip<ALIGNED>(p.slots, column)[slot],
                REDUCER == Reducer::EXTREME ? Strip<ALIGNED, unsigned>(p.slot_argmax, column)[slot]
                                            : IdQuad()};
    };
    for_each_loaded(seat.lane / lanes, count, WARP / lanes, get,
                    [&](const Slot &slot) { merge<REDUCER>(total, slot.value, slot.argmax); });
    for (int distance = lanes; distance < WARP; distance *= 2) {
        Quad value;
        IdQuad argmax = total.argmax;
        UNROLL for (int i = 0; i < QUAD; i++) {
            value.at[i] = __shfl_xor_sync(WHOLE_WARP, total.value.at[i], distance);
            if constexpr (REDUCER == Reducer::EXTREME) {
                argmax.at[i] = __shfl_xor_sync(WHOLE_WARP, argmax.at[i], distance);
            }
        }
        merge<REDUCER>(total, value, argmax);
    }
    if (seat.lane >= lanes || count == 0) return;
    if (REDUCER == Reducer::SUM && split.step > 1 && !is_finite(total.value, p.x.width - column)) {
        total.value = sum_without_tiles(p, split.row, column);
    }
    finish_row<REDUCER>(p, chain, total, split.row, column);
}

bool is_extreme(Op op) {
    return op == OP_AGGREGATE_MAX || op == OP_AGGREGATE_MIN;
}

size_t slot_reals(const Step &step) {
    return static_cast<size_t>(step.work->slot_count) *
           static_cast<size_t>(quad_stride(step.out.width));
}

Problem problem_of(const Launcher &launcher, const Step &step) {
    Problem p = {};
    int width = step.out.width;
    p.link = step.link;
    p.x = matrix_of(step.in[0]);
    p.x_argmax = step.op == OP_SUM_AT_ARGMAX ? matrix_of(step.in[1]) : p.x;
    if (has_edge_weights(step.op, step.attributes, step.input_count)) {
        const Operand &weights = step.in[edge_weight_input(step.op)];
        p.edge_weights = reals_of(weights);
        p.weight_stride = weights.stride;
        p.weight_rows = weights.index;
        p.weight_draws = draws_of(weights);
        p.heads = heads_of(&step);
        p.head_size = width / p.heads;
    }
    if (step.op == OP_ADDITIVE_GRADIENT) p.y = matrix_of(step.in[2]);
    p.adds_edge_weights = step.attributes.variant == ADDS_EDGE_WEIGHTS;
    p.slope = static_cast<Real>(step.attributes.a);
    p.sign = step.op == OP_AGGREGATE_MIN ? -1 : 1;
    if (step.attributes.variant == WITH_SELF) {
        p.self_weight = reals_of(step.in[step.input_count - 1]);
        p.self_rows = rows_of(step.in[0]);
    }
    if (step.has_argmax) p.argmax = matrix_of(step.argmax);
    p.slots = matrix_at(launcher.workspace, quad_stride(width), width);
    p.slot_argmax = matrix_at(launcher.workspace + slot_reals(step), quad_stride(width), width);
    return p;
}

#if !IS_DOUBLE
void launch_tiles(Launcher &launcher, const Step &step, const Problem &p) {
    const Tiles &tiles = step.work->tiles;
    if (p.edge_weights && (launcher.is_first_run || !step.has_fixed_edge_weights)) {
        const Operand &edge_weights = step.in[edge_weight_input(step.op)];
        launch_map(launcher, tiles.entry_count, matrix_of(edge_weights), edge_weights.rows,
                   tiles.entries, chain_into(matrix_at(step.packed_edge_weights, 1, 1)));
    }
    launch_tile_sums(launcher, tiles, p.x, p.edge_weights ? step.packed_edge_weights : nullptr,
                     p.slots);
}
#endif

template <Reducer REDUCER, bool GENERAL>
void launch_reducer(Launcher &launcher, const Work &work, const Problem &p, const Chain &chain) {
    Spread pieces = spread_quads(pieces_of(work), p.x.width, IN_FLIGHT, WARP);
    with_layout(layout_of(p.x, p.x_argmax.is_aligned), [&](auto layout) {
        launcher.launch(aggregate_pieces<Variant<REDUCER, GENERAL, decltype(layout)::value>>,
                        pieces.blocks(), pieces, work.pieces, p, chain);
    });
    constexpr Reducer COMBINER = REDUCER == Reducer::EXTREME ? REDUCER : Reducer::SUM;
    Spread splits(splits_of(work), WARP, pieces.panels);
    launcher.launch(combine_slots<COMBINER>, splits.blocks(), splits, lanes_for(p.x.width, 1, WARP),
                    work.splits, p, chain);
}

} // namespace

size_t aggregate_workspace_bytes(const Step &step) {
    return (is_extreme(step.op) ? 2 : 1) * slot_reals(step) * sizeof(Real);
}

void launch_aggregate(Launcher &launcher, const Step &step, const Chain &chain) {
    Problem p = problem_of(launcher, step);
#if !IS_DOUBLE
    if (step.work->tiles.run_count > 0) launch_tiles(launcher, step, p);
#endif
    with_flag(has_general_messages(&step), [&](auto general) {
        constexpr bool GENERAL = decltype(general)::value;
        auto *launch = is_extreme(step.op)           ? launch_reducer<Reducer::EXTREME, GENERAL>
                       : step.op == OP_SUM_AT_ARGMAX ? launch_reducer<Reducer::AT_ARGMAX, GENERAL>
                       : step.op == OP_ADDITIVE_GRADIENT
                           ? launch_reducer<Reducer::SCORE_GRADIENT, true>
                           : launch_reducer<Reducer::SUM, GENERAL>;
        launch(launcher, *step.work, p, chain);
    });
}
