// Passes over a dataset: an epoch of training, or an evaluation, in one batch or in many.
#pragma once

#include "runtime/exec/interruption.h"
#include "runtime/split/split.h"
#include "runtime/train/metrics.h"
#include "runtime/train/scores.h"
#include "runtime/train/step_losses.h"

enum { PART_TRAIN, PART_VAL, PART_TEST, PART_COUNT }; // ROLE_TRAIN << part is its role

typedef struct Sampled Sampled;

// How far an epoch has come. It is all zeros at its start.
typedef struct EpochProgress {
    int32_t batches;
    MeanLoss loss;
} EpochProgress;

// It may not move.
typedef struct Trainer {
    Pool pool;
    const Dataset *dataset;
    Compute compute;
    Executable executable;
    Parameters *parameters; // its own, or for a script's step those of the model's trainer
    Parameters own_parameters;
    Instance instance; // zeros until trainer_start
    Loss loss;
    StepLosses step_losses;
    double smoothing; // of the labels
    Metric metric;
    double *losses;          // of each example, in the latest evaluation
    Numbers outputs;         // of each example, for a metric that needs them all
    double *forces;          // on each atom, for METRIC_FORCE_MAE
    int32_t batch_size;      // in graphs; 0: the whole dataset, selected once
    bool has_forces;         // it is a force field, whose evaluation has the outputs of forces.c
    bool is_scored;          // or it only predicts
    uint8_t *roles;          // of each example
    int32_t *graphs;         // of the pass in progress
    const int32_t *edge_ids; // of the dataset's entries, where the examples are edges
    int32_t hits_at;
    int32_t positive;           // of two classes
    bool fits_target_scale;     // to each split's training examples
    bool balances_classes;      // of each split's training examples
    Recognized recognized;      // in the last split
    Interruption *interruption; // of the pass in progress, or NULL
    Sampled *sampled; // where it trains on samples, whose seeds batch_size then counts; or NULL
} Trainer;

// A part's means, and the trainer's metric; NaN where it has no examples.
typedef struct Evaluation {
    Score mean;
    double metric;
} Evaluation;

// Starts an empty program, without parameters. Call trainer_free even if this fails.
gnn_status trainer_init(Trainer *trainer, const Dataset *dataset, Compute compute,
                        const Pool *like);
void trainer_free(Trainer *trainer);

// Makes a new trainer one for a script's step, on the parameters and the split of the model's,
// which must outlive it. Each step's number gives it dropout masks of its own.
void trainer_follow(Trainer *step, const Trainer *model, int64_t number);

// The formula of its loss. `own` is a script's loss of each example, or NO_VALUE.
LossFormula trainer_loss(Trainer *trainer, Value own);

// Ends tracing: compiles the executable, and allocates the trainer's own parameters.
gnn_status trainer_compile(Trainer *trainer, PlanRequest request, const char *settings);

// Makes the instance. The trainer fills in the options' Compute.
gnn_status trainer_start(Trainer *trainer, InstanceOptions options);

// Call this after trainer_start and before any pass. NULL options give no example a
// role, for a model that is only to predict.
gnn_status trainer_split(Trainer *trainer, const SplitOptions *options, int64_t sizes[PART_COUNT]);

// Selects a first batch, so that the plan can be explained with its sizes.
gnn_status trainer_select_example(Trainer *trainer);

// Lists in trainer->graphs those that hold an example with one of the roles, or all for no roles,
// and returns their number. An epoch over 0 shuffles them.
int32_t trainer_list_graphs(Trainer *trainer, uint8_t roles, int64_t epoch);

// Goes on from where the progress stands, and keeps that up to date, also if it is interrupted. A
// batch whose loss is not finite ends the epoch, except on a device, which tells only at the end.
gnn_status trainer_train_epoch(Trainer *trainer, int64_t epoch, EpochProgress *progress);

// Between two batches.
gnn_status trainer_may_go_on(const Trainer *trainer);

// Evaluates the parts that `roles` names. It stops scoring at an
// example whose output holds NaN, and gives its id in `nan_example`, which is otherwise -1.
gnn_status trainer_evaluate(Trainer *trainer, uint8_t roles, Evaluation parts[PART_COUNT],
                            int32_t *nan_example);

// What the best constant answer scores in a part: as its mean, and by the trainer's metric.
gnn_status trainer_baseline(Trainer *trainer, int part, Pool *scratch, Evaluation *baseline);

// The examples of a role, with these outputs.
Outputs outputs_of(const Trainer *trainer, Numbers values, int32_t width, uint8_t role);

// The model's output for every node, graph or edge, in the user's order. Every rank gets all of it.
typedef struct Predictions {
    Numbers values;
    int64_t rows;
    int32_t width;
    TargetLevel level;
    Names ids;                    // of the nodes, the graphs or the senders
    const int32_t *order;         // in which a file lists the rows, or NULL
    Names receiver_ids;           // these three are for edges
    int32_t *senders, *receivers; // within their types
    double *forces,
        *strain_derivatives; // of a force field: three for each atom, and nine for each graph
} Predictions;

gnn_status trainer_predict(Trainer *trainer, Pool *pool, Predictions *predictions);
