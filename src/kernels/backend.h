// What a backend is given: a flat list of steps over memory that the runtime has laid out.
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "kernels/dtype.h"
#include "kernels/hash.h"
#include "kernels/ops.h"
#include "kernels/work.h"

enum {
    MAX_GROUP_STEPS = 256,
    MAX_CHAIN_STEPS = 8,
    // A device's kernel gets a group's steps as its arguments, which may have 32 KB.
    MAX_DEVICE_SWEEP_STEPS = 96,
    MAX_DEVICE_ROW_STEPS = 14,
    // Kernels work in whole vectors, so every array is followed by this many bytes that may be
    // read and, in an output, overwritten.
    ARRAY_SLACK = 128,
    NOT_LOCAL = -1,
    MAX_PARAMETER_GROUPS = 17,
};

// Returns a row stride that keeps rows on cache lines and spares the kernels masked stores. The
// padding after a row holds no meaningful values.
static inline int32_t aligned_stride(int32_t width) {
    return width <= 1 ? 1 : width <= 8 ? 8 : (width + 15) / 16 * 16;
}

// Like aligned_stride, but avoids multiples of 128, at which a column's elements would all fall
// into a few sets of a CPU's cache.
static inline int32_t padded_stride(int32_t width) {
    int32_t stride = aligned_stride(width);
    return stride % 128 == 0 ? stride + 16 : stride;
}

// Dropout that a device's kernel applies as it reads an operand, after any index.
typedef struct Thinning {
    double rate; // 0 for none
    int64_t stream;
    const uint32_t *row_ids;
} Thinning;

typedef struct Operand {
    void *data; // NULL for a local
    DType dtype;
    int64_t rows;
    int32_t width;
    int32_t stride; // in elements
    bool by_row;    // row r of the step touches only row r of this operand
    // A local exists only for the block of rows in progress. This is its first column among the
    // group's locals, or NOT_LOCAL.
    int32_t local;
    // In a sweep or on a device, a gather may be left to those who read it: their row r is row
    // index[r] of `data`.
    const int32_t *index;
    Thinning thinning;
    // Where a device replays one recording for batches of any size, this is in its memory and holds
    // the present batch's rows. `rows` is then the most that there may be.
    const int32_t *live_rows;
    bool is_lent;   // a caller's own array, which only OP_GATHER reads, and which has no slack
    bool is_mapped; // from a file, which may not be in memory
} Operand;

static inline Numbers numbers_of(const Operand *x, int64_t row) {
    Numbers all = {x->data, x->dtype};
    return numbers_from(all, row * x->stride);
}

static inline size_t operand_bytes(const Operand *x) {
    return (size_t)x->rows * (size_t)x->stride * dtype_bytes(x->dtype);
}

// Output row r is made from the input rows index[j], for start[r] <= j < start[r + 1].
typedef struct Link {
    const int32_t *start;
    const int32_t *index; // a device's aggregate takes NULL for 0, 1, 2, ...
    // Only under READS_LINK_ENTRY. For OP_SUM_AT_ARGMAX, it is the argmax that stands for entry j.
    const int32_t *entry;
} Link;

typedef struct Step {
    Op op;
    Attributes attributes;
    int input_count;
    Operand in[MAX_OP_INPUTS];
    Operand out;
    bool has_argmax;
    Operand argmax;
    Link link;
    bool over_entries;       // the step runs over the entries of Group.entry_start, not the rows
    bool is_in_order;        // its link's index never falls, so the processor fetches ahead itself
    const uint32_t *row_ids; // for random draws: each row's number in the user's order, or NULL
    const void *packed;      // what Backend.pack made of a weight that does not change; or NULL
    // Only on a device, for the steps that walk a link row by row.
    const Work *work;
    float *packed_edge_weights;  // room for the edge weights of the tiled entries
    bool has_fixed_edge_weights; // the edge weights are packed only in the first run
} Step;

// Divides a group's rows into early and late ones, so that computing can overlap a halo exchange.
typedef struct Overlap Overlap;
struct Overlap {
    bool (*is_early)(const Overlap *self, int64_t first, int64_t end);
    // Both run on the calling thread: `pause` once between the early and the late rows, and `poll`
    // now and then.
    void (*pause)(Overlap *self);
    void (*poll)(Overlap *self);
};

