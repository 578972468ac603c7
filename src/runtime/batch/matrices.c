#include "runtime/batch/matrices.h"

#include <string.h>

#include "kernels/draws.h"
#include "runtime/base/free_memory.h"
#include "runtime/batch/halo.h"

static inline void add_entry(Entries *entries, int32_t column, double value, uint32_t id) {
    if (entries->index) entries->index[entries->count] = column;
    if (entries->values.data) set_number(entries->values, entries->count, value);
    if (entries->ids) entries->ids[entries->count] = id;
    entries->count++;
}

// The dataset's number for it.
static inline int32_t node_at(const Batch *batch, int32_t type, int32_t row) {
    return batch->dataset->types[type].first + batch->types[type].ids[row];
}

static inline double weight_of(const Dataset *dataset, const Entries *entries, int32_t entry) {
    return entries->values.data && dataset->edge_weight.data
               ? number_at(dataset->edge_weight, entry)
               : 1;
}

// As in PyG, a looped row ends with its only loop, which keeps the weight of the last one it had.
static inline void add_edges(const Batch *batch, MatrixRef matrix, int32_t row, Entries *entries) {
    const Dataset *dataset = batch->dataset;
    const Csr *edges = &dataset->edges;
    bool looped = matrix.kind == MATRIX_LOOPED;
    int32_t node = node_at(batch, matrix.receivers, row);
    double loop_weight = matrix.loop_weight;
    for (int32_t j = edges->start[node], end = edges->start[node + 1]; j < end; j++) {
        if (!is_in(dataset, matrix, j)) continue;
        double weight = weight_of(dataset, entries, j);
        if (looped && edges->index[j] == node) {
            loop_weight = weight;
        } else {
            add_entry(entries, batch->column[edges->index[j]], weight, (uint32_t)j);
        }
    }
    if (looped)
        add_entry(entries, batch->halos ? batch->column[node] : row, loop_weight,
                  (uint32_t)(csr_entries(edges) + node));
}

int32_t own_loop_of(const Dataset *dataset, MatrixRef matrix, int32_t node) {
    const Csr *edges = &dataset->edges;
    for (int32_t j = edges->start[node + 1] - 1; j >= edges->start[node]; j--) {
        if (edges->index[j] == node && is_in(dataset, matrix, j)) return j;
    }
    return -1;
}

double loop_weight_of(const Dataset *dataset, MatrixRef matrix, int32_t node) {
    int32_t entry = own_loop_of(dataset, matrix, node);
    return entry < 0                   ? matrix.loop_weight
           : dataset->edge_weight.data ? number_at(dataset->edge_weight, entry)
                                       : 1;
}

static inline void note_sampled(const Entries *entries, int32_t sender, float scale) {
    if (entries->senders) entries->senders[entries->count] = sender;
    if (entries->scales.data) set_number(entries->scales, entries->count, scale);
}

// A loop is never left to chance.
static inline void add_sampled_edges(const Batch *batch, MatrixRef matrix, int32_t row,
                                     Entries *entries) {
    const Dataset *dataset = batch->dataset;
    const Sample *sample = batch->sample;
    const int32_t *sampled = batch->types[matrix.receivers].sampled;
    bool looped = matrix.kind == MATRIX_LOOPED;
    int32_t place = sampled ? sampled[row] : row, node = sample->nodes[place];
    int32_t first = dataset->types[matrix.senders].first;
    bool is_expanded = place < expanded_in(sample);
    for (int32_t k = is_expanded ? sample->start[place] : 0;
         is_expanded && k < sample->start[place + 1]; k++) {
        int32_t j = sample->entry[k], column = sample->column[k];
        if (!is_in(dataset, matrix, j) || (looped && sample->sender[k] == node)) continue;
        note_sampled(entries, sample->sender[k] - first, sample->scale[k]);
        add_entry(entries,
                  batch->halos ? batch->column[sample->sender[k]]
                  : sampled    ? batch->sample_place[column]
                               : column,
                  weight_of(dataset, entries, j), (uint32_t)j);
    }
    if (!looped) return;
    bool varies = entries->values.data && (dataset->edge_weight.data || matrix.loop_weight != 1);
    note_sampled(entries, node - first, 1);
    add_entry(entries, batch->halos ? batch->column[node] : row,
              varies ? loop_weight_of(dataset, matrix, node) : 1,
              (uint32_t)(csr_entries(&dataset->edges) + node));
}

// An id is the pair's number, and a value its label.
static inline void add_pairs(const Batch *batch, int32_t row, Entries *entries) {
    const Csr *rows = &batch->pair_rows;
    if (!batch->pairs) return;
    for (const int32_t *pair = rows->index + rows->start[row];
         pair < rows->index + rows->start[row + 1]; pair++) {
        add_entry(entries, batch->column[batch->pairs->senders[*pair]],
                  *pair < batch->pairs->positives, (uint32_t)*pair);
    }
}

