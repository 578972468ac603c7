#include "runtime/train/forces.h"

#include <math.h>

#include "runtime/columns/reference_energies.h"
#include "runtime/exec/transfer.h"
#include "runtime/io/text/xyz.h"

// A force field's evaluation ends with the forces, and then the energy's derivative by a strain.
static gnn_status fetch_last(Trainer *trainer, int from_end, UserRows rows) {
    int count = trainer->executable.plan.request.outputs[STAGE_EVALUATE].count;
    return fetch_rows(&trainer->instance, STAGE_EVALUATE, count - from_end, rows, BY_ID);
}

static UserRows rows_of_doubles(double *numbers, int64_t rows, int64_t width) {
    return rows_without_gaps((Numbers){numbers, DTYPE_F64}, rows, width);
}

gnn_status fetch_forces(Trainer *trainer, const Predictions *predictions) {
    TRY(fetch_last(trainer, 2, rows_of_doubles(predictions->forces, trainer->dataset->nodes, 3)));
    return fetch_last(trainer, 1,
                      rows_of_doubles(predictions->strain_derivatives, predictions->rows, 9));
}

// `predicted` is NULL for zeros.
static Score force_error(const Dataset *dataset, int32_t graph, const double *predicted) {
    const Csr *members = &dataset->members;
    Score score = {0};
    for (int64_t j = 3 * (int64_t)members->start[graph]; j < 3 * (int64_t)members->start[graph + 1];
         j++) {
        int64_t at = 3 * (int64_t)members->index[j / 3] + j % 3;
        score.metric += fabs(dataset->atoms.forces[at] - (predicted ? predicted[at] : 0));
        score.weight++;
    }
    return score;
}

gnn_status score_forces(Trainer *trainer, uint8_t roles, Score sums[PART_COUNT]) {
    const Dataset *dataset = trainer->dataset;
    const Batch *batch = &trainer->instance.batch;
    if (!trainer->forces) TRY_ARRAY(&trainer->pool, trainer->forces, 3 * (int64_t)dataset->nodes);
    TRY(fetch_last(trainer, 2, rows_of_doubles(trainer->forces, dataset->nodes, 3)));
    for (const int32_t *graph = batch->examples; graph < batch->examples + batch->example_count;
         graph++) {
        Score score = force_error(dataset, *graph, trainer->forces);
        for (int part = 0; part < PART_COUNT && owns_example(dataset, *graph); part++) {
            if ((trainer->roles[*graph] & roles) >> part & 1)
                sums[part].metric += score.metric, sums[part].weight += score.weight;
        }
    }
    return GNN_OK;
}

double mean_force(const Dataset *dataset, const uint8_t *roles, uint8_t role) {
    double sum = 0, count = 0;
    for (int32_t graph = 0; graph < dataset->members.rows; graph++) {
        if (!(roles[graph] & role)) continue;
        Score score = force_error(dataset, graph, NULL);
        sum += score.metric, count += score.weight;
    }
    return count > 0 ? sum / count : NAN;
}

gnn_status add_reference_energies(const Dataset *dataset, Pool *pool, Predictions *predictions) {
    double *totals;
    TRY_ARRAY(pool, totals, predictions->rows);
    for (int32_t graph = 0; graph < predictions->rows; graph++)
        totals[graph] = number_at(predictions->values, graph) + reference_energy(dataset, graph);
    predictions->values = (Numbers){totals, DTYPE_F64};
    return GNN_OK;
}

gnn_status write_frames(FILE *file, const Dataset *dataset, const Predictions *predictions,
                        Pool *scratch) {
    const Csr *members = &dataset->members;
    Frame frame = {0};
    for (int32_t graph = 0; graph < members->rows; graph++) {
        frame.count = members->start[graph + 1] - members->start[graph];
        TRY_RESERVE(scratch, frame.elements, frame.count);
        TRY_RESERVE(scratch, frame.positions, 3 * (int64_t)frame.count);
        TRY_RESERVE(scratch, frame.forces, 3 * (int64_t)frame.count);
        for (int64_t atom = 0; atom < frame.count; atom++) {
            int64_t node = members->index[members->start[graph] + atom];
            const double *force = predictions->forces + 3 * node;
            if (!isfinite(force[0] + force[1] + force[2]))
                return FAIL(
                    scratch->error, GNN_ERROR_NUMERIC,
                    "the force on atom %lld of frame %d is not finite; do two atoms coincide?",
                    (long long)atom, graph);
            frame.elements[atom] = dataset->atoms.elements[node];
            memcpy(frame.positions + 3 * atom, dataset->types->positions + 3 * node,
                   sizeof(double[3]));
            memcpy(frame.forces + 3 * atom, force, sizeof(double[3]));
        }
        if (dataset->atoms.lattices) frame.lattice = dataset->atoms.lattices[graph];
        double volume = repeats(&frame.lattice) ? cell_volume(&frame.lattice) : 0;
        for (int64_t i = 0; i < 9; i++)
            frame.stress[i] =
                volume > 0 ? predictions->strain_derivatives[9 * (int64_t)graph + i] / volume : NAN;
        frame.energy = number_at(predictions->values, graph);
        write_frame(file, &frame);
    }
    return GNN_OK;
}
