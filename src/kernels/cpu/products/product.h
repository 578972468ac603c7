// What the two kinds of product kernel share. Both compute
//
//     c[m][n] = sum over k of a[m][k] b[k][n]
//
// with b read as vectors and a broadcast, and both finish the sums while they are in registers.
#pragma once

#include "kernels/cpu/base/tier.h"

enum {
    TILE_VECTORS = HAS_32_REGISTERS ? 4 : 2,
    // Packed weights lie panel after panel, each of depth x PANEL.
    PANEL = TILE_VECTORS * LANES,
};

// What is done to the sums before they are stored.
typedef enum Finish { STORE, ADD, RELU, ADD_RELU, GATE } Finish;

typedef struct Epilogue {
    Finish finish;
    View out;
    View other; // what is added, or the gate
    Real gate_factor;
} Epilogue;

INLINE Epilogue epilogue_of(const Block *block) {
    const Step *step = block->step;
    Epilogue epilogue = {.out = block->out, .other = block->in[2]};
    if (step->op == OP_OUTER) {
        epilogue.finish = ADD;
        epilogue.other = block->out;
    } else if (step->op == OP_MATMUL) {
        epilogue.finish = step->input_count == 3 ? GATE : STORE;
        epilogue.gate_factor = (Real)step->attributes.a;
    } else if (step->attributes.variant == THEN_RELU) {
        epilogue.finish = step->input_count == 3 ? ADD_RELU : RELU;
    } else {
        epilogue.finish = step->input_count == 3 ? ADD : STORE;
    }
    return epilogue;
}

// `sums` holds `rows` rows of `vectors` each.
INLINE void finish_as(Finish finish, Epilogue e, const Vec *sums, int row, int column, int rows,
                      int vectors) {
    Real *out = row_of(e.out, row) + column;
    UNROLL for (int m = 0; m < rows; m++, out += e.out.stride) {
        const Real *other =
            finish == STORE || finish == RELU ? out : row_at(e.other, row + m) + column;
        OPAQUE(out);
        UNROLL for (size_t v = 0; v < (size_t)vectors; v++) {
            Vec sum = sums[(size_t)m * (size_t)vectors + v];
            if (finish == ADD || finish == ADD_RELU) sum += load(other + v * LANES);
            if (finish == RELU || finish == ADD_RELU) sum = larger(splat(0), sum);
            if (finish == GATE) sum = keep_where(load(other + v * LANES) > 0, sum * e.gate_factor);
            store_narrow(out + v * LANES, sum, vectors == 1 ? e.out.stride : LANES);
        }
    }
}

INLINE void finish_sums(const Epilogue *e, const Vec *sums, int row, int column, int rows,
                        int vectors) {
    switch (e->finish) {
    case STORE: finish_as(STORE, *e, sums, row, column, rows, vectors); break;
    case ADD: finish_as(ADD, *e, sums, row, column, rows, vectors); break;
    case RELU: finish_as(RELU, *e, sums, row, column, rows, vectors); break;
    case ADD_RELU: finish_as(ADD_RELU, *e, sums, row, column, rows, vectors); break;
    case GATE: finish_as(GATE, *e, sums, row, column, rows, vectors); break;
    }
}

INLINE int at_most(int count, int limit) {
    return count < limit ? count : limit;
}

// From product.c: packs `depth` rows of b, or of its transpose, whose width is that of `from`.
void TIERED(pack_panels)(Real *packed, View from, bool is_transposed, int depth);

// Packs the transpose of `depth` rows of x as a, for the register tiles.
void TIERED(pack_tiles)(Real *packed, View x, int depth);

// a b, where b is packed and a may be. A packed a needs the finish ADD.
void TIERED(multiply_packed)(View a, bool is_packed, const Real *b, int rows, int depth,
                             Epilogue epilogue);

// From thin_product.c: the same steps, for a first input that is mostly zeros.
void TIERED(thin_linear)(const Block *block);
void TIERED(thin_outer)(const Block *block);
size_t TIERED(thin_scratch_reals)(const Step *step, int block_rows);

// From gated_product.c: an OP_MATMUL with a gate that is mostly zeros, whose depth is whole
// vectors.
enum { HAS_GATED_PRODUCT = !IS_DOUBLE && LANES >= 8 };
void TIERED(gated_product)(const Block *block, const Real *transposed);
