// The arrays of a .npz that make its graphs atoms in a cell.
#include <math.h>

#include "runtime/io/reading/npz_parts.h"

// An array may have one row for all the graphs, and any shape within a row.
static gnn_status expect_rows_of(const Parts *parts, Part part, int64_t rows, int64_t width,
                                 bool may_share, const char *shape) {
    const Array *array = &parts->of[part];
    if (parts->faults[part])
        return FAIL(parts->dataset->pool.error, GNN_ERROR_DATA, "%s", parts->faults[part]);
    bool fits = array->rank &&
                (array->shape[array->rank - 1] == 3 || array->shape[array->rank - 1] == width) &&
                (array->count == rows * width || (may_share && array->count == width));
    return fits || !array->data ? GNN_OK : wrong_shape(parts, part, shape);
}

static gnn_status take_lattices(const Parts *parts) {
    Dataset *dataset = parts->dataset;
    const Array *cells = &parts->of[CELL], *flags = &parts->of[PBC];
    int64_t graphs = dataset->members.rows;
    Lattice *lattices;
    TRY(expect_rows_of(parts, CELL, graphs, 9, true, "[graphs, 3, 3] or [3, 3]"));
    TRY(expect_rows_of(parts, PBC, graphs, 3, true, "[graphs, 3] or [3]"));
    if (!cells->data && !flags->data) return GNN_OK;
    if (dataset->types->dimensions != 3)
        return wrong_shape(parts, POSITIONS, "[nodes, 3] in a cell");
    TRY_ZEROS(&dataset->pool, lattices, graphs);
    for (int64_t g = 0; g < graphs; g++) {
        double duals[3][3];
        if (cells->data)
            memcpy(lattices[g].vectors, (double *)cells->data + 9 * g % cells->count, sizeof duals);
        for (int i = 0; i < 3; i++)
            lattices[g].is_periodic[i] =
                !flags->data || ((int32_t *)flags->data)[(3 * g + i) % flags->count];
        if (find_duals(&lattices[g], duals)) continue;
        return FAIL(dataset->pool.error, GNN_ERROR_DATA,
                    "cell: the periodic vectors of graph %lld are not finite and independent; "
                    "pbc says which are periodic",
                    (long long)g);
    }
    dataset->atoms.lattices = lattices;
    return GNN_OK;
}

static gnn_status take_forces(const Parts *parts) {
    Dataset *dataset = parts->dataset;
    const double *forces = parts->of[FORCES].data, *stresses = parts->of[STRESS].data;
    TRY(expect_rows_of(parts, FORCES, dataset->nodes, 3, false, "[nodes, 3]"));
    TRY(expect_rows_of(parts, STRESS, dataset->members.rows, 9, false, "[graphs, 3, 3]"));
    for (int64_t i = 0; forces && i < parts->of[FORCES].count; i++) {
        if (!isfinite(forces[i]))
            return FAIL(dataset->pool.error, GNN_ERROR_DATA, "forces: row %lld is not finite",
                        (long long)(i / 3));
    }
    dataset->atoms.forces = forces, dataset->atoms.stresses = stresses;
    return GNN_OK;
}

static gnn_status find_elements(Dataset *dataset) {
    const Features *x = &dataset->types->features;
    uint8_t *elements;
    if (x->width != 1 || is_sparse(x) || dataset->types->dimensions != 3) return GNN_OK;
    TRY_ARRAY(&dataset->pool, elements, dataset->nodes);
    for (int64_t node = 0; node < dataset->nodes; node++) {
        double z = number_at(x->values, node * x->stride);
        if (!(z >= 0 && z < ELEMENTS) || z != floor(z)) return GNN_OK;
        elements[node] = (uint8_t)z;
    }
    dataset->atoms.elements = elements;
    return GNN_OK;
}

// Positions without their cell would pass for points in open space, so a fault takes them away.
gnn_status take_atoms(Parts *parts) {
    Dataset *dataset = parts->dataset;
    const char *fault = NULL;
    if (is_typed(dataset) && (parts->of[CELL].data || parts->faults[CELL]))
        fault = "a cell is for one type of nodes";
    if (!is_typed(dataset) && dataset->types->dimensions) {
        gnn_status status = take_lattices(parts);
        TRY(defer_fault(parts, status ? status : take_forces(parts), &fault));
        TRY(find_elements(dataset));
    }
    for (NodeType *type = dataset->types; fault && type < dataset->types + dataset->type_count;
         type++)
        type->dimensions = 0, type->positions_fault = fault;
    return GNN_OK;
}
