// A k-d tree, whose cost does not depend on how evenly the points are spread.
#pragma once

#include "runtime/base/pool.h"

enum { LEAF_POINTS = 16 };

// Node 1 is the root, and node n has the children 2n and 2n + 1. A node has a run of the points,
// and its children have the two halves, unless it is a leaf.
typedef struct KdTree {
    double *points; // in the tree's order
    int32_t *ids;
    int32_t count, dimensions;
    double *boxes; // for each node, the least of each coordinate and then the most
} KdTree;

// Reorders the points in place.
gnn_status kd_build(KdTree *tree, double *points, int32_t count, int32_t dimensions, Pool *pool);

// The squared distance from a point to a node's box.
static inline double kd_gap(const KdTree *tree, int64_t node, const double *point) {
    const double *low = tree->boxes + 2 * node * tree->dimensions, *high = low + tree->dimensions;
    double sum = 0;
    for (int32_t c = 0; c < tree->dimensions; c++) {
        double below = low[c] - point[c], above = point[c] - high[c];
        double gap = below > above ? below : above;
        sum += gap > 0 ? gap * gap : 0;
    }
    return sum;
}
