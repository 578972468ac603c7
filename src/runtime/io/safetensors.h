// The safetensors format: the header's length, a JSON header, and the tensors' bytes.
#pragma once

#include "runtime/io/weights.h"

gnn_status safetensors_read(Pool *pool, Stream *stream, DType dtype, TensorSet *set);

gnn_status safetensors_write(FILE *file, const TensorSet *set, gnn_error *error);
