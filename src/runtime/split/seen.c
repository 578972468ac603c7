#include "runtime/split/seen.h"

#include <math.h>
#include <stdlib.h>

#include "runtime/data/schema.h"
#include "runtime/data/share.h"
#include "runtime/split/example_hashes.h"
#include "runtime/split/links.h"

enum { FEWEST_BITS = 30 }; // so that further training has room for many more examples

// The dataset's examples, or else some pairs of its nodes.
typedef struct Subjects {
    const Dataset *dataset;
    Hashes nodes, examples;
    const Pairs *pairs;
} Subjects;

static gnn_status hash_subjects(const Dataset *dataset, const Pairs *pairs, Pool *pool,
                                Subjects *subjects) {
    *subjects = (Subjects){dataset, .pairs = pairs};
    TRY(hash_nodes(dataset, pool, &subjects->nodes));
    if (dataset->target_level != PER_NODE && !pairs) {
        return (dataset->target_level == PER_GRAPH ? hash_graphs : hash_edges)(
            dataset, &subjects->nodes, pool, &subjects->examples);
    }
    for (Trait trait = 0; trait < TRAITS; trait++) {
        subjects->examples.of[trait] =
            subjects->nodes.of[trait] + dataset->types[dataset->target_type].first;
    }
    return GNN_OK;
}

static int32_t count_subjects(const Subjects *subjects) {
    return subjects->pairs ? subjects->pairs->count : subjects->dataset->examples;
}

// Or 0, for a trait that does not tell this subject. A pair's neighbourhood depends on which links
// are held out, and only a triple's direction plays a part.
static uint64_t hash_of(const Subjects *subjects, int32_t i, Trait trait) {
    if (!subjects->pairs) return subjects->examples.of[trait][i];
    if (trait == TRAIT_NEIGHBOURHOOD) return 0;
    uint64_t sender = subjects->nodes.of[trait][subjects->pairs->senders[i]],
             receiver = subjects->nodes.of[trait][subjects->pairs->receivers[i]];
    if (!sender || !receiver) return 0;
    if (subjects->pairs->types) sender = mix64(sender + (uint64_t)subjects->pairs->types[i]);
    return mix64(sender + receiver);
}

static int part_of(uint8_t roles) {
    return __builtin_ctz(roles | 1U << UNSEEN);
}

static uint64_t digest_term(const Subjects *subjects, int32_t i, uint8_t roles) {
    uint64_t term = hash_of(subjects, i, TRAIT_ID);
    if (!subjects->pairs) term += hash_of(subjects, i, TRAIT_NEIGHBOURHOOD);
    return roles ? mix64(term + roles) : 0;
}

// ---- Whether ids mean the same in two datasets ----

// Ids that run on from 0 or 1 are only the rows' numbers.
static bool is_more_than_a_count(Names ids, int32_t count) {
    if (!ids.numbers) return ids.texts != NULL;
    for (int32_t i = 0; i < count; i++) {
        if (ids.numbers[i] != i + (ids.numbers[0] == 1)) return true;
    }
    return false;
}

static bool has_own_ids(const Subjects *subjects) {
    const Dataset *dataset = subjects->dataset;
    if (dataset->target_level == PER_GRAPH && !subjects->pairs)
        return is_more_than_a_count(dataset->graph_ids, dataset->members.rows);
    bool has_some = false;
    for (int32_t t = 0; t < dataset->type_count; t++) {
        if (subjects->pairs || dataset->target_level == PER_EDGE || t == dataset->target_type)
            has_some |= is_more_than_a_count(dataset->types[t].ids, dataset->types[t].count);
    }
    return has_some;
}

// It is positive, so that ranks can take the largest as a signed number.
static uint64_t hash_edge(const Subjects *subjects, int32_t sender, int32_t receiver) {
    const uint64_t *ids = subjects->nodes.of[TRAIT_ID];
    return mix64(ids[sender] + ids[receiver]) >> (64 - SEEN_BITS);
}

static gnn_status draw_sketch(const Subjects *subjects, Sketch *sketch, gnn_error *error) {
    const Dataset *dataset = subjects->dataset;
    const Csr *edges = &dataset->edges;
    *sketch = (Sketch){.edges = (uint64_t)whole_start(dataset)[dataset->nodes]};
    for (int32_t node = 0; node < dataset->nodes; node++) {
        for (int32_t j = edges->start[node]; j < edges->start[node + 1]; j++) {
            uint64_t hash = hash_edge(subjects, edges->index[j], node);
            uint64_t *largest = &sketch->largest[hash % SKETCH_BUCKETS];
            if (hash > *largest && edges->index[j] != node) *largest = hash;
        }
    }
    return ranks_reduce(dataset->share.ranks, sketch->largest, SKETCH_BUCKETS, UNIT_I64, REDUCE_MAX,
                        error);
}

