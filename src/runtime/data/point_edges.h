// The changes to a dataset that its positions allow.
#pragma once

#include "runtime/data/dataset.h"
#include "runtime/data/neighbours.h"

// Replaces the edges by one from each of a node's neighbours in its graph.
gnn_status dataset_join_neighbours(Dataset *dataset, Vicinity vicinity);

// Takes the dataset as atoms, whose targets are energies, or says what it lacks for that.
gnn_status take_as_force_field(Dataset *dataset);
