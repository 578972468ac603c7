#pragma once

#include "runtime/exec/trainer.h"

// Either path may be NULL. Finds out, before any training, whether the files can be written.
gnn_status check_destinations(const Pool *like, const char *weights_path, const char *output_path);

// Writes both files in full before either replaces what is there.
gnn_status write_results(Trainer *trainer, const char *weights_path, const char *output_path);
