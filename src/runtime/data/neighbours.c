// The points are wrapped into their cell and put in one tree. A receiver then searches that tree
// from each of its images that can reach the cell.
#include "runtime/data/neighbours.h"

#include <math.h>
#include <string.h>

#include "runtime/base/free_memory.h"
#include "runtime/base/limits.h"
#include "runtime/data/kd_tree.h"

static const double SLACK = 1e-9; // so that the rounding of wrapped points loses no neighbour

typedef struct Search {
    const Points *points;
    Vicinity vicinity;
    Pool *pool;
    KdTree tree;
    bool is_periodic;
    double duals[3][3], densities[3]; // the last are the duals' lengths: cells for each unit
    int32_t (*cells)[3];              // that each point was wrapped from
    Neighbours *found;
    int64_t count, room; // of found->items
    // Of the receiver at hand. With `nearest`, its items are a heap whose first is the farthest.
    int32_t receiver, image[3];
    int64_t first;
    double *origin, *distances, bound; // the last two are squared
} Search;

#define REFUSE(s, ...) FAIL((s)->pool->error, GNN_ERROR_DATA, __VA_ARGS__)

static gnn_status make_room(Search *s) {
    if (s->count >= MAX_ENTRIES)
        return REFUSE(s, "its neighbours are over the limit of %d", MAX_ENTRIES);
    int64_t wanted = s->count + s->count / 2 + 64;
    TRY(require_free_memory(s->pool->allocator, (size_t)wanted * sizeof(Neighbour),
                            "the neighbours need", "; try a smaller radius", s->pool->error));
    TRY_RESERVE(s->pool, s->found->items, wanted);
    s->room = wanted < MAX_ENTRIES ? wanted : MAX_ENTRIES;
    return GNN_OK;
}

static bool is_full(const Search *s) {
    return s->vicinity.nearest && s->count - s->first == s->vicinity.nearest;
}

static void keep_nearest(Search *s, Neighbour neighbour, double distance) {
    Neighbour *heap = s->found->items + s->first;
    int64_t at = 0, size = s->count - s->first;
    if (is_full(s)) {
        for (int64_t child; (child = 2 * at + 1) < size; at = child) {
            child += child + 1 < size && s->distances[child + 1] > s->distances[child];
            if (s->distances[child] <= distance) break;
            heap[at] = heap[child], s->distances[at] = s->distances[child];
        }
    } else {
        for (at = size, s->count++; at && s->distances[(at - 1) / 2] < distance; at = (at - 1) / 2)
            heap[at] = heap[(at - 1) / 2], s->distances[at] = s->distances[(at - 1) / 2];
    }
    heap[at] = neighbour, s->distances[at] = distance;
    if (is_full(s)) s->bound = s->distances[0];
}

static bool is_before(const Neighbour *a, const Neighbour *b) {
    if (a->sender != b->sender) return a->sender < b->sender;
    int i = a->shift[0] != b->shift[0] ? 0 : a->shift[1] != b->shift[1] ? 1 : 2;
    return a->shift[i] < b->shift[i];
}

static gnn_status consider(Search *s, int32_t sender) {
    Neighbour neighbour = {.sender = sender};
    for (int i = 0; s->is_periodic && i < 3; i++)
        neighbour.shift[i] =
            (int16_t)(s->image[i] + s->cells[s->receiver][i] - s->cells[sender][i]);
    Neighbour itself = {.sender = s->receiver};
    if (!is_before(&neighbour, &itself) && (s->vicinity.is_half || !is_before(&itself, &neighbour)))
        return GNN_OK;
    double distance = squared_distance(s->points, s->receiver, neighbour);
    if (!(distance < s->bound)) return GNN_OK;
    if (s->count == s->room) TRY(make_room(s));
    if (s->vicinity.nearest) keep_nearest(s, neighbour, distance);
    if (!s->vicinity.nearest) s->found->items[s->count++] = neighbour;
    return GNN_OK;
}

static bool may_be_near(const Search *s, double distance) {
    return distance < s->bound * (1 + SLACK);
}

static gnn_status search_node(Search *s, int64_t node, int32_t first, int32_t count) {
    const KdTree *tree = &s->tree;
    for (int64_t i = first; count <= LEAF_POINTS && i < first + count; i++) {
        double distance = 0;
        for (int32_t c = 0; c < tree->dimensions; c++) {
            double offset = tree->points[i * tree->dimensions + c] - s->origin[c];
            distance += offset * offset;
        }
        if (may_be_near(s, distance)) TRY(consider(s, tree->ids[i]));
    }
    if (count <= LEAF_POINTS) return GNN_OK;
    double gaps[] = {kd_gap(tree, 2 * node, s->origin), kd_gap(tree, 2 * node + 1, s->origin)};
    for (int turn = 0, half = gaps[1] < gaps[0]; turn < 2; turn++, half = !half) {
        if (!may_be_near(s, gaps[half])) continue;
        TRY(search_node(s, 2 * node + half, first + half * (count / 2),
                        half ? count - count / 2 : count / 2));
    }
    return GNN_OK;
}

static gnn_status search_image(Search *s, const double *wrapped, int32_t a, int32_t b, int32_t c) {
    s->image[0] = a, s->image[1] = b, s->image[2] = c;
    memcpy(s->origin, wrapped, (size_t)s->tree.dimensions * sizeof *wrapped);
    for (int i = 0; i < 3; i++) {
        for (int axis = 0; s->image[i] && axis < 3; axis++)
            s->origin[axis] -= s->image[i] * s->points->lattice->vectors[i][axis];
    }
    return may_be_near(s, kd_gap(&s->tree, 1, s->origin)) ? search_node(s, 1, 0, s->tree.count)
                                                          : GNN_OK;
}

