// One table of cases for every backend's kernels. Outputs lie between guard bytes, and what lies
// between an input's rows is NaN.
#pragma once

#include "runtime/ir/ops.h"
#include "support.h"

// R is the step's rows, W its width, K an inner width, and S the rows that a link leads from.
typedef enum Shape {
    ABSENT,
    R_W,
    R_1,
    ONE_W,
    ONE_1,
    R_K,
    R_WK, // W + K wide
    W_K,
    K_W,
    W_R,
    TYPED_W_K, // these two have such a matrix for each of a few types
    TYPED_K_W,
    S_W,
    FEWER_W,
    ENTRIES,
    ENTRIES_W,
    ENTRIES_K,
    R_W_BY_K, // W x K wide, with a K of at most 9
    S_W_BY_K,
    ONE_W_BY_K,
    ONE_RW,
    LABELS,
    ARGMAX,
    PICKS,
    S_1,
    CODES,    // of K rows, with some that name none
    R_3_BY_K, // these have the K of R_W_BY_K
    R_4_BY_K,
    R_5_BY_K,
    R_W_BY_3,
    R_2W_3_BY_K, // (2 W + 3) x K wide
} Shape;

typedef enum Values {
    SIGNED,
    POSITIVE,
    EXTREME,
    NOT_FINITE,
    TIES,
    THIN,
    DEAD_COLUMNS,
    THIN_THIRD, // input, and not the first
    MASKED,
    SMALL, // so that a dot product of a row's width is about 1
} Values;

typedef struct Case { // NOLINT(clang-analyzer-optin.performance.Padding): in reading order
    Op op;
    Shape out, in[MAX_OP_INPUTS];
    Values values; // of the first input
    Attributes attributes;
    bool has_argmax;
} Case;

typedef struct Size {
    int rows, width, inner;
} Size;

extern const Case CASES[];
extern const int CASE_COUNT, SIZE_COUNT;

Size size_for(DType dtype, int number); // the last is large enough to be cut into chunks

typedef struct Trial {
    Pool pool;
    Random random;
    DType dtype; // of the run
    Size size;
    Step step;
    int32_t entries;
    int64_t rows; // that the step runs over
    RunState state;
} Trial;

// The same case, size and variant always get the same inputs. Odd variants have unpadded rows.
Trial make_trial(const Case *c, DType dtype, Size size, int variant);

// Drawing the inputs takes longer than any kernel does. The copy shares the original's link.
Trial copy_trial(const Trial *original);

void run_on_host(Pool *pool, const Backend *backend, const Step *step, int64_t rows,
                 RunState state);
Trial trial_on_host(const Trial *original, const Backend *backend, int threads);

double tolerance_for(const Case *c, DType dtype, Size size);

// A tolerance of 0 asks for the same bits.
bool steps_agree(const Step *got, const Step *want, double tolerance);
