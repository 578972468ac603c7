// The reducers of a sweep: out[r] = reduce over the edges j of row r of x[j], or the sum of x[j]
// y[j].
#include "kernels/cpu/base/segments.h"
#include "kernels/cpu/base/tier.h"

typedef enum Reducer { SUM, SUM_OF_PRODUCTS, MAX, MIN } Reducer;

enum { PANEL_VECTORS = 4 };

typedef struct Totals {
    Vec value[PANEL_VECTORS];
    IntVec argmax[PANEL_VECTORS];
} Totals;

INLINE void take_edge(Totals *totals, const Real *x, const Real *y, int32_t entry, Reducer reducer,
                      int vectors) {
    UNROLL for (size_t v = 0; v < (size_t)vectors; v++) {
        Vec message = load(x + v * LANES), total = totals->value[v];
        if (reducer < MAX) {
            totals->value[v] += reducer == SUM ? message : message * load(y + v * LANES);
            continue;
        }
        IntVec better = reducer == MAX ? message > total : message < total;
        totals->argmax[v] = (better & entry) | (~better & totals->argmax[v]);
        total = reducer == MAX ? larger(message, total) : smaller(message, total);
        totals->value[v] = spread_nan(total, message);
    }
}

INLINE void reduce_panel(const Block *block, int column, Reducer reducer, int vectors) {
    const View x = block->in[0], y = block->in[reducer == SUM_OF_PRODUCTS], out = block->out;
    const bool has_argmax = reducer >= MAX && block->step->has_argmax;
    const size_t room = vectors == 1 ? out.stride : LANES;
    const int32_t first = (int32_t)block->first;
    for (Part part = before_parts(block); next_part(block, &part);) {
        Real *to = (part.is_carried ? block->carry : row_of(out, part.segment)) + column;
        int32_t *ids = !has_argmax       ? NULL
                       : part.is_carried ? carried_argmax(block->carry, block->step) + column
                                         : ids_of(block->argmax, part.segment) + column;
        bool is_empty = part.first == part.end;
        Real identity = reducer < MAX || is_empty ? 0 : reducer == MAX ? -INFINITY : INFINITY;
        Totals totals;
        UNROLL for (size_t v = 0; v < (size_t)vectors; v++) {
            totals.value[v] = part.is_fresh ? splat(identity) : load_narrow(to + v * LANES, room);
            totals.argmax[v] = (IntVec){0} + (is_empty ? -1 : first + part.first);
            if (has_argmax && !part.is_fresh) totals.argmax[v] = load_ids(ids + v * LANES);
        }
        for (int j = part.first; j < part.end; j++) {
            take_edge(&totals, row_at(x, j) + column, row_at(y, j) + column, first + j, reducer,
                      vectors);
        }
        UNROLL for (size_t v = 0; v < (size_t)vectors; v++) {
            store_narrow(to + v * LANES, totals.value[v], room);
            if (has_argmax) store_ids(ids + v * LANES, totals.argmax[v], room);
        }
    }
}

INLINE void reduce_panels(const Block *block, Reducer reducer) {
    int column = 0, width = block->out.width;
    for (; vectors_in(width - column) >= PANEL_VECTORS; column += PANEL_VECTORS * LANES)
        reduce_panel(block, column, reducer, PANEL_VECTORS);
    for (; !IS_LEAN && vectors_in(width - column) >= 2; column += 2 * LANES)
        reduce_panel(block, column, reducer, 2);
    for (; column < width; column += LANES) reduce_panel(block, column, reducer, 1);
}

void TIERED(reduce_tile)(const Block *block) {
    if (block->step->op == OP_AGGREGATE_MAX) {
        reduce_panels(block, MAX);
    } else if (block->step->op == OP_AGGREGATE_MIN) {
        reduce_panels(block, MIN);
    } else if (block->step->input_count == 2) {
        reduce_panels(block, SUM_OF_PRODUCTS);
    } else {
        reduce_panels(block, SUM);
    }
}
