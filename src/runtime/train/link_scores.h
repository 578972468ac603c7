// How well a model of links does on the held-out ones.
#pragma once

#include "runtime/train/trainer.h"

gnn_status evaluate_links(Trainer *trainer, uint8_t roles, Evaluation parts[PART_COUNT],
                          int32_t *nan_example);

// Of ranking by popularity, where the metric ranks all candidates. Otherwise all pairs tie.
gnn_status score_link_baseline(Trainer *trainer, int part, Pool *scratch, Evaluation *baseline);
