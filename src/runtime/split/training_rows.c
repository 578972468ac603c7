#include "runtime/split/training_rows.h"

gnn_status find_standings(const Dataset *dataset, const SplitOptions *options, Pool *pool,
                          uint8_t **standings) {
    uint8_t *roles;
    bool has_training = false;
    TargetLevel level = dataset->target_level;
    int64_t count = (int64_t)dataset->nodes + (level == PER_EDGE ? dataset->examples : 0);
    int64_t first = level == PER_EDGE ? dataset->nodes : dataset->types[dataset->target_type].first;
    TRY_ARRAY(pool, *standings, count);
    memset(*standings, BYSTANDER, (size_t)count);
    if (!options) return GNN_OK;
    TRY_ZEROS(pool, roles, dataset->examples);
    TRY(make_split(dataset, *options, pool, roles, &(Recognized){0}));
    for (int32_t i = 0; i < dataset->examples; i++) has_training |= roles[i] & ROLE_TRAIN;
    const Csr *members = &dataset->members;
    for (int32_t i = 0; has_training && i < dataset->examples; i++) {
        uint8_t standing = roles[i] & ROLE_TRAIN ? TRAINING : HELD_OUT;
        if (level != PER_GRAPH) {
            (*standings)[first + i] = standing;
            continue;
        }
        for (int32_t j = members->start[i]; j < members->start[i + 1]; j++)
            (*standings)[members->index[j]] = standing;
    }
    return GNN_OK;
}
