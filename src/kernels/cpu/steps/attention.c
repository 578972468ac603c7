// Attention over all pairs and its gradient, which store nothing for a pair.
//
// The lanes of a vector are rows of one graph, so each head's columns are first transposed. The
// graph's nodes then go by, a few at a time, while a running maximum keeps the softmax in range.
#include "kernels/cpu/base/tier.h"
#include "kernels/cpu/base/vector_draws.h"
#include "kernels/cpu/base/vector_math.h"

enum { AT_ONCE = 8 };
enum { QUERIES, KEYS, VALUES, GRADIENTS };

// One head of some rows that follow each other in one graph.
typedef struct Tile {
    const Block *block;
    AttentionSizes sizes;
    int head;
    int first, rows; // within the block
    const int32_t *nodes;
    int node_count;
    Dropout dropout;
    DrawVec ids;
} Tile;

// The next nodes of the graph. Past its end, the last one stands in.
typedef struct Others {
    int32_t rows[AT_ONCE];
    int count;
} Others;

INLINE Others others_at(const Tile *t, int first) {
    Others others = {.count = t->node_count - first < AT_ONCE ? t->node_count - first : AT_ONCE};
    UNROLL for (int i = 0; i < AT_ONCE; i++) others.rows[i] =
        t->nodes[first + (i < others.count ? i : others.count - 1)];
    return others;
}

INLINE int head_size(const Tile *t, int input) {
    return input < VALUES ? t->sizes.keys : t->sizes.values;
}

INLINE const Real *head_of(const Tile *t, int input, int64_t row) {
    return row_of(t->block->in[input], row) + (ptrdiff_t)t->head * head_size(t, input);
}

static void transpose_in(const Tile *t, int input, int column, int count, UnalignedVec *to) {
    for (int c = 0; c < count; c++) to[c] = splat(0);
    for (int lane = 0; lane < t->rows; lane++) {
        const Real *row = row_of(t->block->in[input], t->block->first + t->first + lane);
        for (int c = 0; c < count; c++) to[c][lane] = row[column + c];
    }
}

static void take_head(const Tile *t, int input, UnalignedVec *to) {
    transpose_in(t, input, t->head * head_size(t, input), head_size(t, input), to);
}

// Writes the head's part of the result's columns that start at `column`.
static void put_head(const Tile *t, int column, int size, const UnalignedVec *from) {
    for (int lane = 0; lane < t->rows; lane++) {
        Real *row = row_of(t->block->out, t->first + lane) + column + (ptrdiff_t)t->head * size;
        for (int c = 0; c < size; c++) row[c] = from[c][lane];
    }
}

INLINE void dot_each(const Tile *t, const UnalignedVec *own, int input, const Others *others,
                     Vec dots[AT_ONCE]) {
    const Real *rows[AT_ONCE];
    UNROLL for (int i = 0; i < AT_ONCE; i++) {
        rows[i] = head_of(t, input, others->rows[i]);
        dots[i] = splat(0);
    }
    for (int c = 0, size = head_size(t, input); c < size; c++) {
        UNROLL for (int i = 0; i < AT_ONCE; i++) dots[i] += own[c] * rows[i][c];
    }
}

// sums = scale sums + the others' rows, each times its factor.
INLINE void add_each(const Tile *t, UnalignedVec *sums, Vec scale, const Vec factors[AT_ONCE],
                     int input, const Others *others) {
    const Real *rows[AT_ONCE];
    UNROLL for (int i = 0; i < AT_ONCE; i++) rows[i] = head_of(t, input, others->rows[i]);
    for (int c = 0, size = head_size(t, input); c < size; c++) {
        Vec sum = scale * sums[c];
        UNROLL for (int i = 0; i < AT_ONCE; i++) sum += factors[i] * rows[i][c];
        sums[c] = sum;
    }
}

// The dropout of the pairs of the tile's rows with one other node.
INLINE Vec drop_pairs(const Tile *t, Vec x, int32_t other, bool other_receives) {
    const Step *step = t->block->step;
    if (step->attributes.a == 0) return x;
    uint32_t id = step->row_ids ? step->row_ids[other] : (uint32_t)other;
    DrawVec pairs = other_receives ? t->ids + id_of_pair(id, 0) : t->ids * id_of_pair(1, 0) + id;
    return dropped(x, pairs * (uint32_t)t->sizes.heads + (uint32_t)t->head, t->dropout);
}

