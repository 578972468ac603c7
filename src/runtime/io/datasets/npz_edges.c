// The forms in which a .npz holds edges, and their attributes.
#include <string.h>

#include "runtime/base/limits.h"
#include "runtime/io/reading/npz_parts.h"

// The first of its pair of arrays, for each form of edges after edge_index.
static const Part PAIRS[] = {TCGNN_RECEIVERS, CSR_INDPTR, CSC_INDPTR};

static Part form_of_edges(const Parts *parts) {
    for (size_t i = 0; !parts->of[EDGE_INDEX].data && i < sizeof PAIRS / sizeof *PAIRS; i++) {
        if (parts->of[PAIRS[i]].data && parts->of[PAIRS[i] + 1].data) return PAIRS[i];
    }
    return EDGE_INDEX;
}

bool has_edges(const Parts *parts) {
    return parts->of[form_of_edges(parts)].data != NULL;
}

gnn_status check_partial_edges(const Parts *parts) {
    gnn_error *error = parts->dataset->pool.error;
    for (Part part = CSR_INDPTR; part <= CSC_INDICES; part++) {
        if (parts->faults[part]) return FAIL(error, GNN_ERROR_DATA, "%s", parts->faults[part]);
    }
    for (size_t i = 0; i < sizeof PAIRS / sizeof *PAIRS; i++) {
        bool has_first = parts->of[PAIRS[i]].data;
        if (!has_first && !parts->of[PAIRS[i] + 1].data) continue;
        return FAIL(error, GNN_ERROR_DATA, "%s%sit has %s, but not %s",
                    parts->name ? parts->name : "", parts->name ? ": " : "",
                    part_name(PAIRS[i] + !has_first), part_name(PAIRS[i] + has_first));
    }
    return GNN_OK;
}

// Replaces the offsets by each entry's row. The array's shape still tells the rows.
static gnn_status expand_offsets(Parts *parts, Part indptr, int32_t count) {
    Array *offsets = &parts->of[indptr];
    const int32_t *start = offsets->data;
    TRY(expect_vector(parts, indptr, offsets->count, "a list of offsets"));
    bool rises = offsets->count > 0 && start[0] == 0 && start[offsets->count - 1] == count;
    for (int64_t r = 1; rises && r < offsets->count; r++) rises = start[r - 1] <= start[r];
    if (!rises) {
        return FAIL(parts->dataset->pool.error, GNN_ERROR_DATA,
                    "%s must rise from 0 to the length of %s, which is %d", part_name(indptr),
                    part_name(indptr + 1), count);
    }
    int32_t *rows;
    TRY_ARRAY(&parts->dataset->pool, rows, count);
    for (int32_t r = 0, j = 0; j < count; j++) {
        while (start[r + 1] <= j) r++;
        rows[j] = r;
    }
    release_part(parts, indptr);
    offsets->data = rows;
    return GNN_OK;
}

static gnn_status list_pair(Parts *parts, Part form, EdgeList *list) {
    if (form == TCGNN_RECEIVERS) {
        TRY(expect_vector(parts, form, parts->of[form].count, "a list of node ids"));
        TRY(expect_vector(parts, form + 1, parts->of[form].count, "as long as src_li"));
    } else {
        TRY(expect_vector(parts, form + 1, list->count, "a list of node ids"));
        TRY(expand_offsets(parts, form, list->count));
    }
    list->source = form == TCGNN_RECEIVERS ? "src_li and dst_li" : part_name(form + 1);
    list->senders = parts->of[form + (form != CSR_INDPTR)].data;
    list->receivers = parts->of[form + (form == CSR_INDPTR)].data;
    return GNN_OK;
}

static void drop_other_edges(Parts *parts, Text *unused) {
    Part form = form_of_edges(parts);
    for (Part part = CSR_INDPTR; part <= TCGNN_SENDERS; part++) {
        if (!parts->of[part].data || (form != EDGE_INDEX && (part == form || part == form + 1)))
            continue;
        text_add(unused, "%s%s%s%s", unused->length ? ", " : "", parts->name ? parts->name : "",
                 parts->name ? "/" : "", part_name(part));
        release_part(parts, part);
    }
}

