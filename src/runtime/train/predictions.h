// A model's output as CSV, under the user's ids.
#pragma once

#include <stdio.h>

#include "runtime/train/trainer.h"

void write_outputs(FILE *file, const Predictions *predictions); // the raw numbers

// In the classes and units of a saved model.
gnn_status write_predictions(FILE *file, const Predictions *predictions,
                             const TargetSchema *targets, Pool *scratch);

// From top_links.c: each sender's `top` best receivers, of those that it has no link to.
gnn_status write_top_links(FILE *file, Trainer *trainer, int32_t top, Pool *scratch, int64_t *rows);
