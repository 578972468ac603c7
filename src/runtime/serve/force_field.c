#include "runtime/serve/force_field.h"

#include <math.h>

#include "runtime/columns/reference_energies.h"
#include "runtime/exec/transfer.h"
#include "runtime/serve/context.h"

static const double DEFAULT_SKIN = 0.1; // of the radius

static gnn_status check_atoms(const Model *model, const gnn_atoms *atoms, gnn_error *error) {
    const double *references = model->known->targets.references;
    if (!(model->info.radius > 0) || !references)
        return FAIL(error, GNN_ERROR_USAGE,
                    "the model is not a force field that has been trained under train = { task = "
                    "\"energy\" }");
    if (atoms->count < 0 || atoms->count > MAX_NODES ||
        (atoms->count && (!atoms->elements || !atoms->positions)))
        return FAIL(error, GNN_ERROR_USAGE,
                    "the atoms need a count from 0 to %d, elements and positions", MAX_NODES);
    if (!(atoms->skin >= 0 && atoms->skin <= model->info.radius))
        return FAIL(error, GNN_ERROR_USAGE, "the skin must be from 0 to the model's radius, %g",
                    model->info.radius);
    if (!atoms->cell && (atoms->periodic[0] || atoms->periodic[1] || atoms->periodic[2]))
        return FAIL(error, GNN_ERROR_USAGE, "periodic atoms need a cell");
    for (int64_t i = 0; i < atoms->count; i++) {
        const double *x = atoms->positions + 3 * i;
        TRY(check_element(references, atoms->elements[i], i, error));
        if (!isfinite(x[0] + x[1] + x[2]))
            return FAIL(error, GNN_ERROR_DATA, "the position of atom %lld is not finite",
                        (long long)i);
    }
    return GNN_OK;
}

// Only the periodic vectors play a part.
static Lattice lattice_of(const gnn_atoms *atoms) {
    Lattice lattice = {0};
    for (int64_t i = 0; i < 3; i++) {
        lattice.is_periodic[i] = atoms->periodic[i];
        if (atoms->periodic[i]) memcpy(lattice.vectors[i], atoms->cell + 3 * i, sizeof(double[3]));
    }
    return lattice;
}

static bool holds_all_neighbours(const SkinList *list, const Points *points, double skin) {
    bool holds = list->is_valid && list->count == points->count && list->skin == skin;
    for (int i = 0; holds && i < 9; i++)
        holds = list->lattice.vectors[i / 3][i % 3] == points->lattice->vectors[i / 3][i % 3] &&
                list->lattice.is_periodic[i / 3] == points->lattice->is_periodic[i / 3];
    for (int64_t i = 0; holds && i < 3 * (int64_t)points->count; i += 3) {
        const double *now = points->coordinates + i, *then = list->anchors + i;
        double x = now[0] - then[0], y = now[1] - then[1], z = now[2] - then[2];
        holds = 4.001 * (x * x + y * y + z * z) < skin * skin;
    }
    return holds;
}

static gnn_status find_candidates(Context *context, const Points *points, double skin) {
    SkinList *list = &context->skin_list;
    Pool pool = new_pool(&list->region.allocator, context->instance.pool.error);
    int64_t count = points->count;
    Vicinity wider = context->model->vicinity;
    wider.radius += skin;
    list->is_valid = context->has_graph = false;
    region_rewind(&list->region);
    TRY(find_neighbours(points, wider, &pool, &list->candidates));
    int64_t most = list->candidates.start[count];
    TRY_ARRAY(&pool, list->anchors, 3 * count);
    TRY_ZEROS(&pool, list->starts, count + 1);
    TRY_ZEROS(&pool, list->senders, most);
    TRY_ARRAY(&pool, list->vectors, 3 * most);
    TRY_ARRAY(&pool, list->derivatives, 3 * most);
    if (count) memcpy(list->anchors, points->coordinates, (size_t)count * sizeof(double[3]));
    list->count = points->count, list->lattice = *points->lattice, list->skin = skin;
    list->is_valid = true;
    return GNN_OK;
}