// An id is the element's position in the dense matrix, so sparse dropout draws what dense would.
static inline void add_features(const Batch *batch, int32_t type, int32_t row, Entries *entries) {
    const Features *features = &batch->dataset->types[type].features;
    const Csr *x = &features->sparse;
    int32_t node = batch->types[type].ids[row];
    for (int32_t j = x->start[node]; j < x->start[node + 1]; j++) {
        uint32_t id = (uint32_t)node * (uint32_t)x->columns + (uint32_t)x->index[j];
        add_entry(entries, x->index[j], number_at(features->values, j), id);
    }
}

static inline void add_members(const Batch *batch, int32_t type, int32_t row, Entries *entries) {
    const Csr *members = &batch->dataset->members;
    int32_t graph = batch->graphs[row];
    for (int32_t j = members->start[graph]; j < members->start[graph + 1]; j++) {
        if (!is_of_type(&batch->dataset->types[type], members->index[j]) ||
            !owns_node(batch->dataset, members->index[j]))
            continue;
        add_entry(entries, batch->place[members->index[j]], 1, (uint32_t)j);
    }
}

// Each of a graph's nodes gets them all. With no arrays to fill, this only counts the rows'
// entries.
static void add_complete_rows(const Batch *batch, int32_t type, Entries entries, int32_t *start) {
    const Dataset *dataset = batch->dataset;
    const NodeType *nodes = &dataset->types[type];
    const int32_t *members = dataset->members.index, *first = dataset->members.start;
    bool only_counts = !entries.index && !entries.values.data && !entries.ids;
    for (const int32_t *g = batch->graphs; g < batch->graphs + batch->graph_count; g++) {
        int32_t size = 0;
        for (int32_t j = first[*g]; j < first[*g + 1]; j++) size += is_of_type(nodes, members[j]);
        for (int32_t i = first[*g]; i < first[*g + 1]; i++) {
            if (!is_of_type(nodes, members[i])) continue;
            int32_t row = batch->place[members[i]];
            if (only_counts) start[row + 1] = size;
            entries.count = only_counts ? 0 : start[row];
            for (int32_t j = first[*g]; !only_counts && j < first[*g + 1]; j++) {
                if (!is_of_type(nodes, members[j])) continue;
                add_entry(&entries, batch->place[members[j]], 1,
                          id_of_pair((uint32_t)(members[i] - nodes->first),
                                     (uint32_t)(members[j] - nodes->first)));
            }
        }
    }
}

static gnn_status build_complete(Batch *batch, int32_t type, Csr *csr) {
    int64_t pairs = 0;
    TRY_ZEROS(&batch->filling, csr->start, (int64_t)csr->rows + 1);
    add_complete_rows(batch, type, (Entries){0}, csr->start);
    for (int32_t r = 1; r <= csr->rows; r++) csr->start[r] = (int32_t)(pairs += csr->start[r]);
    const char *advice = "; only attention by dot products runs without a list of them";
    if (pairs > MAX_ENTRIES) {
        return FAIL(batch->pool.error, GNN_ERROR_DATA,
                    "%s: g:complete() has %lld pairs, over the limit of %d%s", batch->dataset->name,
                    (long long)pairs, MAX_ENTRIES, advice);
    }
    TRY(require_free_memory(batch->pool.allocator, (size_t)pairs * sizeof *csr->index,
                            "the pairs of g:complete() need", advice, batch->pool.error));
    TRY_ARRAY(&batch->filling, csr->index, pairs);
    add_complete_rows(batch, type, (Entries){.index = csr->index}, csr->start);
    return GNN_OK;
}

// Of a matrix that has one entry in each row.
static inline int32_t only_column(const Batch *batch, MatrixRef matrix, int32_t row) {
    int32_t type = matrix.receivers;
    if (matrix.kind == MATRIX_SENT) return batch->halos[type].sent_places[row];
    if (matrix.kind == MATRIX_POOLED) return batch->types[type].first_pooled + row;
    if (matrix.kind == MATRIX_OWN) return batch->column[node_at(batch, type, row)];
    int32_t id = batch->types[type].ids[row];
    return matrix.relation == OWN_ROWS ? own_row(batch->dataset, type, id) : id;
}

int32_t rows_in_reach(const Batch *batch, MatrixRef matrix, int32_t hops) {
    if (matrix.kind == MATRIX_SENT)
        return before_ring(batch, batch->halos[matrix.receivers].sent, hops + 1);
    return matrix.kind == MATRIX_MEMBERS ? batch->graph_count
                                         : batch->types[matrix.receivers].reach[hops];
}

static int32_t rows_in(const Batch *batch, MatrixRef matrix) {
    return rows_in_reach(batch, matrix, ALL_HOPS);
}

