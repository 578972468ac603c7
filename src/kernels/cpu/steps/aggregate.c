// out[r] = reduce over the entries j of row r of w[j] x[index[j]]
//
// One loop nest serves every reducer. A panel of the output row stays in registers while the
// row's entries go by, and the inputs of later entries are prefetched.
#include "kernels/cpu/base/tier.h"

typedef enum Reducer { SUM, WON, MAX, MIN, MAX_AND_ARGMAX, MIN_AND_ARGMAX } Reducer;

// A sum of bfloat16 takes as many cache lines at a time as one of float32, where it has the
// registers.
enum { PANEL_VECTORS = 8, BF16_SUM_VECTORS = LANES == 16 ? 16 : 8 };

typedef struct Panel {
    const void *x;
    bool bf16;
    const int32_t *x_argmax;
    const Real *edge_weights;
    size_t stride, argmax_stride;
    const int32_t *index, *entry;
} Panel;

typedef struct Totals {
    Vec value[BF16_SUM_VECTORS];
    IntVec argmax[BF16_SUM_VECTORS];
} Totals;

INLINE bool is_sum(Reducer reducer) {
    return reducer == SUM || reducer == WON;
}

INLINE bool is_max(Reducer reducer) {
    return reducer == MAX || reducer == MAX_AND_ARGMAX;
}

INLINE bool tracks_argmax(Reducer reducer) {
    return reducer == MAX_AND_ARGMAX || reducer == MIN_AND_ARGMAX;
}

INLINE void prefetch_entry(Panel in, size_t j, Reducer reducer, int vectors) {
    int columns = vectors * LANES;
    size_t later = (size_t)in.index[j + entries_ahead(columns, in.bf16)];
    const void *row = offset_by(in.x, later * in.stride, in.bf16);
    UNROLL for (size_t c = 0; c < (size_t)columns; c += CACHE_LINE_REALS) {
        if (!in.bf16 || c % (2 * (size_t)CACHE_LINE_REALS) == 0)
            __builtin_prefetch(offset_by(row, c, in.bf16));
        if (reducer == WON) __builtin_prefetch(in.x_argmax + later * in.argmax_stride + c);
    }
    // Every other such row starts in the middle of a line.
    if (in.bf16 && columns > CACHE_LINE_REALS)
        __builtin_prefetch(offset_by(row, (size_t)columns - 1, true));
}

// Its totals are then of the even and the odd columns in turn, until the row ends.
INLINE bool takes_pairs(Panel in, Reducer reducer, int vectors) {
    return in.bf16 && reducer == SUM && vectors > 1;
}

INLINE void take_entry(Totals *totals, Panel in, size_t j, Reducer reducer, bool weighted,
                       int vectors) {
    prefetch_entry(in, j, reducer, vectors);
    size_t sender = (size_t)in.index[j];
    const void *x = offset_by(in.x, sender * in.stride, in.bf16);
    Vec edge_weight = splat(weighted ? in.edge_weights[j] : 1);
    UNROLL for (size_t v = 0; v < (size_t)vectors; v++) {
        Vec sent = takes_pairs(in, reducer, vectors)
                       ? widen_half(load(offset_by(x, v / 2 * 2 * LANES, true)), v % 2)
                       : load_at(x, v * LANES, in.bf16);
        Vec message = weighted ? edge_weight * sent : sent;
        Vec total = totals->value[v];
        if (reducer == WON) {
            IntVec argmax = load_ids(in.x_argmax + sender * in.argmax_stride + v * LANES);
            message = keep_where(argmax == in.entry[j], message);
        }
        if (tracks_argmax(reducer)) {
            IntVec better = is_max(reducer) ? message > total : message < total;
            totals->argmax[v] = (better & (int32_t)j) | (~better & totals->argmax[v]);
        }
        if (is_sum(reducer)) {
            totals->value[v] = total + message;
        } else {
            total = is_max(reducer) ? larger(message, total) : smaller(message, total);
            totals->value[v] = spread_nan(total, message);
        }
    }
}

INLINE void reduce_row(Totals *totals, Panel in, size_t j, size_t end, Reducer reducer,
                       bool weighted, int vectors) {
    Real identity = is_max(reducer) ? -INFINITY : INFINITY;
    UNROLL for (int v = 0; v < vectors; v++) {
        totals->value[v] = splat(is_sum(reducer) || j == end ? 0 : identity);
        totals->argmax[v] = (IntVec){0} + (j == end ? -1 : (int32_t)j);
    }
    // A narrow row would wait on one chain of additions, so odd entries get a second.
    if (vectors <= 3 && !tracks_argmax(reducer)) {
        Totals odd = *totals;
        for (; j + 2 <= end; j += 2) {
            take_entry(totals, in, j, reducer, weighted, vectors);
            take_entry(&odd, in, j + 1, reducer, weighted, vectors);
        }
        if (j < end) take_entry(totals, in, j, reducer, weighted, vectors);
        UNROLL for (int v = 0; v < vectors; v++) {
            Vec x = totals->value[v], y = odd.value[v];
            Vec extreme = spread_nan(is_max(reducer) ? larger(y, x) : smaller(y, x), y);
            totals->value[v] = is_sum(reducer) ? x + y : extreme;
        }
        return;
    }
    for (; j < end; j++) take_entry(totals, in, j, reducer, weighted, vectors);
}