static double along(const Search *s, int i, const double *point) {
    return s->duals[i][0] * point[0] + s->duals[i][1] * point[1] + s->duals[i][2] * point[2];
}

// The point's own cell goes first, which tightens the bound for the others.
static gnn_status search_within(Search *s, const double *wrapped, double radius) {
    int32_t low[3], high[3];
    double images = 1;
    s->count = s->first, s->bound = radius * radius;
    TRY(search_image(s, wrapped, 0, 0, 0));
    if (!s->is_periodic) return GNN_OK;
    for (int i = 0; i < 3; i++) {
        double reach =
            sqrt(s->bound) * s->densities[i] * (1 + SLACK) + SLACK * (s->densities[i] > 0);
        images *= 2 * reach + 1;
        if (!(reach < MAX_CELL_SHIFT && images < MAX_CELL_IMAGES))
            return REFUSE(s,
                          "its cell is so thin that the neighbours lie in too many of its images");
        low[i] = (int32_t)floor(along(s, i, wrapped) - reach);
        high[i] = (int32_t)floor(along(s, i, wrapped) + reach);
    }
    for (int32_t a = low[0]; a <= high[0]; a++) {
        for (int32_t b = low[1]; b <= high[1]; b++) {
            for (int32_t c = low[2]; c <= high[2]; c++) {
                if (a | b | c) TRY(search_image(s, wrapped, a, b, c));
            }
        }
    }
    return GNN_OK;
}

// Shell's sort, since qsort allocates, which a step of a simulation may not.
static void sort_neighbours(Neighbour *items, int64_t count) {
    int64_t gap = 1;
    while (gap < count / 4) gap = 3 * gap + 1;
    for (; gap; gap /= 3) {
        for (int64_t i = gap, j; i < count; i++) {
            Neighbour moved = items[i];
            for (j = i; j >= gap && is_before(&moved, &items[j - gap]); j -= gap)
                items[j] = items[j - gap];
            items[j] = moved;
        }
    }
}

// A periodic space has no end, so without a radius one is doubled until it holds enough.
static gnn_status search_from(Search *s, const double *wrapped) {
    double most = s->vicinity.radius > 0 ? s->vicinity.radius : INFINITY, radius = most;
    if (s->is_periodic && s->vicinity.nearest)
        radius = fmin(most, 1 / fmax(s->densities[0], fmax(s->densities[1], s->densities[2])));
    s->first = s->count;
    TRY(search_within(s, wrapped, radius));
    while (radius < most && !is_full(s)) {
        radius = fmin(most, 2 * radius);
        TRY(search_within(s, wrapped, radius));
    }
    sort_neighbours(s->found->items + s->first, s->count - s->first);
    return GNN_OK;
}

static void wrap(const Search *s, int64_t id, double *wrapped) {
    int32_t dimensions = s->points->dimensions;
    memcpy(wrapped, s->points->coordinates + id * dimensions, (size_t)dimensions * sizeof *wrapped);
    for (int i = 0; s->is_periodic && i < 3; i++) {
        for (int axis = 0; s->cells[id][i] && axis < 3; axis++)
            wrapped[axis] -= s->cells[id][i] * s->points->lattice->vectors[i][axis];
    }
}

static gnn_status find_cells(Search *s) {
    if (!find_duals(s->points->lattice, s->duals))
        return REFUSE(s, "the periodic vectors of its cell must be finite and independent");
    TRY_ARRAY(s->pool, s->cells, s->points->count);
    for (int i = 0; i < 3; i++) {
        s->densities[i] = sqrt(along(s, i, s->duals[i]));
        for (int64_t id = 0; id < s->points->count; id++) {
            double cell = floor(along(s, i, s->points->coordinates + 3 * id));
            if (!(fabs(cell) < MAX_CELL_SHIFT))
                return REFUSE(
                    s, "point %lld lies over %d cells from the origin; wrap it into the cell",
                    (long long)id, MAX_CELL_SHIFT);
            s->cells[id][i] = (int32_t)cell;
        }
    }
    return GNN_OK;
}

gnn_status find_neighbours(const Points *points, Vicinity vicinity, Pool *pool, Neighbours *found) {
    Search s = {points, vicinity, pool, .is_periodic = repeats(points->lattice), .found = found};
    int64_t dimensions = points->dimensions;
    double *wrapped, *own;
    *found = (Neighbours){0};
    if (s.is_periodic) TRY(find_cells(&s));
    TRY_ARRAY(pool, wrapped, points->count * dimensions);
    TRY_ARRAY(pool, own, dimensions);
    TRY_ARRAY(pool, s.origin, dimensions);
    TRY_ARRAY(pool, s.distances, vicinity.nearest);
    TRY_ZEROS(pool, found->start, (int64_t)points->count + 1);
    TRY(make_room(&s));
    for (int32_t id = 0; id < points->count; id++) wrap(&s, id, wrapped + id * dimensions);
    TRY(kd_build(&s.tree, wrapped, points->count, points->dimensions, pool));
    for (s.receiver = 0; s.receiver < points->count; s.receiver++) {
        wrap(&s, s.receiver, own);
        TRY(search_from(&s, own));
        found->start[s.receiver + 1] = (int32_t)s.count;
    }
    return GNN_OK;
}
