// The distinct links among a set's edges and the held-out links that the dataset stores.
#pragma once

#include "runtime/split/links.h"

enum { UPWARD = 1, DOWNWARD = 2 }; // from a link's sender to its receiver, and back

typedef struct DistinctLinks {
    Pairs pairs;         // a pair has its lower node as the sender
    uint8_t *directions; // in which the link is listed in its part
    uint8_t *parts;      // the highest that it is stored in
    double *times;       // the earliest of its edges'; or NULL
    double *edge_times;  // or NULL
    int32_t *of_edge;    // each edge's link, or -1 for a self-loop that is none
    int64_t repeated;    // held-out links that an earlier part lists too
} DistinctLinks;

gnn_status list_distinct_links(const Dataset *dataset, LinkSplit split, Pool *pool,
                               DistinctLinks *links);

// From sides.c: sets `sides` and `is_one_way`, if every link joins two sides.
gnn_status find_sides(Dataset *dataset, const DistinctLinks *distinct, Pool *scratch, Links *links);
