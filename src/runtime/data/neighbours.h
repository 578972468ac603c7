// Each point's neighbours, in open space or in any periodic cell.
#pragma once

#include "runtime/base/pool.h"
#include "runtime/data/atoms.h"

// A zero sets no bound.
typedef struct Vicinity {
    double radius;   // that a neighbour is nearer than
    int32_t nearest; // how many it keeps at most
    bool is_half;    // so that it lists each pair in only one direction; not with `nearest`
} Vicinity;

typedef struct Points {
    const double *coordinates; // finite ones, point after point
    int32_t count, dimensions;
    const Lattice *lattice; // or NULL; it needs three dimensions
} Points;

// The sender's image that lies `shift` cell vectors from it.
typedef struct Neighbour {
    int32_t sender;
    int16_t shift[3];
} Neighbour;

// For each receiver, sorted by sender and then by shift. A point may neighbour its own images.
typedef struct Neighbours {
    int32_t *start;
    Neighbour *items;
} Neighbours;

gnn_status find_neighbours(const Points *points, Vicinity vicinity, Pool *pool, Neighbours *found);

// One coordinate of the vector from a receiver to its neighbour. The way back has exactly its
// negative, so the two directions always agree on whether they are within a radius.
static inline double offset_to(const Points *points, int64_t receiver, Neighbour to, int32_t axis) {
    const double *x = points->coordinates + axis;
    double offset = x[(int64_t)to.sender * points->dimensions] - x[receiver * points->dimensions];
    if (!(to.shift[0] | to.shift[1] | to.shift[2])) return offset;
    const double(*cell)[3] = points->lattice->vectors;
    return offset + (to.shift[0] * cell[0][axis] + to.shift[1] * cell[1][axis] +
                     to.shift[2] * cell[2][axis]);
}

static inline double squared_distance(const Points *points, int32_t receiver, Neighbour to) {
    double sum = 0;
    for (int32_t axis = 0; axis < points->dimensions; axis++) {
        double offset = offset_to(points, receiver, to, axis);
        sum += offset * offset;
    }
    return sum;
}
