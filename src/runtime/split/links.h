// Link prediction's data: a dataset's edges, split into those that train and those that are held
// out.
#pragma once

#include "runtime/base/random.h"
#include "runtime/data/dataset.h"
#include "runtime/data/pairs.h"

typedef enum Flank { FLANK_NONE, FLANK_FIRST, FLANK_SECOND } Flank;

struct Links {
    int32_t set;          // of the edges to predict
    bool is_symmetric;    // every link has its reverse, and is listed only one way
    const char *text;     // a description that identifies this split
    int64_t recognized;   // links that stay in the part in which a saved model had them
    const uint8_t *sides; // each node's side, if the links are bipartite; or NULL
    bool is_one_way;      // every link leads from the first side to the second
    Pairs parts[3];       // train, val and test. The last two have their negatives.
};

typedef struct LinkSplit {
    int32_t set;
    double val_share, test_share;
    uint64_t seed;
} LinkSplit;

// Gives the dataset its links, and takes away every edge between the nodes of a held-out link.
gnn_status dataset_split_links(Dataset *dataset, LinkSplit split);

// Appends random pairs that cross the sides and have no edge either way; fewer than `count` if the
// graph is too dense.
void append_negatives(const Dataset *dataset, const Links *links, int64_t count, Random *random,
                      Pairs *pairs);
