// A model's output as CSV, under the user's ids.
#pragma once

#include <stdio.h>

#include "runtime/train/trainer.h"

void write_outputs(FILE *file, const Predictions *predictions); // the raw numbers

// In the classes and units of a saved model.
gnn_status write_predictions(FILE *file, const Predictions *predictions,
                             const TargetSchema *targets, Pool *scratch);

typedef struct LinkRequest {
    int32_t top;       // the best new links to list for each question; 0 for the default
    const char *pairs; // a file of pairs to score or, with `top`, of questions; or NULL
} LinkRequest;

// From top_links.c.
gnn_status write_links(FILE *file, Trainer *trainer, LinkRequest request, Pool *scratch,
                       int64_t *rows);
