#include "runtime/ir/losses.h"

#include <float.h>

#include "runtime/batch/batch.h"
#include "runtime/ir/build.h"
#include "runtime/ir/pair_scores.h"

Value formula_examples(Program *program, InputKind kind) {
    const TargetSchema *targets = &program->schema->targets;
    int32_t width = kind == INPUT_LABELS || kind == INPUT_FOCUS               ? 1
                    : kind == INPUT_CLASSES || kind == INPUT_TRAINING_CLASSES ? targets->classes
                    : kind == INPUT_ROLES                                     ? 3
                                                                              : targets->width;
    Type type = row_type(rows_of_examples(program->dataset), width);
    if (kind == INPUT_LABELS) type.content = CONTENT_IDS;
    return ir_input(program, kind, (LinkRef){0}, type);
}

Value formula_pairs(Program *program, InputKind kind, MatrixRef pairs) {
    Type type = row_type(entries_of(pairs), 1);
    if (kind == INPUT_PAIR_RECEIVERS) type.content = CONTENT_IDS;
    return ir_input(program, kind, link_between(pairs, SIDE_ROWS, SIDE_COLUMNS), type);
}

// The rows that a loss is taken of.
typedef struct Examples {
    Program *program;
    LossFormula formula;
    Value output;
    int32_t hops; // from the focus
} Examples;

static Value taken(const Examples *e, Value x) {
    return ir_take(e->program, x, e->hops);
}

static Value input_of(const Examples *e, InputKind kind) {
    return taken(e, formula_examples(e->program, kind));
}

static bool are_pairs(const Examples *e) {
    return type_of(e->program, e->output).rows.matrix.kind == MATRIX_PAIRS;
}

static Value of_pairs(const Examples *e, InputKind kind) {
    return taken(e, formula_pairs(e->program, kind, type_of(e->program, e->output).rows.matrix));
}

// 1 where a target is known and 0 elsewhere, or NO_VALUE where all are known.
static Value known_targets(const Examples *e) {
    Loss loss = e->formula.loss;
    bool may_lack_some = loss == LOSS_BINARY
                             ? !are_pairs(e)
                             : is_regression(loss) && e->program->schema->targets.has_gaps;
    return may_lack_some ? input_of(e, INPUT_KNOWN) : NO_VALUE;
}

static Value weights_of_labels(const Examples *e) {
    Value classes = input_of(e, INPUT_CLASSES);
    return ir_row_sum(e->program,
                      ir_binary(e->program, OP_MULTIPLY, classes, e->formula.class_weights));
}

// As torch has it: smoothing moves a part of the label evenly to all the classes, with their
// weights.
static Value cross_entropy(const Examples *e) {
    Program *p = e->program;
    Value labels = are_pairs(e) ? of_pairs(e, INPUT_PAIR_RECEIVERS) : input_of(e, INPUT_LABELS),
          x = taken(e, e->output), weights = e->formula.class_weights;
    Value own = ir_node(p, OP_CROSS_ENTROPY, with_width(type_of(p, x), 1), (Attributes){0}, 2,
                        (Value[]){x, labels});
    if (weights != NO_VALUE) own = ir_binary(p, OP_MULTIPLY, own, weights_of_labels(e));
    double smoothing = e->formula.smoothing;
    if (smoothing == 0) return own;
    Value all = ir_log_softmax(p, x);
    if (weights != NO_VALUE) all = ir_binary(p, OP_MULTIPLY, all, weights);
    all = ir_scale(p, ir_row_sum(p, all), smoothing / type_of(p, x).width);
    return ir_binary(p, OP_SUBTRACT, ir_scale(p, own, 1 - smoothing), all);
}

// For y of 0 or 1, this is log(1 + exp x) - x y, and stays exact where x is large or infinite.
static Value binary_cross_entropy(const Examples *e) {
    Program *p = e->program;
    Value y = are_pairs(e) ? of_pairs(e, INPUT_PAIR_LABELS) : input_of(e, INPUT_TARGETS);
    Value sign = ir_binary(p, OP_SUBTRACT, ir_constant(p, 1), ir_scale(p, y, 2));
    return ir_unary(p, OP_SOFTPLUS, ir_binary(p, OP_MULTIPLY, taken(e, e->output), sign), 0);
}

static Value regression_loss(const Examples *e) {
    Program *p = e->program;
    LossFormula f = e->formula;
    Value y = input_of(e, INPUT_TARGETS);
    if (f.means != NO_VALUE)
        y = ir_binary(p, OP_DIVIDE, ir_binary(p, OP_SUBTRACT, y, f.means), f.scales);
    Value miss = ir_binary(p, OP_SUBTRACT, taken(e, e->output), y);
    if (f.loss == LOSS_MSE) return ir_binary(p, OP_MULTIPLY, miss, miss);
    Value size = ir_unary(p, OP_ABS, miss, 0);
    if (f.loss == LOSS_MAE) return size;
    // Huber's is half the square up to 1, and goes on as a straight line.
    Value near = ir_scale(p, ir_unary(p, OP_AT_LEAST, ir_scale(p, size, -1), -1), -1);
    return ir_binary(p, OP_MULTIPLY, near, ir_binary(p, OP_SUBTRACT, size, ir_scale(p, near, 0.5)));
}

