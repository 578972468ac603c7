// Nearly all of a total energy is a sum over its atoms' elements. That part is fitted and added in
// doubles, and a model learns only the rest.
#pragma once

#include "runtime/data/dataset.h"

static inline bool lacks_references(const Dataset *dataset) {
    return dataset->atoms.is_force_field && !dataset->atoms.references;
}

// Fits them to the training graphs by least squares, and then uses them.
gnn_status fit_references(Dataset *dataset, const uint8_t *standings);

// Takes them out of the targets. Fails if the dataset has an element that they lack.
gnn_status use_references(Dataset *dataset, const double *references);

// The sum for a graph's atoms.
double reference_energy(const Dataset *dataset, int32_t graph);

// Fails for an element that has no reference.
gnn_status check_element(const double *references, int64_t element, int64_t atom, gnn_error *error);
