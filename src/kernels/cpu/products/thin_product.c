// Products whose first input is mostly zeros, as after relu and dropout, and in their gradients.
// For each row of the result, this lists the k at which a[m][k] is not 0, and adds only those rows
// of b. It loads a vector for every multiplication, so it wins only on thin enough blocks.
#include "kernels/cpu/products/product.h"
#include "kernels/cpu/products/zeros.h"

enum {
    WIDE_VECTORS = 8,
    WIDE = WIDE_VECTORS * LANES,
    // The depth of one pass, at which a k fits a byte, and its part of b stays in a 32 kB cache.
    PASS_DEPTH = LANES == 16 ? 64 : 96,
    WIDE_PASS_DEPTH = LANES == 16 ? 56 : 96,
    LIST_BYTES = PASS_DEPTH + 16,
};

typedef struct List {
    uint8_t k[LIST_BYTES - 1];
    uint8_t count;
} List;

INLINE size_t append_bits(List *list, size_t count, unsigned bits, int first) {
    uint64_t positions = BIT_POSITIONS[bits] + (uint64_t)first * 0x0101010101010101U;
    memcpy(list->k + count, &positions, sizeof positions);
    return count + BIT_COUNTS[bits];
}

size_t TIERED(thin_scratch_reals)(const Step *step, int block_rows) {
    size_t lists =
        step->op == OP_OUTER ? round_up((size_t)step->in[0].width, LANES) : (size_t)block_rows;
    return lists * sizeof(List) / sizeof(Real) + 1;
}

// Cuts a depth into even passes.
static int pass_depth(int depth, int width) {
    int most = width > PANEL ? WIDE_PASS_DEPTH : PASS_DEPTH, passes = (depth + most - 1) / most;
    return (int)round_up((size_t)((depth + passes - 1) / passes), 8);
}

typedef struct Pass {
    const List *lists; // one for each row of the result
    int rows, depth;
    const Real *a, *b;
    size_t a_stride;     // between a's rows, or between its k where it is transposed
    size_t b_stride;     // between b's panels, or between its rows where it is not packed
    const View *earlier; // the sums of the passes before, or NULL
    Lookahead *lookahead;
    Epilogue epilogue;
} Pass;

INLINE void add_listed_rows(const Pass *pass, int column, bool is_outer, int vectors) {
    // A row of b lies in one piece, or in one for each packed panel.
    size_t piece_vectors = is_outer ? WIDE_VECTORS : TILE_VECTORS;
    const char *pieces[WIDE_VECTORS / TILE_VECTORS];
    UNROLL for (size_t i = 0; i * piece_vectors < (size_t)vectors; i++) {
        size_t at = is_outer ? (size_t)column : ((size_t)column / PANEL + i) * pass->b_stride;
        pieces[i] = (const char *)(pass->b + at);
        OPAQUE(pieces[i]);
    }
    size_t a_stride = pass->a_stride, b_bytes = (is_outer ? pass->b_stride : PANEL) * sizeof(Real);
    for (int m = 0; m < pass->rows; m++) {
        if (m % 8 == 0) look_ahead(pass->lookahead, (float)(8 * pass->depth * vectors * LANES));
        Vec sums[WIDE_VECTORS];
        UNROLL for (int v = 0; v < vectors; v++) sums[v] = splat(0);
        if (!is_outer && pass->earlier) {
            const Real *earlier = row_of(*pass->earlier, m) + column;
            UNROLL for (size_t v = 0; v < (size_t)vectors; v++) sums[v] = load(earlier + v * LANES);
        }
        const Real *a = pass->a + (size_t)m * (is_outer ? 1 : a_stride);
        const List *list = &pass->lists[m];
        OPAQUE(a);
        for (const uint8_t *k = list->k, *end = k + list->count; k != end; k++) {
            Vec factor = splat(a[*k * (is_outer ? a_stride : 1)]);
            size_t at = *k * b_bytes;
            OPAQUE(at);
            UNROLL for (size_t v = 0; v < (size_t)vectors; v++) {
                const char *piece = pieces[v / piece_vectors] + at;
                sums[v] += factor * load(piece + v % piece_vectors * sizeof(Vec));
            }
        }
        if (is_outer) {
            finish_as(ADD, pass->epilogue, sums, m, column, 1, vectors);
        } else {
            finish_sums(&pass->epilogue, sums, m, column, 1, vectors);
        }
    }
}