// A script's one number for an example counts once for each of its known targets.
static Value target_losses(const Examples *e) {
    Program *p = e->program;
    Loss loss = e->formula.loss;
    Value each = e->formula.own != NO_VALUE   ? taken(e, e->formula.own)
                 : loss == LOSS_CROSS_ENTROPY ? cross_entropy(e)
                 : loss == LOSS_BINARY        ? binary_cross_entropy(e)
                                              : regression_loss(e);
    if (loss != LOSS_CROSS_ENTROPY)
        each = ir_regroup(p, OP_REPEAT, each, type_of(p, e->output).width, 1);
    Value known = known_targets(e);
    // A gate gives 0 even for an infinite loss, where a product would give NaN.
    return known == NO_VALUE ? each : ir_gate(p, each, known, 1, 0);
}

Value formula_example_losses(Program *program, LossFormula formula, Value output) {
    return ir_row_sum(program, target_losses(&(Examples){program, formula, output, ALL_HOPS}));
}

static Value total_of(Program *program, Value x) {
    return ir_row_sum(program, ir_column_sum(program, x));
}

// For each link, the sum of x over it and its negatives.
static Value sum_by_link(const Examples *e, Value x) {
    return ir_node(e->program, OP_SUM_BY_CODE, matrix_type(e->formula.links, 1), (Attributes){0}, 2,
                   (Value[]){of_pairs(e, INPUT_PAIR_LINKS), x});
}

static Value of_own_link(const Examples *e, Value sums) {
    Value links = of_pairs(e, INPUT_PAIR_LINKS);
    return ir_node(e->program, OP_LOOKUP, type_of(e->program, links), (Attributes){0}, 2,
                   (Value[]){links, sums});
}

// BPR is a mean over the negatives, and the cross-entropy one over the links.
static Value loss_against_negatives(const Examples *e) {
    enum { LARGEST_EXCESS = 60 }; // whose exponentials still add up in a float
    Program *p = e->program;
    Value scores = taken(e, e->output), y = of_pairs(e, INPUT_PAIR_LABELS), each, counted = y;
    Value excess = ir_binary(p, OP_SUBTRACT, scores,
                             of_own_link(e, sum_by_link(e, ir_gate(p, scores, y, 1, 0))));
    if (e->formula.loss == LOSS_BPR) {
        counted = ir_binary(p, OP_SUBTRACT, ir_constant(p, 1), y);
        each = ir_unary(p, OP_SOFTPLUS, excess, 0);
    } else {
        Value beyond = ir_binary(p, OP_SUBTRACT, excess, ir_constant(p, LARGEST_EXCESS));
        excess = ir_binary(p, OP_SUBTRACT, excess,
                           ir_unary(p, OP_DETACHED, ir_unary(p, OP_RELU, beyond, 0), 0));
        each =
            ir_unary(p, OP_LOG, of_own_link(e, sum_by_link(e, ir_unary(p, OP_EXP, excess, 0))), 0);
    }
    return ir_binary(p, OP_DIVIDE, total_of(p, ir_gate(p, each, counted, 1, 0)),
                     total_of(p, counted));
}

static Value against_all_receivers(Program *p, Value score) {
    Value scores = 0;
    int32_t site = p->site;
    if (!p->status) p->status = score_all_receivers(p, score, &scores);
    p->site = site;
    if (scores != NO_VALUE) return p->status ? 0 : scores;
    program_refuse(p, node_of(p, score).site,
                   "a cross-entropy over all candidates needs a score that is a function of dot "
                   "products or Euclidean distances; for this one, draw some with "
                   "link = { negatives = 64 }");
    return 0;
}

Value formula_mean_loss(Program *program, LossFormula formula, Value output) {
    Examples e = {program, formula, output, formula.is_whole ? ALL_HOPS : 0};
    if (are_pairs(&e) && formula.loss != LOSS_BINARY) {
        if (formula.has_negatives) return loss_against_negatives(&e);
        e.output = against_all_receivers(program, output);
    }
    Value each = target_losses(&e), count;
    Value weights = formula.class_weights == NO_VALUE ? known_targets(&e) : weights_of_labels(&e);
    if (program->schema->targets.level == PER_EDGE && !are_pairs(&e)) {
        Value focus = input_of(&e, INPUT_FOCUS);
        if (weights == NO_VALUE)
            weights = ir_broadcast(program, ir_constant(program, 1), type_of(program, each));
        each = ir_gate(program, each, focus, 1, 0);
        weights = ir_gate(program, weights, focus, 1, 0);
    }
    if (weights != NO_VALUE) {
        // A batch may have only classes of weight 0.
        count = ir_unary(program, OP_AT_LEAST, total_of(program, weights), FLT_MIN);
    } else {
        Type type = type_of(program, each);
        count = ir_row_count(program, type.rows);
        if (is_regression(formula.loss)) count = ir_scale(program, count, type.width);
    }
    return ir_binary(program, OP_DIVIDE, total_of(program, each), count);
}