// Whether it has a quarter of the sketched edges that a part of that graph, of its size, would.
static gnn_status resembles(const Subjects *subjects, const Sketch *sketch, bool *is_alike,
                            gnn_error *error) {
    const Dataset *dataset = subjects->dataset;
    const Csr *edges = &dataset->edges;
    int32_t is_found[SKETCH_BUCKETS] = {0}, found = 0, sketched = 0;
    for (int32_t node = 0; node < dataset->nodes; node++) {
        for (int32_t j = edges->start[node]; j < edges->start[node + 1]; j++) {
            uint64_t hash = hash_edge(subjects, edges->index[j], node);
            is_found[hash % SKETCH_BUCKETS] |= hash == sketch->largest[hash % SKETCH_BUCKETS];
        }
    }
    TRY(ranks_reduce(dataset->share.ranks, is_found, SKETCH_BUCKETS, UNIT_I32, REDUCE_MAX, error));
    for (int b = 0; b < SKETCH_BUCKETS; b++) found += is_found[b], sketched += !!sketch->largest[b];
    double share = fmin(1, whole_start(dataset)[dataset->nodes] / fmax(1, (double)sketch->edges));
    *is_alike = found > 0 && 4 * found >= sketched * share;
    return GNN_OK;
}

static gnn_status do_ids_compare(const Subjects *subjects, bool *compare, gnn_error *error) {
    const Schema *model = subjects->dataset->trained_on;
    *compare = model->seen.has_own_ids || has_own_ids(subjects);
    // The graphs of two sets may well have the same edges, with the nodes counted alike.
    if (subjects->dataset->target_level == PER_GRAPH && !subjects->pairs) return GNN_OK;
    for (int32_t t = 0; t < model->type_count; t++)
        *compare |= model->types[t].ids_kept != IDS_NONE;
    for (int s = 0; s < model->seen.sketch_count && !*compare; s++)
        TRY(resembles(subjects, &model->seen.sketches[s], compare, error));
    return GNN_OK;
}

// ---- Recording ----

static uint64_t key_of(uint64_t hash, int bits, int part) {
    return hash >> (64 - bits) << 2 | (uint64_t)part;
}

