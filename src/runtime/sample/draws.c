// Draws one node's edges. Each relation of each node has a random stream of its own.
#include <math.h>

#include "kernels/edge_draws.h"
#include "runtime/base/random.h"
#include "runtime/sample/sampler.h"

// A node's edges of one relation: those from `first` to `end` in the sampler's order.
typedef struct Choice {
    const Sampler *sampler;
    const PairSet *hidden; // or NULL
    int32_t node, relation, first, end;
    int32_t fanout;
    int32_t visible, eligible; // that are not hidden, and that also have a chance
    double total;              // of their chances
    Random stream;
} Choice;

static inline int32_t entry_at(const Sampler *sampler, int32_t i) {
    return sampler->order ? sampler->order[i] : i;
}

static inline bool is_hidden(const Choice *c, int32_t entry) {
    return c->hidden && has_pair(c->hidden, c->node, c->sampler->dataset->edges.index[entry]);
}

static inline float chance_of(const Choice *c, int32_t entry) {
    return is_hidden(c, entry) ? 0 : c->sampler->chances ? c->sampler->chances[entry] : 1;
}

static inline bool is_uniform(const Choice *c) {
    return !c->sampler->chances && c->eligible == c->end - c->first;
}

static inline Choice before_first_choice(const Sampler *sampler, const Sample *sample, int hop,
                                         int32_t node) {
    return (Choice){sampler, hop == 0 && sample->hidden.mask ? &sample->hidden : NULL, node,
                    .end = sampler->dataset->edges.start[node]};
}

// Moves on to the node's next relation, if it has one.
static inline __attribute__((always_inline)) bool next_choice(Choice *c, int hop) {
    const Sampler *sampler = c->sampler;
    const Dataset *dataset = sampler->dataset;
    int32_t row_end = dataset->edges.start[c->node + 1], relation = 0;
    c->first = c->end;
    if (c->first == row_end) return false;
    if (sampler->splits_relations) {
        relation = dataset->edge_type[entry_at(sampler, c->first)];
        while (c->end < row_end && dataset->edge_type[entry_at(sampler, c->end)] == relation)
            c->end++;
    } else {
        c->end = row_end;
    }
    c->fanout =
        sampler->how.fanouts[sampler->how.per_relation ? hop * dataset->relations + relation : hop];
    c->relation = relation;
    c->total = c->visible = c->eligible = c->end - c->first;
    if (!sampler->chances && !c->hidden) return true;
    c->total = c->visible = c->eligible = 0;
    for (int32_t i = c->first; i < c->end; i++) {
        float chance = chance_of(c, entry_at(sampler, i));
        c->visible += chance > 0 || !is_hidden(c, entry_at(sampler, i));
        c->eligible += chance > 0;
        c->total += chance;
    }
    return true;
}

static inline int32_t size_of(const Choice *c) {
    return count_drawn(c->eligible, c->fanout, c->sampler->how.replaces);
}

int64_t count_draws(const Sampler *sampler, const Sample *sample, int hop, int32_t node) {
    int64_t count = 0;
    for (Choice c = before_first_choice(sampler, sample, hop, node); next_choice(&c, hop);)
        count += size_of(&c);
    return count;
}

static inline double between_0_and_1(Choice *c) {
    return ((double)(random_bits(&c->stream) >> 12) + 0.5) * 0x1p-52;
}

static void draw_uniformly(Choice *c, int32_t size, int32_t *drawn) {
    draw_evenly(c->stream.state, c->first, c->end, size, c->sampler->how.replaces, drawn);
    for (int32_t k = 0; c->sampler->order && k < size; k++) drawn[k] = c->sampler->order[drawn[k]];
}

// The random points along the sum of the chances are made in rising order, so one pass finds them.
static void draw_with_replacement(Choice *c, int32_t size, int32_t *drawn) {
    double above = 1, passed = 0;
    for (int32_t k = 0, i = c->first, latest = -1; k < size; k++) {
        above *= pow(between_0_and_1(c), 1.0 / (size - k));
        for (; i < c->end && (latest < 0 || passed < (1 - above) * c->total); i++) {
            float chance = chance_of(c, entry_at(c->sampler, i));
            passed += chance;
            if (chance > 0) latest = entry_at(c->sampler, i);
        }
        drawn[k] = latest;
    }
}

// Efraimidis and Spirakis: each edge waits an exponential time, at the rate of its chance, and the
// first to come are drawn. They are kept as a heap, with the latest on top.
static void draw_by_race(Choice *c, int32_t size, int32_t *drawn, float *times) {
    for (int32_t k = 0; k < size; k++) times[k] = INFINITY;
    for (int32_t i = c->first; i < c->end; i++) {
        float chance = chance_of(c, entry_at(c->sampler, i));
        if (chance == 0) continue;
        float time = (float)log(-log(between_0_and_1(c)) / chance); // a tiny chance would overflow
        if (time >= times[0]) continue;
        int64_t at = 0;
        for (int64_t child; (child = 2 * at + 1) < size; at = child) {
            child += child + 1 < size && times[child + 1] > times[child];
            if (times[child] <= time) break;
            times[at] = times[child];
            drawn[at] = drawn[child];
        }
        times[at] = time;
        drawn[at] = entry_at(c->sampler, i);
    }
}

static void take_all(const Choice *c, int32_t *drawn) {
    bool has_all = c->eligible == c->end - c->first;
    for (int32_t i = c->first; i < c->end; i++) {
        int32_t entry = entry_at(c->sampler, i);
        if (has_all || chance_of(c, entry) > 0) *drawn++ = entry;
    }
}

void draw_edges(const Sampler *sampler, const Sample *sample, int hop, int32_t place,
                uint64_t key) {
    int32_t *drawn = sample->entry + sample->start[place];
    float *scale = sample->scale + sample->start[place];
    for (Choice c = before_first_choice(sampler, sample, hop, sample->nodes[place]);
         next_choice(&c, hop);) {
        int32_t size = size_of(&c);
        if (!size) continue;
        c.stream.state = stream_of_draw(key, c.node, c.relation);
        if (c.fanout == EVERY_EDGE || (size == c.eligible && !sampler->how.replaces)) {
            take_all(&c, drawn);
        } else if (is_uniform(&c)) {
            draw_uniformly(&c, size, drawn);
        } else if (sampler->how.replaces) {
            draw_with_replacement(&c, size, drawn);
        } else {
            draw_by_race(&c, size, drawn, scale);
        }
        for (int32_t k = 0; k < size; k++) scale[k] = (float)c.visible / (float)size;
        drawn += size;
        scale += size;
    }
}