gnn_status list_edges(Parts *parts, Text *unused, EdgeList *list) {
    Part form = form_of_edges(parts);
    Array *edges = &parts->of[EDGE_INDEX];
    if (edges->rank == 2 && edges->shape[0] != 2 && edges->shape[1] == 2)
        TRY(transpose_array(&parts->dataset->pool, edges, sizeof(int32_t)));
    if (edges->count && (edges->rank != 2 || edges->shape[0] != 2)) {
        return wrong_shape(parts, EDGE_INDEX, "[2, edges]: a row of senders and one of receivers");
    }
    int64_t count = form == EDGE_INDEX ? edges->count / 2 : parts->of[form + 1].count;
    if (count > MAX_ENTRIES) {
        return FAIL(parts->dataset->pool.error, GNN_ERROR_DATA,
                    "it has %lld edges, over the limit of %d", (long long)count, MAX_ENTRIES);
    }
    drop_other_edges(parts, unused);
    TRY(expect_vector(parts, EDGE_WEIGHT, count, "a weight for each edge"));
    *list = (EdgeList){.name = parts->name,
                       .source = "edge_index",
                       .count = (int32_t)count,
                       .weights = {parts->of[EDGE_WEIGHT].data, parts->dataset->dtype}};
    if (form != EDGE_INDEX) return list_pair(parts, form, list);
    list->senders = edges->data;
    list->receivers = list->senders + count;
    return unused->status;
}

gnn_status check_offsets(const Parts *parts, const EdgeList *list) {
    const NodeType *types = parts->dataset->types;
    TRY(expect_vector(parts, CSR_INDPTR, types[list->sender_type].count + 1,
                      "one more than the senders"));
    return expect_vector(parts, CSC_INDPTR, types[list->receiver_type].count + 1,
                         "one more than the receivers");
}

void release_edges(Parts *parts) {
    for (Part part = EDGE_INDEX; part <= EDGE_WEIGHT; part++) release_part(parts, part);
}

int64_t nodes_named(const Parts *parts, const EdgeList *list, bool at_sender) {
    const Array *offsets = &parts->of[at_sender ? CSR_INDPTR : CSC_INDPTR];
    if (offsets->data) return offsets->count - 1;
    const int32_t *ids = at_sender ? list->senders : list->receivers;
    int32_t largest = -1;
    for (int32_t e = 0; e < list->count; e++) largest = ids[e] > largest ? ids[e] : largest;
    return (int64_t)largest + 1;
}

static gnn_status set_edge_attr(const Parts *parts, int32_t set) {
    const Array *attr = &parts->of[EDGE_ATTR];
    Dataset *dataset = parts->dataset;
    int32_t width, count = dataset->edge_sets[set].count;
    TRY(matrix_width(parts, EDGE_ATTR, &width));
    if (attr->shape[0] != count)
        return wrong_shape(parts, EDGE_ATTR,
                           phrase("[%d, features]: a row for each edge", count).text);
    return dataset_set_edge_attr(dataset, set, (Numbers){attr->data, dataset->dtype}, width);
}

gnn_status take_edge_attr(Parts *parts, int32_t set) {
    EdgeSet *edges = &parts->dataset->edge_sets[set];
    for (int k = 0; k < CHANCE_KINDS; k++) {
        Part part = (Part)(EDGE_MASK + k);
        edges->chances_faults[k] = parts->faults[part];
        gnn_status status = expect_vector(parts, part, edges->count, "a number for each edge");
        if (!status) edges->chances[k] = parts->of[part].data;
        TRY(defer_fault(parts, status, &edges->chances_faults[k]));
        if (edges->chances_faults[k])
            dataset_note(parts->dataset, "left out: %s", edges->chances_faults[k]);
    }
    if (!parts->of[EDGE_ATTR].data) return GNN_OK;
    gnn_status status = set_edge_attr(parts, set);
    if (status) release_part(parts, EDGE_ATTR);
    return defer_fault(parts, status, &parts->dataset->edge_sets[set].attr_fault);
}

gnn_status take_edge_types(Parts *parts) {
    Dataset *dataset = parts->dataset;
    if (!parts->of[EDGE_TYPE].data) return GNN_OK;
    gnn_status status =
        expect_vector(parts, EDGE_TYPE, csr_entries(&dataset->edges), "a type for each edge");
    if (!status) status = dataset_set_edge_types(dataset, parts->of[EDGE_TYPE].data);
    release_part(parts, EDGE_TYPE);
    return defer_fault(parts, status, &dataset->edge_type_fault);
}