INLINE void reduce_panel(const Block *block, int column, Reducer reducer, bool weighted, bool bf16,
                         int vectors) {
    const Step *step = block->step;
    const int32_t *start = step->link.start + block->first;
    Panel in = {
        .x = offset_by(block->in[0].data, (size_t)column, bf16),
        .bf16 = bf16,
        .stride = block->in[0].stride,
        .x_argmax = reducer == WON ? ids_of(block->in[1], 0) + column : NULL,
        .argmax_stride = reducer == WON ? block->in[1].stride : 0,
        .edge_weights = weighted ? block->in[edge_weight_input(step->op)].data : NULL,
        .index = step->link.index,
        .entry = step->link.entry,
    };
    View out = block->out, argmax = block->argmax;
    size_t room = vectors == 1 ? out.stride : LANES;
    bool streams = vectors * LANES % CACHE_LINE_REALS == 0 && block->bypasses_cache &&
                   out.stride >= CACHE_LINE_REALS;
    int64_t self_rows = step->attributes.variant == WITH_SELF ? step->in[0].rows - block->first : 0;
    const Real *self_weight = block->in[step->input_count - 1].data;
    for (int r = 0, rows = block->rows; r < rows; r++) {
        Totals totals;
        reduce_row(&totals, in, (size_t)start[r], (size_t)start[r + 1], reducer, weighted, vectors);
        UNROLL for (int v = 0; v < vectors; v += 2) {
            if (takes_pairs(in, reducer, vectors))
                interleave(&totals.value[v], &totals.value[v + 1]);
        }
        if (reducer == SUM && r < self_rows) {
            const void *self = offset_by(in.x, (size_t)(block->first + r) * in.stride, bf16);
            UNROLL for (size_t v = 0; v < (size_t)vectors; v++) {
                totals.value[v] += *self_weight * load_at(self, v * LANES, bf16);
            }
        }
        UNROLL for (int v = 0; v < vectors; v++) {
            int c = column + v * LANES;
            if (streams) {
                stream(row_of(out, r) + c, totals.value[v]);
            } else {
                store_narrow(row_of(out, r) + c, totals.value[v], room);
            }
            if (tracks_argmax(reducer)) {
                store_ids(ids_of(argmax, r) + c, totals.argmax[v], room);
            }
        }
    }
}

INLINE void reduce_panels(const Block *block, Reducer reducer, bool weighted, bool bf16) {
    // Argmax take a second register for each vector.
    int most = tracks_argmax(reducer)   ? PANEL_VECTORS / 2
               : bf16 && reducer == SUM ? BF16_SUM_VECTORS
                                        : PANEL_VECTORS;
    // Only float32 has code for every size of panel, which keeps the library small.
    bool has_every_size = !IS_LEAN && !bf16;
    for (int c = 0, size; c < block->out.width; c += size * LANES) {
        size = vectors_in(block->out.width - c);
        if (size > most) size = most;
        while (!has_every_size && size & (size - 1)) size--;
        UNROLL for (int vectors = 1; vectors <= most; vectors++) {
            if ((has_every_size || !(vectors & (vectors - 1))) && vectors == size) {
                reduce_panel(block, c, reducer, weighted, bf16, vectors);
            }
        }
    }
}

INLINE void reduce_as(const Block *block, Reducer reducer, bool bf16) {
    if (has_edge_weights(block->step->op, block->step->attributes, block->step->input_count)) {
        reduce_panels(block, reducer, true, bf16);
    } else {
        reduce_panels(block, reducer, false, bf16);
    }
}

INLINE void reduce(const Block *block, Reducer reducer) {
    if (holds_bf16(block->in[0])) {
        reduce_as(block, reducer, true);
    } else {
        reduce_as(block, reducer, false);
    }
    if (block->bypasses_cache) finish_streams();
}

static void aggregate_sum(const Block *block) {
    reduce(block, SUM);
}

static void sum_at_argmax(const Block *block) {
    reduce(block, WON);
}

static void aggregate_max(const Block *block) {
    if (block->step->has_argmax) {
        reduce(block, MAX_AND_ARGMAX);
    } else {
        reduce(block, MAX);
    }
}

static void aggregate_min(const Block *block) {
    if (block->step->has_argmax) {
        reduce(block, MIN_AND_ARGMAX);
    } else {
        reduce(block, MIN);
    }
}

static void aggregate(const Block *block) {
    Op op = block->step->op;
    if (reduces_tiles(block->step)) {
        TIERED(reduce_tile)(block);
        return;
    }
    void (*plain)(const Block *) = op == OP_AGGREGATE_SUM   ? aggregate_sum
                                   : op == OP_AGGREGATE_MAX ? aggregate_max
                                   : op == OP_AGGREGATE_MIN ? aggregate_min
                                                            : sum_at_argmax;
    (has_general_messages(block->step) ? TIERED(aggregate_messages) : plain)(block);
}

const Kernel *const TIERED(aggregate_kernels)[OP_COUNT] = {
    [OP_AGGREGATE_SUM] = &(const Kernel){.run = aggregate},
    [OP_AGGREGATE_MAX] = &(const Kernel){.run = aggregate},
    [OP_AGGREGATE_MIN] = &(const Kernel){.run = aggregate},
    [OP_SUM_AT_ARGMAX] = &(const Kernel){.run = aggregate},
    [OP_ADDITIVE_GRADIENT] = &(const Kernel){.run = aggregate},
};
