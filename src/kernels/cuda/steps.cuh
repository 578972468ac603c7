// Each kind of step, launched.
#pragma once

#include "kernels/cuda/chain.cuh"
#include "kernels/device.h"

// steps.cu
void launch_group(Launcher &launcher, const Group &group);
size_t group_workspace_bytes(const Group &group);

// map.cu. Row r is source[index[r]], or source[r] without an index, or zeros from `source_rows` on.
void launch_map(Launcher &launcher, Count rows, Matrix source, Count source_rows,
                const int32_t *index, const Chain &chain);
void launch_clearing(Launcher &launcher, const Operand &x);
void launch_reshape(Launcher &launcher, const Step &step);
void launch_pick(Launcher &launcher, const Step &step);
void launch_densify(Launcher &launcher, const Step &step);
void launch_row_copy(Launcher &launcher, const RowCopy &copy);

// row_tiles.cu
void launch_row_tiles(Launcher &launcher, const Group &group);
size_t row_tiles_workspace_bytes(const Group &group);

// shuffle.cu
void launch_shuffle(Launcher &launcher, const Step &step);

// code_sums.cu
void launch_sum_by_code(Launcher &launcher, const Step &step);

// attention.cu
void launch_attention(Launcher &launcher, const Step &step);

// rows.cu
void launch_row_reduction(Launcher &launcher, const Step &step);

// scores.cu. `sums` is followed by room for SCORING_BLOCKS more.
constexpr int SCORING_BLOCKS = 256;
void launch_scoring(Launcher &launcher, const Scoring &scoring, ScoreSums *sums);

// index_tasks.cu
void launch_index_task(Launcher &launcher, const IndexTask &task);

// columns.cu
void launch_transpose(Launcher &launcher, const Step &step);
void launch_column_sum(Launcher &launcher, const Step &step);
size_t column_sum_workspace_bytes(const Step &step);

// product.cu
void launch_product(Launcher &launcher, const Step &step, const Chain &chain);
size_t product_workspace_bytes(const Step &step);

// library_product.cu
bool suits_library(const Launcher &launcher, const Step &step, const Chain &chain);
void launch_library_product(Launcher &launcher, const Step &step, const Chain &chain);
size_t library_workspace_bytes(const Step &step);

// aggregate.cu
void launch_aggregate(Launcher &launcher, const Step &step, const Chain &chain);
size_t aggregate_workspace_bytes(const Step &step);

// dot.cu
void launch_dot(Launcher &launcher, const Step &step);

// softmax.cu
void launch_softmax(Launcher &launcher, const Step &step, const Chain &chain);
size_t softmax_workspace_bytes(const Step &step);

// tiles.cu, which float64 does without. The edge weights are packed, or NULL.
void launch_tile_sums(Launcher &launcher, const Tiles &tiles, Matrix x, const float *edge_weights,
                      Matrix slots);
void launch_tile_dots(Launcher &launcher, const Step &step);

// update.cu
void launch_updates(Launcher &launcher, const Group &group);