// The model gets exactly the pairs within its radius, so that neither the skin nor earlier calls
// can change a result. Returns whether they are the same as before.
static bool choose_edges(SkinList *list, const Points *points, double radius) {
    bool is_same = true;
    int32_t edges = 0;
    for (int32_t atom = 0; atom < points->count; atom++) {
        for (int32_t j = list->candidates.start[atom]; j < list->candidates.start[atom + 1]; j++) {
            Neighbour other = list->candidates.items[j];
            double *v = list->vectors + 3 * (int64_t)edges;
            for (int axis = 0; axis < 3; axis++) v[axis] = offset_to(points, atom, other, axis);
            if (!(v[0] * v[0] + v[1] * v[1] + v[2] * v[2] < radius * radius)) continue;
            is_same &= list->senders[edges] == other.sender;
            list->senders[edges++] = other.sender;
        }
        is_same &= list->starts[atom + 1] == edges;
        list->starts[atom + 1] = edges;
    }
    return is_same;
}

static gnn_status evaluate(Context *context, const gnn_atoms *atoms, double *energy) {
    const SkinList *list = &context->skin_list;
    Instance *instance = &context->instance;
    int64_t edges = list->starts[atoms->count];
    UserRows elements =
        rows_without_gaps((Numbers){(void *)atoms->elements, DTYPE_I32}, atoms->count, 1);
    if (context->model->types->features)
        TRY(send_own_features(context, STAGE_EVALUATE, 0, elements));
    TRY(send_rows(instance, STAGE_EVALUATE, context->model->edge_vectors,
                  rows_without_gaps((Numbers){list->vectors, DTYPE_F64}, edges, 3), BY_ID));
    TRY(instance_run(instance, STAGE_EVALUATE));
    TRY(fetch_rows(instance, STAGE_EVALUATE, 0,
                   rows_without_gaps((Numbers){energy, DTYPE_F64}, 1, 1), BY_ID));
    return fetch_rows(instance, STAGE_EVALUATE, 1,
                      rows_without_gaps((Numbers){list->derivatives, DTYPE_F64}, edges, 3), BY_ID);
}

// An edge's vector is its sender's position less its receiver's, so it pulls the two alike.
static void add_up_forces(const SkinList *list, gnn_forces *result) {
    double *forces = result->forces, virial[9] = {0};
    if (forces) memset(forces, 0, (size_t)list->count * sizeof(double[3]));
    for (int64_t atom = 0; atom < list->count; atom++) {
        for (int64_t e = list->starts[atom]; e < list->starts[atom + 1]; e++) {
            const double *pull = list->derivatives + 3 * e, *vector = list->vectors + 3 * e;
            for (int a = 0; a < 3; a++) {
                if (forces)
                    forces[3 * atom + a] += pull[a],
                        forces[3 * (int64_t)list->senders[e] + a] -= pull[a];
                for (int b = 0; b < 3; b++) virial[3 * a + b] -= vector[a] * pull[b];
            }
        }
    }
    memcpy(result->virial, virial, sizeof virial);
}

gnn_status context_forces(Context *context, const gnn_atoms *atoms, gnn_forces *result) {
    const Model *model = context->model;
    SkinList *list = &context->skin_list;
    gnn_error *error = context->instance.pool.error;
    TRY(check_atoms(model, atoms, error));
    Lattice lattice = lattice_of(atoms);
    Points points = {atoms->positions, (int32_t)atoms->count, 3, &lattice};
    double skin = atoms->skin > 0 ? atoms->skin : DEFAULT_SKIN * model->info.radius, energy = 0,
           references = 0;
    if (!holds_all_neighbours(list, &points, skin)) TRY(find_candidates(context, &points, skin));
    if (!choose_edges(list, &points, model->info.radius) || !context->has_graph) {
        gnn_graph graph = {sizeof graph, atoms->count,  list->starts[atoms->count],
                           32,           list->senders, .starts = list->starts};
        TRY(context_set_graph(context, &graph));
    }
    TRY(evaluate(context, atoms, &energy));
    add_up_forces(list, result);
    for (int64_t i = 0; i < atoms->count; i++)
        references += model->known->targets.references[atoms->elements[i]];
    result->energy = energy + references;
    result->edges = list->starts[atoms->count];
    if (isfinite(energy + result->virial[0] + result->virial[4] + result->virial[8])) return GNN_OK;
    return FAIL(error, GNN_ERROR_NUMERIC,
                "the energy or a force is not finite; do two atoms coincide?");
}