// All of a sample's edges, as it has them.
static int32_t copy_sample(const Batch *batch, Entries entries, int32_t *start) {
    const Sample *sample = batch->sample;
    int32_t count = entries_in(sample), expanded = expanded_in(sample);
    size_t bytes = (size_t)count * sizeof(int32_t);
    if (entries.index) memcpy(entries.index, sample->column, bytes);
    if (entries.ids) memcpy(entries.ids, sample->entry, bytes);
    if (entries.senders) memcpy(entries.senders, sample->sender, bytes);
    if (entries.scales.data)
        copy_numbers(entries.scales, (Numbers){sample->scale, DTYPE_F32}, count);
    for (int32_t k = 0; entries.values.data && k < count; k++)
        set_number(entries.values, k, weight_of(batch->dataset, &entries, sample->entry[k]));
    for (int32_t row = 0; start && row <= batch->node_count; row++)
        start[row] = sample->start[row < expanded ? row : expanded];
    return count;
}

static bool has_every_edge(const Batch *batch, MatrixRef matrix) {
    return is_graph_matrix(matrix) && !matrix.relation && batch->dataset->type_count == 1;
}

static int32_t add_rows(const Batch *batch, MatrixRef matrix, Entries entries, int32_t *start) {
    if (matrix.kind == MATRIX_EDGES && has_every_edge(batch, matrix) && batch->sample &&
        !batch->halos)
        return copy_sample(batch, entries, start);
    for (int32_t row = 0, rows = rows_in(batch, matrix); row < rows; row++) {
        switch (matrix.kind) {
        case MATRIX_FEATURES: add_features(batch, matrix.receivers, row, &entries); break;
        case MATRIX_MEMBERS: add_members(batch, matrix.senders, row, &entries); break;
        case MATRIX_STORED:
        case MATRIX_SENT:
        case MATRIX_POOLED:
        case MATRIX_OWN:
            add_entry(&entries, only_column(batch, matrix, row), 1, (uint32_t)row);
            break;
        case MATRIX_PAIRS: add_pairs(batch, row, &entries); break;
        default:
            (batch->sample ? add_sampled_edges : add_edges)(batch, matrix, row, &entries);
            break;
        }
        if (start) start[row + 1] = entries.count;
    }
    return entries.count;
}

static int64_t most_entries(const Batch *batch, MatrixRef matrix) {
    int32_t type = matrix.receivers, nodes = nodes_in(batch, type);
    if (matrix.kind == MATRIX_MEMBERS) return nodes;
    if (has_one_entry_per_row(matrix)) return rows_in(batch, matrix);
    if (matrix.kind == MATRIX_PAIRS) return batch->pairs ? batch->pairs->count : 0;
    if (batch->sample && has_every_edge(batch, matrix))
        return entries_in(batch->sample) + (matrix.kind == MATRIX_LOOPED ? (int64_t)nodes : 0);
    if (is_graph_matrix(matrix) && !has_every_edge(batch, matrix))
        return add_rows(batch, matrix, (Entries){0}, NULL);
    const Dataset *dataset = batch->dataset;
    const int32_t *ids = batch->types[type].ids;
    const int32_t *start =
        is_graph_matrix(matrix) ? dataset->edges.start : dataset->types[type].features.sparse.start;
    int64_t count = matrix.kind == MATRIX_LOOPED ? nodes : 0;
    for (int32_t i = 0; i < nodes; i++) count += start[ids[i] + 1] - start[ids[i]];
    return count;
}

gnn_status build_matrix(Batch *batch, MatrixRef matrix, Csr *csr) {
    const NodeType *type = &batch->dataset->types[matrix.senders];
    *csr = (Csr){.rows = rows_in(batch, matrix), .columns = nodes_in(batch, matrix.senders)};
    if (matrix.kind == MATRIX_FEATURES) csr->columns = type->features.width;
    if (matrix.kind == MATRIX_STORED) csr->columns = type->count;
    if (matrix.kind == MATRIX_POOLED) csr->columns = batch->types[matrix.senders].pooled_count;
    if (batch->halos && (crosses_ranks(matrix) || matrix.kind == MATRIX_OWN))
        csr->columns = extended_before(batch, matrix.senders, RINGS);
    if (matrix.kind == MATRIX_COMPLETE) return build_complete(batch, matrix.senders, csr);
    int64_t most = most_entries(batch, matrix);
    TRY_ZEROS(&batch->filling, csr->start, (int64_t)csr->rows + 1);
    TRY_ARRAY(&batch->filling, csr->index, most);
    add_rows(batch, matrix, (Entries){.index = csr->index}, csr->start);
    // Kernels look ahead in the index, for rows to prefetch.
    for (int64_t j = csr_entries(csr); j < most; j++) csr->index[j] = 0;
    return GNN_OK;
}

void fill_entries(const Batch *batch, MatrixRef matrix, const Csr *csr, Entries entries) {
    if (matrix.kind == MATRIX_COMPLETE) {
        add_complete_rows(batch, matrix.senders, entries, csr->start);
    } else {
        add_rows(batch, matrix, entries, NULL);
    }
}
