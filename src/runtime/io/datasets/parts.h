// The folder that `gnnrun partition` writes. docs/distributed.md lists its arrays.
#pragma once

#include "runtime/data/dataset.h"

#define PARTS_INDEX_FILE "gnnrun-partition.npz"
#define PARTS_NODES_FILE "nodes.npz"
#define PART_FILE "part-%d.npz"

// In version 2, the file of the nodes may be a .npz of version 2.
enum { PARTS_VERSION = 2 };

// The index's numbers, each an array of its own.
typedef enum PartsFact {
    FACT_VERSION,
    FACT_PARTS,
    FACT_STAMP, // which each part repeats
    FACT_FINGERPRINT,
    FACT_REAL_BYTES,
    FACT_RELATIONS,
    FACT_TIDINESS,
    FACT_IS_SYMMETRIC,
    FACT_HAS_INFINITE_FEATURES,
    PARTS_FACTS
} PartsFact;

extern const char *const FACT_NAMES[PARTS_FACTS];

// Partitions the dataset into a folder that is new or empty. `json` gets describe_parts's text.
gnn_status write_parts(const Dataset *dataset, int64_t parts, const char *folder, Text *json);
