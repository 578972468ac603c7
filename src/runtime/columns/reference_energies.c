#include "runtime/columns/reference_energies.h"

#include <math.h>
#include <stdio.h>

#include "runtime/split/training_rows.h"

typedef struct Equations {
    double matrix[ELEMENTS][ELEMENTS], right[ELEMENTS];
    double factor[ELEMENTS][ELEMENTS]; // Cholesky's, of the matrix with a ridge
} Equations;

static void add_graph(const Dataset *dataset, int32_t graph, const uint8_t *standings,
                      Equations *e) {
    const Csr *members = &dataset->members;
    double counts[ELEMENTS] = {0},
           energy = dataset->atoms.energies ? dataset->atoms.energies[graph] : 0;
    for (int32_t j = members->start[graph]; j < members->start[graph + 1] && !isnan(energy); j++)
        counts[dataset->atoms.elements[members->index[j]]] +=
            is_training_node(standings, members->index[j]);
    for (int a = 0; a < ELEMENTS; a++) {
        if (counts[a] == 0) continue;
        e->right[a] += counts[a] * energy;
        for (int b = 0; b < ELEMENTS; b++) e->matrix[a][b] += counts[a] * counts[b];
    }
}

static void factorize(Equations *e) {
    double ridge = 0;
    for (int a = 0; a < ELEMENTS; a++) ridge = fmax(ridge, 1e-9 * fmax(e->matrix[a][a], 1));
    for (int a = 0; a < ELEMENTS; a++) {
        for (int b = 0; b <= a; b++) {
            double rest = e->matrix[a][b] + (a == b) * ridge;
            for (int k = 0; k < b; k++) rest -= e->factor[a][k] * e->factor[b][k];
            e->factor[a][b] = a == b ? sqrt(rest) : rest / e->factor[b][b];
        }
    }
}

// Frames of one formula do not tell the elements apart. The ridge then picks the smallest solution,
// and solving again for what is left takes its bias out.
static void solve(Equations *e, double *solution) {
    enum { ROUNDS = 8 };
    factorize(e);
    for (int round = 0; round < ROUNDS; round++) {
        double step[ELEMENTS];
        for (int a = 0; a < ELEMENTS; a++) {
            step[a] = e->right[a];
            for (int b = 0; b < ELEMENTS; b++) step[a] -= e->matrix[a][b] * solution[b];
            for (int b = 0; b < a; b++) step[a] -= e->factor[a][b] * step[b];
            step[a] /= e->factor[a][a];
        }
        for (int a = ELEMENTS - 1; a >= 0; a--) {
            for (int b = a + 1; b < ELEMENTS; b++) step[a] -= e->factor[b][a] * step[b];
            step[a] /= e->factor[a][a];
        }
        for (int a = 0; a < ELEMENTS; a++) solution[a] += step[a];
    }
}

gnn_status fit_references(Dataset *dataset, const uint8_t *standings) {
    Equations *equations;
    double *references;
    TRY_ZEROS(&dataset->pool, references, ELEMENTS);
    TRY_ZEROS(&dataset->pool, equations, 1);
    for (int32_t g = 0; g < dataset->members.rows; g++) add_graph(dataset, g, standings, equations);
    solve(equations, references);
    for (int z = 0; z < ELEMENTS; z++)
        references[z] = equations->matrix[z][z] > 0 ? references[z] : NAN;
    pool_release(&dataset->pool, equations);
    return use_references(dataset, references);
}

gnn_status check_element(const double *references, int64_t element, int64_t atom,
                         gnn_error *error) {
    if (element < 0 || element >= ELEMENTS)
        return FAIL(error, GNN_ERROR_DATA, "atom %lld has the atomic number %lld", (long long)atom,
                    (long long)element);
    if (!isnan(references[element])) return GNN_OK;
    char known[4 * ELEMENTS] = "";
    for (int z = 0, length = 0; z < ELEMENTS; z++) {
        if (!isnan(references[z]))
            length += snprintf(known + length, sizeof known - (size_t)length, "%s%s",
                               length ? ", " : "", ELEMENT_SYMBOLS[z]);
    }
    return FAIL(error, GNN_ERROR_DATA, "atom %lld is %s, and the training frames had only %s",
                (long long)atom, ELEMENT_SYMBOLS[element], known);
}

gnn_status use_references(Dataset *dataset, const double *references) {
    const Csr *members = &dataset->members;
    Atoms *atoms = &dataset->atoms;
    for (int32_t g = 0; g < members->rows; g++) {
        for (int32_t j = members->start[g]; j < members->start[g + 1]; j++) {
            gnn_status status = check_element(references, atoms->elements[members->index[j]],
                                              j - members->start[g], dataset->pool.error);
            if (status) name_subject(dataset->pool.error, phrase("frame %d", g).text);
            TRY(status);
        }
    }
    atoms->references = references;
    if (dataset->target_kind == TARGETS_NONE) return GNN_OK;
    TRY_POOL(dataset->targets.data,
             pool_array(&dataset->pool, members->rows, dtype_bytes(dataset->targets.dtype)));
    for (int32_t g = 0; g < members->rows; g++)
        set_number(dataset->targets, g, atoms->energies[g] - reference_energy(dataset, g));
    return GNN_OK;
}

double reference_energy(const Dataset *dataset, int32_t graph) {
    const Csr *members = &dataset->members;
    double sum = 0;
    for (int32_t j = members->start[graph];
         dataset->atoms.references && j < members->start[graph + 1]; j++)
        sum += dataset->atoms.references[dataset->atoms.elements[members->index[j]]];
    return sum;
}