static void attend(const Tile *t) {
    UnalignedVec *queries = (UnalignedVec *)t->block->scratch, *sums = queries + t->sizes.keys;
    take_head(t, QUERIES, queries);
    memset(sums, 0, (size_t)t->sizes.values * sizeof *sums);
    Vec top = splat(-REAL_MAX), total = splat(0);
    for (int j = 0; j < t->node_count; j += AT_ONCE) {
        Others senders = others_at(t, j);
        Vec powers[AT_ONCE], old_top = top;
        dot_each(t, queries, KEYS, &senders, powers);
        UNROLL for (int i = 0; i < AT_ONCE; i++) top = larger(powers[i], top);
        Vec scale = vec_exp(old_top - top);
        total *= scale;
        UNROLL for (int i = 0; i < AT_ONCE; i++) {
            Vec power = i < senders.count ? vec_exp(powers[i] - top) : splat(0);
            total += power;
            powers[i] = drop_pairs(t, power, senders.rows[i], false);
        }
        add_each(t, sums, scale, powers, VALUES, &senders);
    }
    for (int c = 0; c < t->sizes.values; c++) sums[c] = keep_where(total != 0, sums[c] / total);
    put_head(t, 0, t->sizes.values, sums);
    sums[0] = choose(total == 0, splat(INFINITY), top + vec_log(total));
    put_head(t, t->block->in[VALUES].width, 1, sums);
}

// The gradient of the queries, or where the rows are senders, those of the keys and the values.
INLINE void add_gradients(const Tile *t, bool are_senders) {
    int keys = t->sizes.keys, values = t->sizes.values;
    int of_totals = t->block->in[VALUES].width + t->head, of_means = of_totals + t->sizes.heads;
    UnalignedVec *own_keys = (UnalignedVec *)t->block->scratch, *own_values = own_keys + keys,
                 *key_sums = own_values + values, *value_sums = key_sums + keys, log_total, mean;
    take_head(t, are_senders ? KEYS : QUERIES, own_keys);
    take_head(t, are_senders ? VALUES : GRADIENTS, own_values);
    transpose_in(t, GRADIENTS, of_totals, 1, &log_total);
    transpose_in(t, GRADIENTS, of_means, 1, &mean);
    memset(key_sums, 0, (size_t)(keys + values) * sizeof *key_sums);
    for (int j = 0; j < t->node_count; j += AT_ONCE) {
        Others others = others_at(t, j);
        Vec coefficients[AT_ONCE], gradients[AT_ONCE];
        dot_each(t, own_keys, are_senders ? QUERIES : KEYS, &others, coefficients);
        dot_each(t, own_values, are_senders ? GRADIENTS : VALUES, &others, gradients);
        UNROLL for (int i = 0; i < AT_ONCE; i++) {
            const Real *receiver = row_of(t->block->in[GRADIENTS], others.rows[i]);
            if (are_senders)
                log_total = splat(receiver[of_totals]), mean = splat(receiver[of_means]);
            Vec whole = i < others.count ? vec_exp(coefficients[i] - log_total) : splat(0);
            coefficients[i] = drop_pairs(t, whole, others.rows[i], are_senders);
            gradients[i] = coefficients[i] * gradients[i] - whole * mean;
        }
        add_each(t, key_sums, splat(1), gradients, are_senders ? QUERIES : KEYS, &others);
        if (are_senders) add_each(t, value_sums, splat(1), coefficients, GRADIENTS, &others);
    }
    put_head(t, are_senders * t->block->in[KEYS].width, keys, key_sums);
    if (are_senders) put_head(t, 2 * t->block->in[KEYS].width, values, value_sums);
}

static void attend_backward(const Tile *t) {
    add_gradients(t, false);
    add_gradients(t, true);
}

static void attention(const Block *block) {
    const Step *step = block->step;
    const int32_t *graphs = step->link.entry + block->first;
    Tile t = {block, attention_sizes(step), .dropout = dropout_for(step, block->state)};
    for (; t.first < block->rows; t.first += t.rows) {
        int32_t graph = graphs[t.first];
        for (t.rows = 0;
             t.rows < LANES && t.first + t.rows < block->rows && graphs[t.first + t.rows] == graph;
             t.rows++) {
            int64_t row = block->first + t.first + t.rows;
            t.ids[t.rows] = step->row_ids ? step->row_ids[row] : (uint32_t)row;
        }
        t.nodes = step->link.index + step->link.start[graph];
        t.node_count = step->link.start[graph + 1] - step->link.start[graph];
        for (t.head = 0; t.head < t.sizes.heads; t.head++)
            (step->op == OP_ATTEND ? attend : attend_backward)(&t);
    }
}

static size_t transposed_heads(const Step *step, int block_rows) {
    (void)block_rows;
    AttentionSizes sizes = attention_sizes(step);
    return 2 * (size_t)(sizes.keys + sizes.values) * LANES;
}

const Kernel *const TIERED(attention_kernels)[OP_COUNT] = {
    [OP_ATTEND] = &(const Kernel){.run = attention, .scratch_reals = transposed_heads},
    [OP_ATTEND_GRADIENT] = &(const Kernel){.run = attention, .scratch_reals = transposed_heads},
};
