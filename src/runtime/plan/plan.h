// The planner turns a traced program into stages: lists of fused steps over one arena.
#pragma once

#include "runtime/base/text.h"
#include "runtime/batch/batch.h"
#include "runtime/ir/program.h"
#include "runtime/plan/settings.h"

// All but the first are entry points: a caller runs one, and then reads its outputs.
typedef enum StageId {
    STAGE_PREPARE, // computes once what the others need and no step changes
    STAGE_TRAIN,   // draws new dropout masks in each run, and may change the parameters
    STAGE_EVALUATE,
    STAGE_GRADIENTS, // evaluates, and also gives gradients with respect to the inputs
    STAGE_COUNT
} StageId;

// No result depends on any of these, beyond rounding.
typedef enum Pass {
    PASS_ALGEBRA,
    PASS_RAISE,
    PASS_SPARSE,
    PASS_ORDER,
    PASS_PRUNE,
    PASS_SIMPLIFY,
    PASS_EPILOGUE,
    PASS_SWEEP,
    PASS_HOIST,
    PASS_FUSE,
    PASS_REUSE,
    PASS_REORDER,
    PASS_COUNT
} Pass;

typedef struct ValueList {
    const Value *items;
    int count;
} ValueList;

enum { FROZEN = -1 };

typedef struct PlanRequest {
    ValueList outputs[STAGE_COUNT]; // of each entry point
    ValueList updates;              // the OP_ASSIGNs of a training step
    bool minimizes;                 // the first output of STAGE_TRAIN, with this optimizer
    Op optimizer;
    const int8_t *groups;   // of each parameter, or FROZEN; NULL puts them all in group 0. Only
                            // plan_make reads it.
    double clip;            // the largest norm of all gradients together, or 0 for any
    bool fixed_data;        // every step sees the same batch, but for its pairs
    int64_t pairs;          // in such a step
    int64_t sparse_from;    // on samples, a table of this many rows changes only where read; or 0
    bool evaluates_often;   // so that work saved in evaluation counts too
    bool shares_parameters; // with a plan that may change any of them
    bool stores_bf16;
    // Its batches are samples of this many layers. It has no evaluation: layers.h makes that.
    bool is_sampled;
    int layers;
    bool gathers_on_host; // the rows of stored arrays, for a device
    unsigned skipped;     // a bit for each Pass
    const Backend *backend;
    PlanSettings settings;
    bool verifies; // the program after each pass
} PlanRequest;

typedef struct Root {
    Value value;
    StageId stage;
} Root;

typedef struct Facts {
    int32_t uses;
    uint8_t stages;  // a bit for each stage whose roots depend on it
    bool hoisted;    // belongs in STAGE_PREPARE
    bool watched;    // its gradient is asked for
    bool is_derived; // a gradient that is asked for may flow through it
    bool is_bf16;    // where it is stored
} Facts;

enum {
    NO_BUFFER = -1,
    READ_IN_PLACE = -2, // as Place.local, of a gather whose readers follow its index themselves
};

// Where a value lives during one stage: in a buffer, or among its group's locals.
typedef struct Place {
    int32_t buffer, local;
} Place;

typedef struct Buffer {
    Type type;
    DType dtype;
    StageId stage;
    int32_t first, last; // the groups between which it is in use
    bool kept;           // outlives its stage
} Buffer;

typedef struct Span {
    int32_t first, count; // of the stage's steps
    int32_t local_width;
    // Where steps over receivers and steps over their edges take turns: the rows of the second
    // kind, and the width of their locals. Otherwise ROWS_NONE.
    Rows edges;
    int32_t edge_local_width;
} Span;

typedef struct Stage {
    int32_t first_output, output_count; // among the roots
    Value *steps;
    int32_t step_count;
    Span *groups;
    int32_t group_count;
    Place *places; // of each value
} Stage;

typedef struct Note {
    int32_t site;
    const char *text;
} Note;

typedef struct Plan {
    Pool pool;
    Program *program;
    PlanRequest request;
    Fusion fusion;
    Root *roots; // the values that the stages exist to compute
    int32_t root_count;
    Facts *facts;
    Note *notes; // the passes' decisions, for --explain
    int32_t note_count;
    int hops;            // the farthest from the loss that nodes are told apart
    bool skips_last_hop; // of a sample: it reads those nodes only where they are stored
    Stage stages[STAGE_COUNT];
    Buffer *buffers;
    int32_t buffer_count;
} Plan;

static inline Value plan_output(const Plan *plan, StageId id, int index) {
    return plan->roots[plan->stages[id].first_output + index].value;
}

// The training step, or else the evaluation.
static inline StageId main_stage(const Plan *plan) {
    return plan->stages[STAGE_TRAIN].output_count ? STAGE_TRAIN : STAGE_EVALUATE;
}

// All but the threads. `has_tiles` says whether the backend has them.
OrderRequest order_request(const Plan *plan, int64_t nodes, bool has_tiles);

// Why a device is to keep this aggregate or dot product off its Tensor Cores; NULL if it may tile.
const char *why_untiled(const Plan *plan, const Node *node);

static inline int32_t stride_of(const Plan *plan, Type type) {
    return has_rows(type) ? plan->request.backend->row_stride(type.width)
                          : padded_stride(type.width);
}

// The value whose memory a view stands for.
Value storage_of(const Program *program, Value value);

// In which it is stored.
DType dtype_of(const Plan *plan, Value value);

// The OP_ARGMAX of a maximum or minimum, where the plan uses it; otherwise NO_VALUE.
Value argmax_of(const Plan *plan, Value value);
