// Products whose matrix outgrows a core's cache. The result is cut into rectangles, and one thread
// computes each whole, so there are no partial results and the threads change no bit. As in BLIS,
// it packs a block of the second factor that fits the cache, and takes all its rows past that.
#include "kernels/cpu/products/wide_product.h"

#include <omp.h>

#include "kernels/cpu/base/subnormals.h"
#include "kernels/cpu/products/product.h"

enum {
    DEPTH = 1024 / sizeof(Real), // of a block
    COLUMNS = 256,               // of a block
    MOST_ROWS = 1008,            // of a rectangle
    FEWEST_ROWS = 96,            // that repay the packing of a block
    MOST_COLUMNS = 4 * COLUMNS,
    PACKED_B = DEPTH * COLUMNS,
    THREAD_REALS = PACKED_B + MOST_ROWS * DEPTH + 2 * ARRAY_SLACK,
};

typedef struct Rectangle {
    int64_t row, column;
    int rows, columns;
} Rectangle;

bool TIERED(is_wide_group)(const Group *group) {
    const Step *step = group->steps;
    bool is = group->step_count == 1 && op_has(step->op, IS_PRODUCT) && group->rows > 1 &&
              is_wide_product(step->in[0].width, step->out.width) && step->out.dtype == DTYPE_REAL;
    for (int k = 0; is && k < step->input_count; k++) is = step->in[k].dtype == DTYPE_REAL;
    return is;
}

size_t TIERED(wide_workspace_bytes)(int threads) {
    return (size_t)threads * THREAD_REALS * sizeof(Real);
}

static View part_of(const Operand *x, int64_t row, int64_t column, int width) {
    size_t stride = x->rows == 1 ? 0 : (size_t)x->stride;
    return (View){(Real *)x->data + (size_t)row * stride + column, stride, width, false, NULL};
}

// Every block of the depth but the first adds to the result, and the last applies any relu.
static Epilogue epilogue_for(const Step *step, Rectangle r, int64_t k, int64_t depth) {
    Epilogue e = {.finish = k ? ADD : STORE,
                  .out = part_of(&step->out, r.row, r.column, r.columns)};
    e.other = e.out;
    if (k == 0 && step->op == OP_LINEAR && step->input_count == 3)
        e.finish = ADD, e.other = part_of(&step->in[2], r.row, r.column, r.columns);
    if (k + DEPTH >= depth && step->attributes.variant == THEN_RELU)
        e.finish = e.finish == ADD ? ADD_RELU : RELU;
    return e;
}

static void apply_gate(const Step *step, Rectangle r) {
    View out = part_of(&step->out, r.row, r.column, r.columns);
    View gate = part_of(&step->in[2], r.row, r.column, r.columns);
    for (int i = 0; i < r.rows; i++) {
        for (int c = 0; c < r.columns; c += LANES) {
            Vec sum = load(row_of(out, i) + c) * (Real)step->attributes.a;
            store(row_of(out, i) + c, keep_where(load(row_of(gate, i) + c) > 0, sum));
        }
    }
}

static void compute(const Step *step, Rectangle r, Real *packed_b) {
    const Operand *x = &step->in[0], *y = &step->in[1];
    bool is_outer = step->op == OP_OUTER;
    int64_t depth = is_outer ? x->rows : x->width;
    for (int i = 0; is_outer && i < r.rows; i++)
        memset(part_of(&step->out, r.row + i, r.column, 0).data, 0,
               (size_t)r.columns * sizeof(Real));
    for (int64_t k = 0; k < depth; k += DEPTH) {
        int own_depth = depth - k < DEPTH ? (int)(depth - k) : DEPTH;
        View a =
            part_of(x, is_outer ? k : r.row, is_outer ? r.row : k, is_outer ? r.rows : own_depth);
        if (is_outer) {
            TIERED(pack_tiles)(packed_b + PACKED_B, a, own_depth);
            a.data = packed_b + PACKED_B;
        }
        for (int c = 0; c < r.columns; c += COLUMNS) {
            Rectangle part = {r.row, r.column + c, r.rows, at_most(r.columns - c, COLUMNS)};
            bool is_transposed = step->op == OP_LINEAR;
            View b = part_of(y, is_transposed ? part.column : k, is_transposed ? k : part.column,
                             part.columns);
            TIERED(pack_panels)(packed_b, b, is_transposed, own_depth);
            TIERED(multiply_packed)
            (a, is_outer, packed_b, r.rows, own_depth,
             epilogue_for(step, part, k + is_outer, depth));
        }
    }
    if (step->op == OP_MATMUL && step->input_count == 3) apply_gate(step, r);
}

void TIERED(run_wide_product)(const Step *step, const RunState *state) {
    int64_t rows = step->out.rows, width = step->out.width;
    int64_t down = (rows + MOST_ROWS - 1) / MOST_ROWS, wanted = 4 * (int64_t)state->threads;
    // Wide rectangles repay the packing of x, and narrow ones keep more threads busy. A result of
    // one rectangle's width is better cut across, so that a long x is read only once.
    int columns = step->op == OP_OUTER ? MOST_COLUMNS : COLUMNS;
    if (width <= MOST_COLUMNS && rows >= FEWEST_ROWS * (int64_t)state->threads) {
        columns = MOST_COLUMNS;
        down = (int64_t)round_up((size_t)down, (size_t)state->threads);
        wanted = 0;
    }
    while (columns > PANEL && down * ((width + columns - 1) / columns) < wanted) columns /= 2;
    int64_t height =
        (int64_t)round_up((size_t)((rows + down - 1) / down), wanted ? BLOCK_UNIT : BLOCK_UNIT / 4);
    int64_t across = (width + columns - 1) / columns;
#pragma omp parallel num_threads(state->threads)
    {
        FloatMode mode = flush_subnormals();
        Real *packed = (Real *)state->workspace + (size_t)omp_get_thread_num() * THREAD_REALS;
#pragma omp for schedule(dynamic)
        for (int64_t i = 0; i < down * across; i++) {
            Rectangle r = {i / across * height, i % across * columns, 0, 0};
            r.rows = (int)(rows - r.row < height ? rows - r.row : height);
            r.columns = (int)(width - r.column < columns ? width - r.column : columns);
            if (r.rows > 0) compute(step, r, packed);
        }
        set_float_mode(mode);
    }
}