INLINE void run_pass(const Pass *pass, bool is_outer) {
    int width = pass->epilogue.out.width;
    for (int column = 0; column < width; column += WIDE) {
        int needed = vectors_in(at_most(width - column, WIDE));
        UNROLL for (int vectors = WIDE_VECTORS; vectors > 0; vectors--) {
            if (vectors == needed) add_listed_rows(pass, column, is_outer, vectors);
        }
    }
}

// Kept apart from the loops around them, which would take their registers.
static NOINLINE void run_linear_pass(const Pass *pass) {
    if (!IS_DOUBLE) run_pass(pass, false);
}

static NOINLINE void run_outer_pass(const Pass *pass) {
    if (!IS_DOUBLE) run_pass(pass, true);
}

void TIERED(thin_linear)(const Block *block) {
    View x = block->in[0];
    List *lists = (List *)block->scratch;
    for (int first = 0, depth = pass_depth(x.width, block->out.width); first < x.width;
         first += depth) {
        Pass pass = {.lists = lists,
                     .rows = block->rows,
                     .depth = at_most(x.width - first, depth),
                     .a = x.data + first,
                     .a_stride = x.stride,
                     .b = block->packed + (size_t)first * PANEL,
                     .b_stride = (size_t)x.width * PANEL,
                     .earlier = first ? &block->out : NULL,
                     .lookahead = block->lookahead,
                     .epilogue = epilogue_of(block)};
        if (first + depth < x.width) pass.epilogue.finish = STORE;
        for (int r = 0; r < pass.rows; r++) {
            const Real *row = row_of(x, r) + first;
            size_t count = 0;
            int k = 0;
            for (; k + 8 <= pass.depth; k += 8)
                count = append_bits(&lists[r], count, nonzero_bits(row + k, 0, 1), k);
            if (k < pass.depth) {
                count = append_bits(&lists[r], count,
                                    nonzero_bits(row + k, 0, 1) & columns_inside(k, pass.depth), k);
            }
            lists[r].count = (uint8_t)count;
        }
        run_linear_pass(&pass);
    }
}

// A list for each of LANES columns of x, of the rows in which it is not 0.
static void list_columns(List *lists, const Real *x, size_t stride, int rows) {
    Bits bytes[PASS_DEPTH / 8][LANES];
    for (int first = 0; first < rows; first += 8) {
        IntVec bits = {0};
        UNROLL for (int i = 0; i < 8; i++) {
            if (first + i < rows) bits |= (load(x + (size_t)(first + i) * stride) != 0) & (1 << i);
        }
        store(bytes[first / 8], (Vec)bits);
    }
    for (int lane = 0; lane < LANES; lane++) {
        size_t count = 0;
        for (int first = 0; first < rows; first += 8) {
            count = append_bits(&lists[lane], count, (unsigned)bytes[first / 8][lane], first);
        }
        lists[lane].count = (uint8_t)count;
    }
}

void TIERED(thin_outer)(const Block *block) {
    View x = block->in[0], y = block->in[1];
    List *lists = (List *)block->scratch;
    for (int first = 0, depth = pass_depth(block->rows, y.width); first < block->rows;
         first += depth) {
        Pass pass = {.lists = lists,
                     .rows = x.width,
                     .depth = at_most(block->rows - first, depth),
                     .a = row_of(x, first),
                     .a_stride = x.stride,
                     .b = row_of(y, first),
                     .b_stride = y.stride,
                     .lookahead = block->lookahead,
                     .epilogue = epilogue_of(block)};
        for (int c = 0; c < x.width; c += LANES)
            list_columns(lists + c, pass.a + c, x.stride, pass.depth);
        run_outer_pass(&pass);
    }
}
