// Every limit, with its reason. docs/limits.md lists them for users. The command sees only the
// public header, so the limits of its own lists are in cli/command_line.h.
#pragma once

#include <stdint.h>

#include "gnnrun.h"

enum {
    // Ids and CSR offsets are 32-bit, and a self-loop for every node must still fit.
    MAX_NODES = 500 * 1000 * 1000,
    MAX_ENTRIES = 1600 * 1000 * 1000, // edges, or non-zero features
    MAX_PAIRS = 1000 * 1000 * 1000, // of nodes, for link prediction, whose ends are listed together
    // Features, classes and layer widths. A block of rows this wide still has a 32-bit size.
    MAX_WIDTH = 1 << 22,
    // Each relation is a matrix of its own, with an offset for every node.
    MAX_RELATIONS = 4096,
    MAX_NODE_TYPES = 1024, // each has a weight of its own in most layers, and a 16-bit number
    MAX_SPLITS = 1000,     // stored ones, each of a byte for every example
    // Pruning tells rows apart by their hops from the loss below this number, which means all rows.
    ALL_HOPS = 12,
    // Headers are parsed in memory before anything vouches for them.
    MAX_NPY_HEADER_BYTES = 1 << 16,
    MAX_SAFETENSORS_HEADER_BYTES = 100 * 1000 * 1000, // the format's own limit
    // What a saved model stores in that header: its schema and script, its embeddings' ids, and the
    // hashes of its examples. The schema may double in size there, since its quotes are escaped.
    MAX_SCHEMA_BYTES = 16 * 1000 * 1000,
    MAX_IDS_BYTES = 36 * 1000 * 1000,
    MAX_SEEN_BYTES = 24 * 1000 * 1000,
    MAX_TOP_LINKS = 100 * 1000, // best-scoring links that are listed for each sender
    MAX_MANIFEST_BYTES = 4 << 20,
    // libyaml takes time that grows with the square of each.
    MAX_YAML_DEPTH = 100,
    MAX_YAML_ANCHORS = MAX_RELATIONS,
    // Small files may inflate by any factor, and so may the dense features of a .npz up to a larger
    // size, since they can be an identity matrix.
    FREE_INFLATED_BYTES = 64 << 20,
    FREE_INFLATED_FEATURE_MB = 4000,
    // Longer streams get a fraction of LIMIT_INFLATION: only sparse features written in full need
    // more, and those are rarely this long.
    LONG_INFLATED_BYTES = 1 << 30,
    LONG_INFLATION_DIVISOR = 4,
    MAX_ARRAY_RANK = 8, // of a stored array; a dataset's have two axes, and a weight at most four
    MAX_STEP_ARGUMENTS = 32, // far more than a formula has names for
    // Options of layers and of link prediction. A larger number is a mistake in typing.
    MAX_HEADS = 1024,
    MAX_LAYER_HOPS = 1000,
    MAX_NEGATIVES = 10000,
    MAX_NEAREST = 100 * 1000,
    // A neighbour's shift adds up three such numbers of cells, and has 16 bits.
    MAX_CELL_SHIFT = 10 * 1000,
    MAX_CELL_IMAGES = 1000 * 1000, // that are searched for one point's neighbours
    MAX_THREADS = 1024,
    MAX_PARTS = 4096, // and so ranks: each is a file, and has a 16-bit number
};

// The limits that users can change: each one's name, its default and its highest value.
#define ADJUSTABLE_LIMITS(X)                                                                    \
    /* Bytes for a plan, the weights or generated features. 0 means the free memory. */         \
    X(MEMORY, "memory", 0, INT64_C(1) << 60)                                                    \
    /* A script describes a model and holds no data, so these are far above any honest need. */ \
    X(SCRIPT_MEMORY, "script-memory", 512 << 20, INT64_C(1) << 60)                              \
    X(INSTRUCTIONS, "instructions", 200000000, INT64_C(1) << 60)                                \
    /* Processor time of a script, for loops whose few instructions each take long. */          \
    X(SECONDS, "seconds", 60, INT32_MAX)                                                        \
    /* IR nodes in a program: a loop that adds layers without end stops within seconds. */      \
    X(OPERATIONS, "operations", 1000000, 100000000)                                             \
    /* Compression ratio. Real data shrinks by less, and deflated zeros by 1,000. */            \
    X(INFLATION, "inflation", 400, INT32_MAX)                                                   \
    /* Bytes in a line: a row of the widest features, at 16 characters each. */                 \
    X(LINE, "line", 64 << 20, 1000000000)                                                       \
    /* A dataset has a few files for each relation. A folder with more is not one. */           \
    X(FILES, "files", 20000, 100000000)                                                         \
    X(NESTING, "nesting", 8, 100) /* of a dataset's folders */

#define AS_LIMIT(id, name, otherwise, highest) LIMIT_##id,
typedef enum Limit { ADJUSTABLE_LIMITS(AS_LIMIT) LIMIT_COUNT } Limit;

typedef struct Limits {
    int64_t given[LIMIT_COUNT]; // 0 for the default
} Limits;

// Reads a list such as "operations=5M,script-memory=2G", or NULL.
gnn_status parse_limits(const char *list, Limits *limits, gnn_error *error);

int64_t limit_in(const Limits *limits, Limit limit);
