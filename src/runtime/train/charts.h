// The numbers behind a report's charts of a trained model.
#pragma once

#include "runtime/exec/transfer.h"
#include "runtime/train/trainer.h"

enum { MOST_POINTS = 3000 };

typedef struct Point {
    double x, y;
    int32_t row;
} Point;

typedef struct Scatter {
    Point *points;
    int32_t count;
    double shares[2]; // of the variance, along x and y
} Scatter;

// Counts the examples of a role in `side` rows of true classes and columns of predicted ones. The
// last stands for all further classes. With binary labels, each known label counts, as 0 or 1.
gnn_status count_confusion(Trainer *trainer, uint8_t role, int32_t side, Pool *pool,
                           int64_t **counts);

typedef struct Curve {
    CurvePoint *points;
    int32_t count, positive;
    double area;
} Curve;

// The precision and recall of a role's examples: for the positive class of two, or else the rarest.
gnn_status trace_curve(Trainer *trainer, uint8_t role, Pool *pool, Curve *curve);

// The first target of some examples of a role, against its prediction.
gnn_status scatter_predictions(Trainer *trainer, uint8_t role, Pool *pool, Scatter *scatter);

// Some of a table's rows, along their first two principal components.
gnn_status scatter_components(const RowTable *table, Pool *pool, Scatter *scatter);
