// Each kind of step, launched.
#pragma once

#include "kernels/cuda/chain.cuh"
#include "kernels/device.h"

// steps.cu
void launch_group(Launcher &launcher, const Group &group);
size_t group_workspace_bytes(const Group &group);

// map.cu. Row r is source[index[r]], or source[r] without an index, or zeros from `source_rows` on.
void launch_map(Launcher &launcher, int64_t rows, Matrix source, int64_t source_rows,
                const int32_t *index, const Chain &chain);
void launch_regrouping(Launcher &launcher, const Step &step); // or each head's maximum
void launch_row_product(Launcher &launcher, const Step &step);
void launch_pick(Launcher &launcher, const Step &step);
void launch_densify(Launcher &launcher, const Step &step);
void launch_row_copy(Launcher &launcher, const RowCopy &copy);

// draws.cu
void launch_draws(Launcher &launcher, const Step &step); // noise or a shuffle

// lookup.cu
void launch_lookup(Launcher &launcher, const Step &step);
void launch_sum_by_code(Launcher &launcher, const Step &step);

// typed.cu
void launch_typed_product(Launcher &launcher, const Step &step);

// attention.cu
void launch_attention(Launcher &launcher, const Step &step);

// rows.cu
void launch_row_reduction(Launcher &launcher, const Step &step);
void launch_scores(Launcher &launcher, ScoreKind kind, const Operand &output, const Operand &truth,
                   double *scores);

// columns.cu
void launch_transpose(Launcher &launcher, const Step &step);
void launch_column_sum(Launcher &launcher, const Step &step);
size_t column_sum_workspace_bytes(const Step &step);

// product.cu, without what the step adds, gates or clips. It returns where the sums are.
Matrix launch_product(Launcher &launcher, const Step &step);
bool sums_in_workspace(const Step &step);
size_t product_workspace_bytes(const Step &step);

// aggregate.cu
void launch_aggregate(Launcher &launcher, const Step &step, const Chain &chain);
size_t aggregate_workspace_bytes(const Step &step);

// dot.cu
void launch_dot(Launcher &launcher, const Step &step);

// softmax.cu
void launch_softmax(Launcher &launcher, const Step &step);
size_t softmax_workspace_bytes(const Step &step);

// tiles.cu, which float64 does without. The edge weights are packed, or NULL.
void launch_tile_sums(Launcher &launcher, const Tiles &tiles, Matrix x, const float *edge_weights,
                      Matrix slots);
void launch_tile_dots(Launcher &launcher, const Step &step);

// update.cu
void launch_updates(Launcher &launcher, const Group &group);
