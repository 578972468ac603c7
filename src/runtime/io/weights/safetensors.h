// The safetensors format: the header's length, a JSON header, and the tensors' bytes.
#pragma once

#include "runtime/io/weights/weights.h"

gnn_status safetensors_read(Pool *pool, Stream *stream, DType dtype, TensorSet *set);

// Reads only the header, and gives a set without tensors. The path must be a regular file, which
// can then be read again.
gnn_status safetensors_read_metadata(Pool *pool, const char *path, TensorSet *set);

// A failure leaves an existing file as it was.
gnn_status safetensors_save(Pool *pool, const TensorSet *set, const char *path);
