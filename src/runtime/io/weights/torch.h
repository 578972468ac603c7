// A state dict as torch.save writes it, alone or inside a checkpoint.
#pragma once

#include "runtime/io/stream/files.h"
#include "runtime/io/weights/weights.h"

// These read the chosen file into `pool`.
gnn_status torch_read_zip(Pool *pool, Files *files, DType dtype, TensorSet *set);
gnn_status torch_read_old(Pool *pool, Files *files, DType dtype,
                          TensorSet *set); // before PyTorch 1.6
