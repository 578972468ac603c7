// What a block does to one tile of rows in each kind of step. row_tiles.cu runs a group's steps in
// turn. Rows are counted from the tile's first.
#pragma once

#include "kernels/cuda/chain.cuh"

struct Argument {
    Matrix matrix;
    int local; // its first column among the block's locals, or NOT_LOCAL
    bool by_row;
    const int32_t *index; // as Operand.index
};

struct Instruction {
    Op op;
    int input_count;
    Argument in[3], out;
    Real a, b;
    // The block width, the first column, a product's variant, or the rows of a table or of a type's
    // matrix.
    int number;
    int segments; // of the link's start; 0 where there is none
    Link link;
    Draws draws;
    RowMatrices row_matrices;
    unsigned *argmax; // laid out as the result; or NULL
    int64_t carries;  // where the chunks' partial results start in the workspace
};

struct Tile {
    int64_t first;
    int rows;
    int64_t chunk_first; // the first row of the block's chunk
    Real *locals;
    int pitch; // from one row of locals to the next
    Real *workspace;
    const StepState *state;
};

struct View {
    Matrix matrix;
    const int32_t *index;
};

DEVICE View view_of(const Tile &tile, const Argument &x) {
    Matrix m = x.matrix;
    if (x.local != NOT_LOCAL)
        return {{tile.locals + x.local, tile.pitch, m.width, true, false}, nullptr};
    if (x.index) return {m, x.index + tile.first};
    if (x.by_row)
        m.data = holds_bf16(m) ? static_cast<void *>(cell<uint16_t>(m, tile.first, 0))
                               : cell(m, tile.first, 0);
    return {m, nullptr};
}

DEVICE Quad read_quad(const View &x, int row, int column) {
    return load_quad(x.matrix, x.index ? fetch(x.index + row) : row, column);
}

// With zeros past the row's end, for a sum along it.
DEVICE Quad read_clean_quad(const Matrix &x, int64_t row, int column) {
    Quad quad = load_quad(x, row, column);
    UNROLL for (int i = 1; i < QUAD; i++) quad.at[i] = column + i < x.width ? quad.at[i] : 0;
    return quad;
}

ALSO_ON_DEVICE inline int quads_in(int width) {
    return (width + QUAD - 1) / QUAD;
}

// Shares the calls body(i, j) among the block's threads, with neighbours on neighbouring j.
template <class Body> DEVICE void for_each_pair(int height, int width, Body body) {
    for (auto n = static_cast<int>(threadIdx.x); n < height * width; n += THREADS)
        body(n / width, n % width);
}

// The same by teams, whose lanes may shuffle. A team past the end has `is_real` false, and i and j
// 0.
template <class Body>
DEVICE void for_each_pair_by_teams(int height, int width, int team, Body body) {
    auto t = static_cast<int>(threadIdx.x);
    for (int first = 0; first < height * width; first += THREADS / team) {
        int n = first + t / team;
        bool is_real = n < height * width;
        body(is_real ? n / width : 0, is_real ? n % width : 0, t % team, is_real);
    }
}

// ---- Steps within a row ----

DEVICE void run_quads(const Tile &tile, const Instruction &s) {
    View x = view_of(tile, s.in[0]), y = view_of(tile, s.in[s.input_count - 1]);
    Matrix out = view_of(tile, s.out).matrix;
    if (s.op == OP_GATHER) x.index = s.link.index + tile.first;
    Dropout keys = s.op == OP_DROPOUT ? keys_of(tile.state, s.draws) : Dropout{};
    for_each_pair(tile.rows, quads_in(out.width), [&](int r, int q) {
        int c = q * QUAD;
        Quad value = read_quad(x, r, c);
        if (s.op == OP_DROPOUT) {
            value = drop(keys, value, position_of(s.draws, tile.first + r, out.width, c));
        } else if (s.op != OP_GATHER) {
            value = compute(s.op, value, s.input_count > 1 ? read_quad(y, r, c) : value, s.a, s.b);
        }
        store_quad(out, r, c, value);
    });
}

DEVICE Real normal_number(uint32_t position, Dropout keys) {
    auto uniform = [=](Dropout with) {
        uint32_t bits = position;
        DROPOUT_DRAW(bits, with);
        return UNIFORM_OF(static_cast<Real>(bits >> UNIFORM_SHIFT));
    };
    return sqrt(-2 * log(uniform(keys))) * cospi(2 * uniform(second_draw(keys)));
}