// Steps over the same rows, which may be run together on one block of rows after another.
typedef struct Group {
    const Step *steps;
    int step_count;
    int64_t rows;
    int32_t local_width;
    // Where each row's entries start, if some steps run over those; otherwise NULL. Only FUSES_ROWS
    // has such steps. They are not products, and have no bfloat16 operand that is `by_row`. Their
    // locals are counted in `entry_local_width`, and last only until the next step over rows.
    const int32_t *entry_start;
    int32_t entry_local_width;
    // A row number that is a scheduling hint, or 0. The rows before it and the rows from it on both
    // go through the graph's communities in the same order, so rows at the same fraction of each
    // have the same neighbours.
    int64_t second_sweep;
    // Its rows are edges, which go through the steps in tiles that fit the fastest memory.
    bool is_sweep;
    const char *name; // for a device's profiler, or NULL
} Group;

static inline int64_t rows_of_step(const Group *group, const Step *step) {
    return step->over_entries ? group->entry_start[group->rows] : group->rows;
}

typedef struct Optimizer {
    double rate, weight_decay;
    double momentum;              // SGD
    bool nesterov;                // SGD
    double beta1, beta2, epsilon; // Adam
    bool decoupled;               // Adam: decay the weights themselves, as AdamW does
} Optimizer;

// Which of a device's dense products go to its maker's library.
typedef enum Products { PRODUCTS_AUTO, PRODUCTS_OWN, PRODUCTS_LIBRARY } Products;

// All that changes from one run of a step list to the next.
typedef struct RunState {
    uint64_t seed;
    int64_t step; // counted from 1
    Optimizer optimizers[MAX_PARAMETER_GROUPS];
    int threads;
    bool tf32; // a device's Tensor Cores may round their inputs to 10 bits
    Products products;
    void *workspace;
    Overlap *overlap;     // for a run of one group, where the backend takes one; or NULL
    double *step_seconds; // when not NULL, each step's time is added here, in order
} RunState;

// What a backend's groups may hold.
typedef enum Fusion {
    FUSES_NOTHING, // one step, without locals
    // One step, and then elementwise ones that each read only the one before from the group; or
    // several steps of the optimizer; or steps that a device runs in tiles. Outside a sweep, a
    // product's result is never a local.
    FUSES_CHAINS,
    FUSES_ROWS, // any steps that pass their values on row by row
} Fusion;

typedef struct Backend Backend;
struct Backend {
    const char *name;
    DType real; // the type that it computes in: DTYPE_F32 or DTYPE_F64
    Fusion fusion;
    // Returns the stride of a value with a row for each node, edge or graph. Parameters and the
    // like have padded_stride.
    int32_t (*row_stride)(int32_t width);
    size_t (*workspace_bytes)(const Backend *backend, const Group *group, int threads);
    void (*run)(const Backend *backend, const Group *groups, int group_count,
                const RunState *state);
    // Optional. Packs the step's second input into `to` as a run would, unless `to` is NULL.
    // Returns the packed size in bytes: 0 for most steps.
    size_t (*pack)(const Backend *backend, const Step *step, void *to);
    bool takes_overlaps;
};

static inline bool writes_by_row(Op op) {
    return !op_has(op, SUMS_OVER_ROWS | IS_SOFTMAX | UPDATES_ROWS) &&
           class_of_op(op) != CLASS_BETWEEN_RANKS;
}

// Whether it is an aggregate in a sweep, which takes the group's rows as its entries. The second
// input of such a sum is as wide as the first.
static inline bool reduces_tiles(const Step *step) {
    return op_has(step->op, IS_AGGREGATE) && step->in[0].by_row;
}

// Whether a device can take a tile of rows through the step, along with others.
static inline bool is_tiled_on_device(Op op, bool in_sweep) {
    return class_of_op(op) == CLASS_ELEMENTWISE || op_has(op, TILES_ON_DEVICE) ||
           (in_sweep && op_has(op, IS_PRODUCT | BY_EDGE_TYPE | IS_AGGREGATE));
}

