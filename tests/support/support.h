// What the C tests share: TAP, the backends, and random datasets.
#pragma once

#include "runtime/base/random.h"
#include "runtime/train/trainer.h"
#include "sweeps.h"

#undef COUNT // the tests count in ints
#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

bool check(bool passed, const char *format, ...) __attribute__((format(printf, 2, 3)));
void skip(const char *name, const char *reason);
int finish_tests(void);

// A pool that reports to the error which `must` prints.
Pool test_pool(void);
void must(gnn_status status);
void *must_have(void *memory);

// Every tuned backend that runs here, the portable 16-lane one included; NULL past the last.
const Backend *tuned_backend(DType dtype, int rank);

// Opens whichever CUDA module the library path leads to: the emulator, or a real GPU's.
Compute open_test_device(DType dtype);

extern const char *const DTYPE_OPTIONS[DTYPE_I32]; // "f32" and so on

int random_below(Random *random, int bound);
float random_between(Random *random, float low, float high);

typedef struct DatasetShape {
    int32_t nodes, features, graphs; // 0 graphs: not a set
    int32_t classes;                 // 0: two columns to regress on
    bool per_graph, sparse, weighted;
    double edges_per_node, train_share;
} DatasetShape;

// A directed multigraph with self-loops, a hub and isolated nodes.
enum { EDGE_TYPES = 4 }; // of a random dataset, in which no edge has the type 1

void random_dataset(Dataset *dataset, DatasetShape shape, Random *random);

Value add_weight(Trainer *trainer, int32_t height, int32_t width, double bound);