DEVICE Real element_of(const Tile &tile, const Instruction &s, const Matrix &x, const Matrix &y,
                       int r, int c) {
    int width = s.out.matrix.width;
    switch (s.op) {
    case OP_SLICE: return load_at(x, r, s.number + c);
    case OP_CONCAT: return c < x.width ? load_at(x, r, c) : load_at(y, r, c - x.width);
    case OP_REPEAT:
        return load_at(x, r, c / s.number / (width / x.width) * s.number + c % s.number);
    case OP_NOISE:
        return normal_number(position_of(s.draws, tile.first + r, width, c),
                             keys_of(tile.state, s.draws));
    case OP_LOOKUP: {
        int64_t row = row_of_code(load_at(x, r, 0), s.number);
        return row < 0 ? NAN : load_at(y, row, c);
    }
    default: {
        const RowMatrices &m = s.row_matrices;
        int in_x = c / m.width * m.x_down, in_y = c % m.width * m.y_across;
        Real sum = 0;
        for (int k = 0; k < m.depth; k++, in_x += m.x_across, in_y += m.y_down)
            sum += load_at(x, r, in_x) * load_at(y, r, in_y);
        return sum;
    }
    }
}

DEVICE void run_elements(const Tile &tile, const Instruction &s) {
    Matrix x = view_of(tile, s.in[0]).matrix, y = view_of(tile, s.in[1]).matrix,
           out = view_of(tile, s.out).matrix;
    for_each_pair(tile.rows, out.width,
                  [&](int r, int c) { store_at(out, r, c, element_of(tile, s, x, y, r, c)); });
}

// A fold, or a row's sum or maxima, which are folds in blocks of one column.
DEVICE void run_fold(const Tile &tile, const Instruction &s) {
    Matrix x = view_of(tile, s.in[0]).matrix, out = view_of(tile, s.out).matrix;
    int size = s.number, times = x.width / out.width, team = times >= 16 ? 8 : 1;
    bool is_maximum = s.op == OP_ROW_MAX;
    auto combine = [=](Real total, Real term) {
        return !is_maximum ? total + term : term > total || isnan(term) ? term : total;
    };
    for_each_pair_by_teams(tile.rows, out.width, team, [&](int r, int c, int lane, bool is_real) {
        Real total = is_maximum ? -INFINITY : 0;
        for (int k = lane; is_real && k < times; k += team)
            total = combine(total, load_at(x, r, (c / size * times + k) * size + c % size));
        for (int distance = team / 2; distance > 0; distance /= 2)
            total = combine(total, __shfl_xor_sync(WHOLE_WARP, total, distance));
        if (is_real && lane == 0) store_at(out, r, c, total);
    });
}

DEVICE void run_argmax_gradient(const Tile &tile, const Instruction &s) {
    const Matrix &g = s.in[0].matrix, &argmax = s.in[1].matrix;
    Matrix out = view_of(tile, s.out).matrix;
    for_each_pair(tile.rows, out.width, [&](int r, int c) {
        int node = fetch(s.link.index + tile.first + r),
            entry = fetch(s.link.entry + tile.first + r);
        store_at(out, r, c, fetch(cell<int>(argmax, node, c)) == entry ? fetch_at(g, node, c) : 0);
    });
}

// ---- Segments: a node's edges, a type's edges, or all rows ----

// Those rows of a segment that are in the tile.
struct Part {
    int segment, first, end;
    bool is_fresh;   // no earlier tile of the chunk has any
    bool is_carried; // the segment starts in an earlier chunk
};

DEVICE Part part_of(const Tile &tile, const Instruction &s, int segment) {
    int64_t first = s.segments ? fetch(s.link.start + segment) : 0;
    int64_t end = s.segments ? fetch(s.link.start + segment + 1) - tile.first : tile.rows;
    return {segment, static_cast<int>(first > tile.first ? first - tile.first : 0),
            static_cast<int>(end < tile.rows ? end : tile.rows),
            first >= tile.first || tile.first == tile.chunk_first, first < tile.chunk_first};
}