// The position of an aggregate's edge weights among its inputs.
static inline int edge_weight_input(Op op) {
    return input_with_role(op, 'e');
}

static inline bool has_edge_weights(Op op, Attributes attributes, int input_count) {
    return input_count - (attributes.variant == WITH_SELF) > edge_weight_input(op);
}

// The number of heads in an aggregate's edge weights or in a score; 1 for any other step.
static inline int32_t heads_of(const Step *step) {
    if (op_has(step->op, IS_SCORE)) return step->out.width;
    bool has_some = op_has(step->op, IS_AGGREGATE) &&
                    has_edge_weights(step->op, step->attributes, step->input_count);
    return has_some ? step->in[edge_weight_input(step->op)].width : 1;
}

// Whether an aggregate's messages are more than a row times one number.
static inline bool has_general_messages(const Step *step) {
    return heads_of(step) > 1 || step->attributes.variant == ADDS_EDGE_WEIGHTS ||
           step->op == OP_ADDITIVE_GRADIENT;
}

// Whether the matrix in a product of these widths is too large for a core's cache. The CPU wants
// such a step in a group of its own, and without bfloat16.
static inline bool is_wide_product(int32_t inputs, int32_t outputs) {
    return (int64_t)inputs * outputs > 400 << 10 && inputs >= 128 && outputs >= 128;
}

// The matrices in a row of an OP_ROW_PRODUCT. Element (i, j) of x is at i * x_down + j * x_across,
// and so on.
typedef struct RowMatrices {
    int height, depth, width; // the result is height x width
    int x_down, x_across, y_down, y_across;
} RowMatrices;

static inline RowMatrices row_matrices(const Step *step) {
    int64_t variant = step->attributes.variant;
    int depth = (int)lround(sqrt((double)step->in[0].width * step->in[1].width / step->out.width));
    int height = step->in[0].width / depth, width = step->in[1].width / depth;
    RowMatrices m = {height, depth, width, depth, 1, width, 1};
    if (variant == X_TRANSPOSED) m.x_down = 1, m.x_across = height;
    if (variant == Y_TRANSPOSED) m.y_down = 1, m.y_across = depth;
    return m;
}

typedef struct AttentionSizes {
    int heads;
    int keys, values; // the columns that one head has of each
} AttentionSizes;

static inline AttentionSizes attention_sizes(const Step *step) {
    int values = step->in[2].width;
    int heads = step->op == OP_ATTEND ? step->out.width - values : (step->in[3].width - values) / 2;
    AttentionSizes sizes = {heads, step->in[0].width / heads, values / heads};
    return sizes;
}

static inline double count_pairs(const Step *attention) {
    const Link *link = &attention->link;
    double pairs = 0;
    for (int64_t r = 0; r < attention->out.rows; r++)
        pairs += link->start[link->entry[r] + 1] - link->start[link->entry[r]];
    return pairs;
}

// The row of a table that a code names, or -1.
ALSO_ON_DEVICE static inline int64_t row_of_code(double code, int64_t rows) {
    return code >= 0 && code < (double)rows && (double)(int64_t)code == code ? (int64_t)code : -1;
}

// A float32 backend takes bfloat16 for any operand that has a row for each node, edge or graph, and
// at least this width, except as its flags and the functions below say. Its stride is then a
// multiple of 16. A local is never bfloat16, and all sums are float32.
enum { LEAST_BF16_WIDTH = 9 };

static inline bool may_read_bf16(Op op, int k) {
    return !op_has(op, READS_NO_BF16) && !(op_has(op, IS_AGGREGATE) && k == edge_weight_input(op));
}

// The position of the input that must have the number type of the first, or 0.
static inline int twin_input(Op op) {
    int k = input_with_role(op, 't');
    return k < 0 ? 0 : k;
}

// The row, among a link's first `rows`, that holds an entry.
static inline int64_t row_of_entry(const int32_t *start, int64_t rows, int64_t entry) {
    int64_t low = 0, high = rows - 1;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (start[middle + 1] <= entry) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

const Backend *reference_backend(DType real);

// Returns the CPU backend number `rank` among those that this processor has for the dtype, fastest
// first; NULL past the last.
const Backend *cpu_backend(DType dtype, int rank);
