#include "runtime/data/kd_tree.h"

#include <math.h>

#include "runtime/base/random.h"

static void swap_points(const KdTree *tree, int64_t a, int64_t b) {
    double *first = tree->points + a * tree->dimensions,
           *second = tree->points + b * tree->dimensions;
    int32_t id = tree->ids[a];
    tree->ids[a] = tree->ids[b], tree->ids[b] = id;
    for (int32_t c = 0; c < tree->dimensions; c++) {
        double kept = first[c];
        first[c] = second[c], second[c] = kept;
    }
}

// Hoare's selection. Pivots are drawn, so that no order of the points is slow.
static void split_at(const KdTree *tree, int64_t low, int64_t high, int64_t middle, int32_t axis) {
    const double *keys = tree->points + axis;
    int64_t stride = tree->dimensions;
    for (Random random = {(uint64_t)middle}; low < high;) {
        double pivot =
            keys[(low + (int64_t)(random_bits(&random) % (uint64_t)(high - low + 1))) * stride];
        int64_t i = low, j = high;
        while (i <= j) {
            while (keys[i * stride] < pivot) i++;
            while (keys[j * stride] > pivot) j--;
            if (i <= j) swap_points(tree, i++, j--);
        }
        if (j < middle) low = i;
        if (middle < i) high = j;
    }
}

static void build_node(const KdTree *tree, int64_t node, int32_t first, int32_t count) {
    int32_t dimensions = tree->dimensions, widest = 0;
    double *low = tree->boxes + 2 * node * dimensions, *high = low + dimensions;
    for (int32_t c = 0; c < dimensions; c++) {
        low[c] = INFINITY, high[c] = -INFINITY;
        for (int64_t i = first; i < first + count; i++) {
            double x = tree->points[i * dimensions + c];
            low[c] = x < low[c] ? x : low[c], high[c] = x > high[c] ? x : high[c];
        }
        if (high[c] - low[c] > high[widest] - low[widest]) widest = c;
    }
    if (count <= LEAF_POINTS) return;
    split_at(tree, first, first + count - 1, first + count / 2, widest);
    build_node(tree, 2 * node, first, count / 2);
    build_node(tree, 2 * node + 1, first + count / 2, count - count / 2);
}

gnn_status kd_build(KdTree *tree, double *points, int32_t count, int32_t dimensions, Pool *pool) {
    int64_t leaves = 1;
    while (leaves * LEAF_POINTS < count) leaves *= 2;
    *tree = (KdTree){.count = count, .dimensions = dimensions};
    tree->points = points;
    TRY_ARRAY(pool, tree->ids, count);
    TRY_ARRAY(pool, tree->boxes, 4 * leaves * dimensions);
    for (int32_t i = 0; i < count; i++) tree->ids[i] = i;
    build_node(tree, 1, 0, count);
    return GNN_OK;
}
