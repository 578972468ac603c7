// out[r] = reduce over the entries j of row r of combine(w[j][head], x[index[j]])
//
// These are the aggregates that aggregate.c leaves, as they have an edge weight for each head or do
// not multiply by it. A minimum is the negated maximum of the negated messages.
#include "kernels/cpu/base/spreading.h"
#include "kernels/cpu/base/tier.h"

typedef enum Kind { SUM, SCORE_GRADIENT, AT_ARGMAX, LARGEST_PRODUCT, LARGEST_SUM } Kind;

enum { PANEL_VECTORS = 8 };

// How an entry's edge weights reach a panel's vectors, fastest first.
typedef enum Reach { BY_BROADCAST, FROM_ONE_LOAD, FROM_A_LOAD_EACH } Reach;

typedef struct Panel {
    int column, vectors;
    Kind kind;
    Reach reach;
    bool bf16;
    const Spreading *spreadings;
    Vec slope, sign;
} Panel;

typedef struct Totals {
    Vec value[PANEL_VECTORS];
    IntVec argmax[PANEL_VECTORS];
} Totals;

INLINE bool is_extreme(Kind kind) {
    return kind == LARGEST_PRODUCT || kind == LARGEST_SUM;
}

INLINE const void *panel_of(View x, int64_t row, Panel p) {
    return offset_by(x.data, (size_t)row * x.stride + (size_t)p.column, p.bf16);
}

INLINE void take_entry(Totals *totals, Panel p, const View in[3], const Link *link, int64_t row,
                       size_t j) {
    const void *sent = panel_of(in[0], link->index[j], p);
    prefetch_columns(panel_of(in[0], link->index[j + entries_ahead(p.vectors * LANES, p.bf16)], p),
                     p.vectors * LANES, p.bf16);
    const Real *edge_weights = row_of(in[p.kind == AT_ARGMAX ? 2 : 1], (int64_t)j);
    UNROLL for (int v = 0, c = 0; v < p.vectors; v++, c += LANES) {
        Vec edge_weight = p.reach == FROM_ONE_LOAD
                              ? pick_lanes(load(edge_weights + p.spreadings[0].first_head),
                                           p.spreadings[v].positions)
                              : spread(edge_weights, &p.spreadings[v], p.reach == BY_BROADCAST);
        Vec x = load_at(sent, (size_t)c, p.bf16);
        if (p.kind == SCORE_GRADIENT)
            x = choose(x + load_at(panel_of(in[2], row, p), (size_t)c, p.bf16) > 0, splat(1),
                       p.slope);
        Vec message = p.kind == LARGEST_SUM ? edge_weight + x : edge_weight * x;
        if (p.kind == AT_ARGMAX) {
            IntVec argmax = load_ids(ids_of(in[1], link->index[j]) + p.column + c);
            message = keep_where(argmax == link->entry[j], message);
        }
        if (is_extreme(p.kind)) {
            message *= p.sign;
            IntVec better = message > totals->value[v];
            totals->argmax[v] = (better & (int32_t)j) | (~better & totals->argmax[v]);
            totals->value[v] = spread_nan(larger(message, totals->value[v]), message);
        } else {
            totals->value[v] += message;
        }
    }
}

INLINE int head_size(const Block *block) {
    return block->out.width / heads_of(block->step);
}

INLINE int heads_in(const Block *block, int column, int vectors) {
    return (column + vectors * LANES - 1) / head_size(block) - column / head_size(block) + 1;
}

INLINE void reduce_panel(const Block *block, int column, int vectors, Kind kind, Reach reach,
                         bool bf16) {
    const Step *step = block->step;
    const Link link = step->link;
    const View in[3] = {block->in[0], block->in[1], block->in[2]}, out = block->out;
    Spreading spreadings[PANEL_VECTORS];
    for (int v = 0; v < vectors; v++) {
        spreadings[v] = spreading_at(column + v * LANES, head_size(block));
        if (reach == FROM_ONE_LOAD)
            spreadings[v].positions += spreadings[v].first_head - spreadings[0].first_head;
    }
    Panel p = {column,
               vectors,
               kind,
               reach,
               bf16,
               spreadings,
               splat((Real)step->attributes.a),
               splat(step->op == OP_AGGREGATE_MIN ? -1 : 1)};
    for (int r = 0, rows = block->rows; r < rows; r++) {
        int64_t row = block->first + r;
        int32_t j = link.start[row], end = link.start[row + 1];
        Totals totals;
        UNROLL for (int v = 0; v < vectors; v++) {
            totals.value[v] = !is_extreme(kind) ? splat(0)
                              : j == end        ? 0 * p.sign
                                                : splat(-INFINITY);
            totals.argmax[v] = (IntVec){0} + (j == end ? -1 : j);
        }
        for (; j < end; j++) take_entry(&totals, p, in, &link, row, (size_t)j);
        UNROLL for (int v = 0, c = column; v < vectors; v++, c += LANES) {
            size_t room = vectors == 1 ? out.stride : LANES;
            store_narrow(row_of(out, r) + c,
                         is_extreme(kind) ? totals.value[v] * p.sign : totals.value[v], room);
            if (is_extreme(kind) && step->has_argmax)
                store_ids(ids_of(block->argmax, r) + c, totals.argmax[v], room);
        }
    }
}

// Attention's two get the widest panels, and their edge weights by a plain broadcast where they
// can.
INLINE bool is_attention(Kind kind) {
    return kind == SUM || kind == SCORE_GRADIENT;
}

// Does panels of this size while they fit, and returns the column after them.
INLINE int reduce_panels_of(const Block *block, int column, int vectors, Kind kind) {
    for (; vectors_in(block->out.width - column) >= vectors; column += vectors * LANES) {
        if (holds_bf16(block->in[0])) {
            reduce_panel(block, column, vectors, kind, FROM_A_LOAD_EACH, true);
        } else if (!IS_LEAN && is_attention(kind) && head_size(block) % LANES == 0) {
            reduce_panel(block, column, vectors, kind, BY_BROADCAST, false);
        } else if (LANES == 16 && kind == SUM && vectors > 1 &&
                   heads_in(block, column, vectors) <= LANES) {
            reduce_panel(block, column, vectors, kind, FROM_ONE_LOAD, false);
        } else {
            reduce_panel(block, column, vectors, kind, FROM_A_LOAD_EACH, false);
        }
    }
    return column;
}

INLINE void reduce_panels(const Block *block, Kind kind) {
    bool has_widest = is_attention(kind) && (IS_DOUBLE || !IS_LEAN);
    int column = has_widest ? reduce_panels_of(block, 0, PANEL_VECTORS, kind) : 0;
    column = reduce_panels_of(block, column, PANEL_VECTORS / 2, kind);
    reduce_panels_of(block, reduce_panels_of(block, column, 2, kind), 1, kind);
}

void TIERED(aggregate_messages)(const Block *block) {
    const Step *step = block->step;
    if (step->op == OP_AGGREGATE_SUM) {
        reduce_panels(block, SUM);
    } else if (step->op == OP_ADDITIVE_GRADIENT) {
        reduce_panels(block, SCORE_GRADIENT);
    } else if (step->op == OP_SUM_AT_ARGMAX) {
        reduce_panels(block, AT_ARGMAX);
    } else if (step->attributes.variant == ADDS_EDGE_WEIGHTS) {
        reduce_panels(block, LARGEST_SUM);
    } else {
        reduce_panels(block, LARGEST_PRODUCT);
    }
}