DEVICE int segment_of(const Instruction &s, int64_t row) {
    int low = 0;
    for (int high = s.segments - 1; low < high;) {
        int middle = (low + high) / 2;
        if (fetch(s.link.start + middle + 1) <= row) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

template <class Body> DEVICE void for_each_part(const Tile &tile, const Instruction &s, Body body) {
    for (int done = 0; done < tile.rows;) {
        Part part = part_of(tile, s, segment_of(s, tile.first + done));
        body(part);
        done = part.end;
    }
}

// Each chunk has `height` rows for the segment that it starts within, and then as many for argmax.
ALSO_ON_DEVICE inline int64_t carry_reals(int height, int width, bool has_argmax) {
    return int64_t{height} * quads_in(width) * QUAD * (has_argmax ? 2 : 1);
}

DEVICE Matrix carry_of(Real *workspace, const Instruction &s, int64_t chunk, int height) {
    int width = s.out.matrix.width;
    return {workspace + s.carries + chunk * carry_reals(height, width, s.argmax),
            quads_in(width) * QUAD, width, true, false};
}

// Where a part's `height` rows of results go.
DEVICE Matrix target_of(const Tile &tile, const Instruction &s, const Part &part, int height) {
    if (part.is_carried) return carry_of(tile.workspace, s, blockIdx.x, height);
    Matrix out = s.out.matrix;
    out.data = cell(out, int64_t{part.segment} * height, 0);
    return out;
}

DEVICE void add_to(const Matrix &target, const Part &part, int row, int column, Quad sum) {
    if (!part.is_fresh) add_scaled(sum, 1, load_quad(target, row, column));
    store_quad(target, row, column, sum);
}

DEVICE void run_column_sum(const Tile &tile, const Instruction &s) {
    constexpr int TEAM = 8;
    View x = view_of(tile, s.in[0]);
    Part all = part_of(tile, s, 0);
    for_each_pair_by_teams(1, quads_in(x.matrix.width), TEAM,
                           [&](int, int q, int lane, bool is_real) {
                               Quad sum = splat(0);
                               for (int r = lane; is_real && r < tile.rows; r += TEAM)
                                   add_scaled(sum, 1, read_quad(x, r, q * QUAD));
                               sum = sum_across_team(sum, TEAM);
                               if (is_real && lane == 0)
                                   add_to(target_of(tile, s, all, 1), all, 0, q * QUAD, sum);
                           });
}

// A thread has a quad of x times a quad of y.
DEVICE void run_outer(const Tile &tile, const Instruction &s, const Part &part) {
    Matrix x = view_of(tile, s.in[0]).matrix, y = view_of(tile, s.in[1]).matrix;
    for_each_pair(quads_in(x.width), quads_in(y.width), [&](int down, int across) {
        Quad sums[QUAD] = {};
        for (int r = part.first; r < part.end; r++) {
            Quad left = load_quad(x, r, down * QUAD), right = load_quad(y, r, across * QUAD);
            UNROLL for (int i = 0; i < QUAD; i++) add_scaled(sums[i], left.at[i], right);
        }
        Matrix target = target_of(tile, s, part, x.width);
        UNROLL for (int i = 0; i < QUAD; i++) {
            if (down * QUAD + i < x.width)
                add_to(target, part, down * QUAD + i, across * QUAD, sums[i]);
        }
    });
}

// The weight's rows `depth` to depth + 3, as x w would have them, in one quad of columns.
DEVICE void read_weights(Quad (&w)[QUAD], const Matrix &weight, bool is_transposed, int top,
                         int height, int depth, int column) {
    Quad rows[QUAD];
    UNROLL for (int i = 0; i < QUAD; i++) {
        int row = (is_transposed ? column : depth) + i;
        rows[i] = row < height
                      ? read_clean_quad(weight, int64_t{top} + row, is_transposed ? depth : column)
                      : splat(0);
    }
    UNROLL for (int i = 0; i < QUAD; i++) {
        UNROLL for (int j = 0; j < QUAD; j++) w[i].at[j] =
            is_transposed ? rows[j].at[i] : rows[i].at[j];
    }
}

DEVICE Quad finish_product(const Tile &tile, const Instruction &s, Quad sum, int r, int c) {
    Quad third = s.input_count == 3 ? read_quad(view_of(tile, s.in[2]), r, c) : splat(0);
    return each(sum, third, [&](Real x, Real y) {
        if (s.op == OP_MATMUL && s.input_count == 3) return y > 0 ? s.a * x : 0;
        return s.number == THEN_RELU && x + y < 0 ? 0 : x + y;
    });
}

// A thread has a quad of four rows. Neighbours have the same columns, so they share the weights.
DEVICE void run_product(const Tile &tile, const Instruction &s, const Part &part) {
    Matrix x = view_of(tile, s.in[0]).matrix, out = view_of(tile, s.out).matrix;
    bool is_transposed = s.op == OP_LINEAR || s.op == OP_TYPED_LINEAR;
    int height = is_transposed ? out.width : x.width, apart = quads_in(part.end - part.first);
    for_each_pair(quads_in(out.width), apart, [&](int q, int lowest) {
        Quad sums[QUAD] = {}, w[QUAD];
        for (int depth = 0; depth < x.width; depth += QUAD) {
            read_weights(w, s.in[1].matrix, is_transposed, part.segment * height, height, depth,
                         q * QUAD);
            UNROLL for (int i = 0; i < QUAD; i++) {
                Quad own =
                    read_clean_quad(x, min(part.first + lowest + i * apart, part.end - 1), depth);
                UNROLL for (int k = 0; k < QUAD; k++) add_scaled(sums[i], own.at[k], w[k]);
            }
        }
        UNROLL for (int i = 0; i < QUAD; i++) {
            int r = part.first + lowest + i * apart;
            if (r < part.end)
                store_quad(out, r, q * QUAD, finish_product(tile, s, sums[i], r, q * QUAD));
        }
    });
}

// The first entry wins a tie, and NaN spreads.
DEVICE bool beats(Op op, Real rival, Real best) {
    return op == OP_AGGREGATE_MAX ? rival > best : rival < best;
}

DEVICE void run_extreme(const Tile &tile, const Instruction &s, const View &x, const Part &part,
                        int c) {
    Matrix target = target_of(tile, s, part, 1), ids = target;
    ids.data = part.is_carried ? static_cast<void *>(cell(target, 1, 0))
                               : s.argmax + int64_t{part.segment} * target.stride;
    Quad best = part.is_fresh ? read_quad(x, part.first, c) : load_quad(target, 0, c);
    IdQuad argmax;
    UNROLL for (int i = 0; i < QUAD; i++) {
        bool is_stored = s.argmax && !part.is_fresh && c + i < ids.width;
        argmax.at[i] = is_stored ? load(cell<unsigned>(ids, 0, c + i))
                                 : static_cast<unsigned>(tile.first + part.first);
    }
    for (int r = part.first; r < part.end; r++) {
        Quad rival = read_quad(x, r, c);
        UNROLL for (int i = 0; i < QUAD; i++) {
            bool wins = beats(s.op, rival.at[i], best.at[i]);
            if (wins) argmax.at[i] = static_cast<unsigned>(tile.first + r);
            if (wins || isnan(rival.at[i])) best.at[i] = rival.at[i];
        }
    }
    store_quad(target, 0, c, best);
    if (s.argmax) store_four(ids, 0, c, argmax);
}

// The link's index has each edge's node. A thread has a quad of one node.
DEVICE void run_reducer(const Tile &tile, const Instruction &s) {
    View x = view_of(tile, s.in[0]), y = view_of(tile, s.in[s.input_count - 1]);
    const int32_t *nodes = s.link.index + tile.first;
    for_each_pair(tile.rows, quads_in(x.matrix.width), [&](int head, int q) {
        int node = fetch(nodes + head), c = q * QUAD;
        if (head > 0 && fetch(nodes + head - 1) == node) return;
        Part part = part_of(tile, s, node);
        if (s.op != OP_AGGREGATE_SUM) return run_extreme(tile, s, x, part, c);
        Quad sum = splat(0);
        for (int r = part.first; r < part.end; r++) {
            Quad message = read_quad(x, r, c),
                 factor = s.input_count > 1 ? read_quad(y, r, c) : splat(1);
            UNROLL for (int i = 0; i < QUAD; i++) sum.at[i] =
                fma(message.at[i], factor.at[i], sum.at[i]);
        }
        add_to(target_of(tile, s, part, 1), part, 0, c, sum);
    });
}

template <bool IS_SWEEP> DEVICE void run_instruction(const Tile &tile, const Instruction &s) {
    switch (s.op) {
    case OP_SLICE:
    case OP_CONCAT:
    case OP_REPEAT:
    case OP_NOISE:
    case OP_LOOKUP:
    case OP_ROW_PRODUCT: return run_elements(tile, s);
    case OP_FOLD:
    case OP_ROW_SUM:
    case OP_ROW_MAX: return run_fold(tile, s);
    case OP_COLUMN_SUM: return run_column_sum(tile, s);
    case OP_SUM_AT_ARGMAX: // NOLINT(bugprone-branch-clone): they differ in a sweep
        if constexpr (IS_SWEEP) run_argmax_gradient(tile, s);
        return;
    case OP_AGGREGATE_SUM:
    case OP_AGGREGATE_MAX:
    case OP_AGGREGATE_MIN:
        if constexpr (IS_SWEEP) run_reducer(tile, s);
        return;
    case OP_LINEAR:
    case OP_MATMUL:
    case OP_TYPED_LINEAR:
    case OP_TYPED_MATMUL:
        if constexpr (IS_SWEEP)
            for_each_part(tile, s, [&](const Part &part) { run_product(tile, s, part); });
        return;
    case OP_OUTER:
    case OP_TYPED_OUTER:
        if constexpr (IS_SWEEP)
            for_each_part(tile, s, [&](const Part &part) { run_outer(tile, s, part); });
        return;
    default: return run_quads(tile, s);
    }
}
