// A checkpoint is a safetensors file with all that training needs to go on: each parameter's value,
// moments and best values so far, and a text in which the training loop says where it stands.
#pragma once

#include "runtime/exec/instance.h"

#define CHECKPOINT_SUFFIX ".checkpoint"

gnn_status checkpoint_write(Instance *instance, const char *path, const char *progress,
                            SchemaText schema, Pool *scratch);

// The path may be that of the weights beside the checkpoint, and then becomes the checkpoint's. It
// leaves any fault of the file for checkpoint_read to tell.
gnn_status checkpoint_locate(Pool *pool, const char **path, SchemaText *schema);

// After instance_reset. The progress is in the instance's pool.
gnn_status checkpoint_read(Instance *instance, const char *path, const char **progress);
