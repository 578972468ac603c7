// NumPy's .npz format: a zip archive of .npy files.
#pragma once

#include <stdbool.h>

#include "runtime/base/text.h"
#include "runtime/io/npy.h"

typedef struct Member {
    const char *name;
    Element element;
    bool is_dispensable; // if it cannot be read, it is listed as unused
} Member;

// Reads members[i] into arrays[i], which start out empty, and lists any other names in `unused`.
gnn_status npz_read(Pool *pool, const char *path, const Member *members, int count, Array *arrays,
                    Text *unused);
