#include "runtime/train/step_losses.h"

#include "runtime/exec/offload.h"

enum { MOST_LATE = 16384 };

static void add_loss(MeanLoss *mean, double examples, double loss) {
    mean->total += examples * loss;
    mean->examples += examples;
}

gnn_status add_late_losses(Instance *instance, StepLosses *losses, MeanLoss *mean,
                           gnn_status status) {
    int32_t count = losses->late_count;
    losses->late_count = 0;
    if (count) TRY(instance_wait(instance));
    for (LateLoss *late = losses->late; count > 0; count--, late++)
        add_loss(mean, late->examples,
                 number_at((Numbers){&late->loss, instance->compute.backend->real}, 0));
    return status;
}

static gnn_status ask_for_loss(Instance *instance, StepLosses *losses, MeanLoss *mean) {
    if (!losses->late) TRY_ARRAY(&instance->pool, losses->late, MOST_LATE);
    LateLoss *late = &losses->late[losses->late_count];
    late->examples = instance->batch.focus_count;
    TRY(offload_fetch_later(instance, STAGE_TRAIN, 0, &late->loss));
    return ++losses->late_count < MOST_LATE ? GNN_OK
                                            : add_late_losses(instance, losses, mean, GNN_OK);
}

gnn_status add_step_loss(Instance *instance, StepLosses *losses, MeanLoss *mean) {
    Ranks *ranks = instance->dataset->share.ranks;
    if (instance->offload && !ranks) return ask_for_loss(instance, losses, mean);
    Operand output;
    double count = instance->batch.focus_count;
    TRY(instance_output(instance, STAGE_TRAIN, 0, &output));
    if (!instance->batch.pairs)
        TRY(ranks_add(ranks, (Numbers){&count, DTYPE_F64}, 1, instance->pool.error));
    add_loss(mean, count, number_at(numbers_of(&output, 0), 0));
    return GNN_OK;
}