static int by_value(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

void seen_coarsen(Seen *seen, int bits) {
    int64_t count = 0;
    for (int64_t i = 0; i < seen->count; i++) {
        uint64_t key = seen->keys[i] >> 2 >> (seen->bits - bits) << 2 | (seen->keys[i] & 3);
        if (!count || seen->keys[count - 1] >> 2 != key >> 2) seen->keys[count++] = key;
        if (key < seen->keys[count - 1]) seen->keys[count - 1] = key;
    }
    seen->count = count;
    seen->bits = bits;
}

// The id, and the first other trait that tells the subject.
static void add_keys(const Subjects *subjects, int32_t i, uint8_t roles, Seen *seen) {
    uint64_t content = hash_of(subjects, i, TRAIT_FEATURES);
    if (!content) content = hash_of(subjects, i, TRAIT_NEIGHBOURHOOD);
    seen->keys[seen->count++] = key_of(hash_of(subjects, i, TRAIT_ID), seen->bits, part_of(roles));
    if (content) seen->keys[seen->count++] = key_of(content, seen->bits, part_of(roles));
}

static gnn_status record_examples(Subjects *subjects, const uint8_t *roles, Pool *pool,
                                  Seen *seen) {
    const Dataset *dataset = subjects->dataset;
    for (int32_t i = 0; i < dataset->examples; i++)
        seen->digest += digest_term(subjects, i, roles[i]);
    // Two equal graphs are one example, while two nodes that look alike need not be.
    for (Trait trait = TRAIT_FEATURES; trait < TRAITS && dataset->target_level != PER_GRAPH;
         trait++)
        TRY(clear_repeats(pool, subjects->examples.of[trait], dataset->examples));
    // Test examples are kept only so that a split that is drawn again can give them back.
    uint8_t kept = dataset->roles ? ROLE_TRAIN | ROLE_VAL : UINT8_MAX;
    for (int32_t i = 0; i < dataset->examples; i++) {
        if (roles[i] & kept) add_keys(subjects, i, roles[i], seen);
    }
    return GNN_OK;
}

static gnn_status record_links(Subjects *subjects, Pool *pool, Seen *seen) {
    const Dataset *dataset = subjects->dataset;
    TRY(clear_repeats(pool, subjects->nodes.of[TRAIT_FEATURES], dataset->nodes));
    for (int part = 0; part < UNSEEN; part++) {
        const Pairs *pairs = subjects->pairs = &dataset->links->parts[part];
        for (int32_t i = 0; i < pairs->positives; i++) {
            add_keys(subjects, i, (uint8_t)(1 << part), seen);
            // A pair that is a link both ways counts once, as it did when it was drawn.
            bool is_reverse = i && !pairs->types && pairs->senders[i] == pairs->receivers[i - 1] &&
                              pairs->receivers[i] == pairs->senders[i - 1];
            seen->digest += is_reverse ? 0 : digest_term(subjects, i, (uint8_t)(1 << part));
        }
    }
    return GNN_OK;
}

gnn_status seen_record(const Dataset *dataset, const uint8_t *roles, Pool *pool, Seen *seen) {
    static const Seen nothing = {0};
    const Seen *earlier = dataset->trained_on ? &dataset->trained_on->seen : &nothing;
    const Links *links = dataset->links;
    Subjects subjects;
    int64_t count = links ? 0 : dataset->examples;
    for (int part = 0; links && part < UNSEEN; part++) count += links->parts[part].positives;
    TRY(hash_subjects(dataset, links ? links->parts : NULL, pool, &subjects));
    *seen = (Seen){.count = earlier->count,
                   .bits = earlier->count ? earlier->bits : SEEN_BITS,
                   .has_own_ids = earlier->has_own_ids || has_own_ids(&subjects)};
    TRY(draw_sketch(&subjects, &seen->sketches[seen->sketch_count++], pool->error));
    for (int s = 0; s < earlier->sketch_count && seen->sketch_count < MOST_SKETCHES; s++) {
        if (memcmp(&earlier->sketches[s], seen->sketches, sizeof(Sketch)) != 0)
            seen->sketches[seen->sketch_count++] = earlier->sketches[s];
    }
    TRY_ARRAY(pool, seen->keys, earlier->count + 2 * count);
    for (int64_t i = 0; i < earlier->count; i++) seen->keys[i] = earlier->keys[i];
    TRY(links ? record_links(&subjects, pool, seen)
              : record_examples(&subjects, roles, pool, seen));
    qsort(seen->keys, (size_t)seen->count, sizeof *seen->keys, by_value);
    // About one unseen example in a million then passes for seen.
    int enough = (int)fmax(FEWEST_BITS, log2((double)seen->count + 1) + 20);
    seen_coarsen(seen, enough < seen->bits ? enough : seen->bits);
    return GNN_OK;
}

// ---- Looking up ----

static int part_seen(const Seen *seen, uint64_t hash) {
    uint64_t least = key_of(hash, seen->bits, 0);
    int64_t low = 0, high = seen->count;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (seen->keys[middle] < least) low = middle + 1;
        if (seen->keys[middle] >= least) high = middle;
    }
    return low < seen->count && seen->keys[low] - least < UNSEEN ? (int)(seen->keys[low] - least)
                                                                 : UNSEEN;
}

static gnn_status look_up_parts(const Dataset *dataset, const Pairs *pairs, const uint8_t *roles,
                                Pool *pool, uint8_t **parts) {
    *parts = NULL;
    if (!dataset->trained_on || !dataset->trained_on->seen.count) return GNN_OK;
    const Seen *seen = &dataset->trained_on->seen;
    Subjects subjects;
    uint64_t digest = 0;
    bool do_ids_tell, has_some = false;
    uint8_t *found;
    TRY(hash_subjects(dataset, pairs, pool, &subjects));
    int32_t count = count_subjects(&subjects);
    for (int32_t i = 0; i < count; i++) digest += digest_term(&subjects, i, roles[i]);
    if (digest == seen->digest) return GNN_OK;
    TRY(do_ids_compare(&subjects, &do_ids_tell, pool->error));
    TRY_ARRAY(pool, found, count);
    for (int32_t i = 0; i < count; i++) {
        found[i] = UNSEEN;
        for (Trait trait = do_ids_tell ? TRAIT_ID : TRAIT_FEATURES; trait < TRAITS; trait++) {
            uint64_t hash = hash_of(&subjects, i, trait);
            int part = hash ? part_seen(seen, hash) : UNSEEN;
            if (part < found[i]) found[i] = (uint8_t)part;
        }
        has_some |= found[i] != UNSEEN;
    }
    *parts = has_some ? found : NULL;
    return GNN_OK;
}

gnn_status seen_examples(const Dataset *dataset, const uint8_t *roles, Pool *pool,
                         uint8_t **parts) {
    return look_up_parts(dataset, NULL, roles, pool, parts);
}

gnn_status seen_pairs(const Dataset *dataset, const Pairs *pairs, const uint8_t *roles, Pool *pool,
                      uint8_t **parts) {
    return look_up_parts(dataset, pairs, roles, pool, parts);
}
