// A regression learns its targets less their mean and over their standard deviation, and its output
// is brought back into the user's units. Both numbers are parameters, so snapshots
// and checkpoints keep them with the weights. A saved model has them in its schema.
#pragma once

#include "runtime/exec/parameters.h"
#include "runtime/ir/losses.h"

// Whether a weight decides where this output lies and how widely it spreads. That is not so for
// one that the script bounds or rescales.
gnn_status is_freely_learnt(const Program *program, Value output, Pool *scratch, bool *is_free);

// After the script's last parameter. They start as 0 and 1.
gnn_status declare_target_scale(Parameters *parameters, int32_t width);

// The index of the means, which the scales follow; or -1.
int32_t find_target_scale(const Parameters *parameters);

// Sets the formula's means and scales, if there are any.
void trace_target_scale(Program *program, const Parameters *parameters, LossFormula *formula);

// Returns the value itself where there is no scale.
Value in_target_units(Program *program, const Parameters *parameters, Value output);

// These choose what the next parameters_reset sets.
gnn_status fit_target_scale(Parameters *parameters, const Dataset *dataset, const uint8_t *roles);
gnn_status load_target_scale(Parameters *parameters, const TargetSchema *targets);

// Of the values as they are. It leaves both NULL without a scale.
gnn_status export_target_scale(const Parameters *parameters, Pool *pool, TargetSchema *targets);
