// A force field's results: how far its forces are from the data's, and the frames that it predicts.
#pragma once

#include <stdio.h>

#include "runtime/train/trainer.h"

// These read the batch that was just evaluated. The first adds the error of each force's
// components to the sums of its parts.
gnn_status score_forces(Trainer *trainer, uint8_t roles, Score sums[PART_COUNT]);
gnn_status fetch_forces(Trainer *trainer, const Predictions *predictions);

// The mean size of the force components in a part, which is the error of predicting none.
double mean_force(const Dataset *dataset, const uint8_t *roles, uint8_t role);

// Makes the model's outputs total energies, in doubles.
gnn_status add_reference_energies(const Dataset *dataset, Pool *pool, Predictions *predictions);

// Writes the dataset's frames as extended XYZ, with the model's energies, forces and stresses.
gnn_status write_frames(FILE *file, const Dataset *dataset, const Predictions *predictions,
                        Pool *scratch);
