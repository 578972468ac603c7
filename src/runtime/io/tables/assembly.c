// Numbers the ids that a recipe's files hold, and puts the dataset together.
#include <math.h>
#include <string.h>

#include "runtime/columns/leaks.h"
#include "runtime/data/classes.h"
#include "runtime/io/tables/ingredients.h"

static gnn_status give_nodes(Assembly *a) {
    Dataset *dataset = a->reading->dataset;
    for (int32_t t = 0; t < a->type_count; t++) {
        Names names;
        const Ids *ids = &a->ids[t];
        TRY(number_ids(&a->ids[t], &names));
        TRY(dataset_add_nodes(dataset, a->type_names[t], ids->count));
        dataset->types[t].ids = names;
        if (!names.numbers || ids->rows >= 0) continue;
        dataset_note(dataset,
                     "the %s ids run from %lld to %lld, and the %d that occur are the nodes, in "
                     "rising order",
                     a->type_names[t] ? a->type_names[t] : "node", (long long)names.numbers[0],
                     (long long)names.numbers[ids->count - 1], ids->count);
    }
    if (!dataset->nodes) return REFUSE_FILE(a->reading, a->recipe->edges->file, "it has no edges");
    return number_ids(&a->graphs, &dataset->graph_ids);
}

static gnn_status take_targets(Dataset *dataset, const NodeRows *rows, int32_t type,
                               const double *y) {
    dataset->class_names = rows->class_names;
    dataset->target_header = rows->target_header;
    dataset->class_fault = rows->class_fault;
    TRY(dataset_set_targets(dataset, type, y, rows->y_width, rows->are_classes));
    return rows->are_amounts ? take_as_amounts(dataset) : GNN_OK;
}

static gnn_status give_edge_targets(Assembly *a, const EdgeFile *file, EdgeRows *rows) {
    Dataset *dataset = a->reading->dataset;
    uint8_t *roles;
    a->reading->files.current = file->file;
    if (dataset->target_level == PER_EDGE || (file->has_two_kinds && rows->edges.types))
        return REFUSE(a->reading,
                      "the edges of only one relation can have labels, and here "
                      "several have%s",
                      file->has_two_kinds ? "; leave the relations out with --drop" : "");
    dataset->examples = rows->edges.count;
    TRY(take_targets(dataset, rows->labels, OF_EDGES, rows->labels->y));
    if (rows->labels->parts) {
        TRY(dataset_split(dataset, "0", &roles));
        memcpy(roles, rows->labels->parts, (size_t)dataset->examples);
    }
    return number_examples(dataset, &rows->edges);
}

static gnn_status give_held_out(Assembly *a, const EdgeFile *file, const EdgeRows *rows, int part) {
    Edges links = rows->held_out[part - 1], *lists = &links;
    int32_t count = links.count > 0;
    links.name = rows->edges.name;
    links.sender_type = rows->edges.sender_type, links.receiver_type = rows->edges.receiver_type;
    keys_to_places(rows->senders, links.senders, links.count);
    keys_to_places(rows->receivers, links.receivers, links.count);
    if (file->has_two_kinds && links.types) TRY(split_by_type(a->reading, rows, &lists, &count));
    for (int32_t r = 0; r < count; r++) TRY(dataset_hold_out(a->reading->dataset, part, &lists[r]));
    return GNN_OK;
}

static gnn_status give_edges(Assembly *a) {
    Dataset *dataset = a->reading->dataset;
    Edges *lists;
    int32_t count = a->recipe->edge_files;
    TRY_ARRAY(&a->reading->scratch, lists, count);
    for (int32_t r = 0; r < count; r++) {
        EdgeRows *rows = &a->edges[r];
        if (rows->labels) TRY(give_edge_targets(a, &a->recipe->edges[r], rows));
        lists[r] = rows->edges;
        if (rows->are_places) continue;
        keys_to_places(rows->senders, lists[r].senders, lists[r].count);
        keys_to_places(rows->receivers, lists[r].receivers, lists[r].count);
    }
    a->reading->files.current = count == 1 ? a->recipe->edges->file : NULL;
    if (a->recipe->edges->has_two_kinds && lists->types)
        TRY(split_by_type(a->reading, a->edges, &lists, &count));
    for (int32_t r = 0; r < a->recipe->edge_files; r++) {
        if (a->edges[r].is_undirected && lists[r].sender_type == lists[r].receiver_type)
            TRY(mirror_edges(dataset, &lists[r], MIRROR_UNPAIRED));
    }
    if (a->recipe->is_undirected)
        TRY(mirror_relations(dataset, &a->reading->scratch, &lists, &count));
    if (a->recipe->is_undirected) dataset->preparation.edges |= TIDY_MIRROR;
    TRY(dataset_take_edges(dataset, lists, count));
    for (int32_t r = 0; r < a->recipe->edge_files; r++) {
        for (int part = 1; part <= 2; part++)
            TRY(give_held_out(a, &a->recipe->edges[r], &a->edges[r], part));
    }
    return GNN_OK;
}

// Rows without ids or a type are about the one type, or the graphs, of their number.
static gnn_status find_subject(Assembly *a, NodeRows *rows) {
    int32_t found = 0;
    bool may_be_graphs = a->graphs.is_decided && rows->spec->holds == HOLDS_LABELS;
    if (rows->keys || rows->spec->holds >= HOLDS_TRAIN ||
        !(is_typeless(a, rows->spec) || may_be_graphs))
        return GNN_OK;
    for (int32_t t = may_be_graphs ? OF_GRAPHS : 0, given = rows->type; t < a->type_count; t++) {
        Ids *ids = t == OF_GRAPHS ? &a->graphs : &a->ids[t];
        if (ids->count != rows->count || ids->is_text ||
            (t >= 0 && t != given && !is_typeless(a, rows->spec)))
            continue;
        rows->type = t, rows->ids = ids, found++;
    }
    if (found == 1) return GNN_OK;
    return REFUSE(
        a->reading, "it has %d rows and no ids, and %s as many; say in a manifest what it is about",
        rows->count,
        found ? "several node types have" : "neither the nodes of a type nor the graphs are");
}

// A database exports an edge without an end as one to NULL, which would become a hub.
static gnn_status check_unlisted_ids(const Assembly *a, const NodeRows *rows,
                                     const int32_t *row_after) {
    if (rows->type == OF_GRAPHS || rows->spec->holds > HOLDS_ANYTHING || a->reading->is_plain)
        return GNN_OK;
    const char *const *names = a->reading->dataset->types[rows->type].ids.texts;
    for (int32_t i = 0; names && i < rows->ids->count; i++) {
        if (!row_after[i] && is_missing(names[i]))
            return REFUSE(a->reading,
                          "it does not list '%s', which another file has as an id; leave out the "
                          "rows that have no id, or list that one",
                          names[i]);
    }
    return GNN_OK;
}

static gnn_status place_rows(Assembly *a, NodeRows *rows) {
    a->reading->files.current = rows->spec->file;
    TRY(find_subject(a, rows));
    if (!rows->keys) return GNN_OK;
    int32_t *row_after; // 1 more than the row of each
    TRY_ZEROS(&a->reading->scratch, row_after, rows->ids->count);
    keys_to_places(rows->ids, rows->keys, rows->count);
    bool is_in_order = true;
    for (int32_t r = 0; r < rows->count; r++) {
        int32_t *first = &row_after[rows->keys[r]];
        if (*first)
            return REFUSE(
                a->reading,
                "line %lld: it repeats the id of line %lld, and each must have one row%s",
                (long long)sheet_line(&rows->roles.sheet, r),
                (long long)sheet_line(&rows->roles.sheet, *first - 1),
                rows->roles.is_id_guessed
                    ? "; if the ids are in another column, name that with --id"
                    : "; if ids count within each graph, call the graphs' column graph_id");
        *first = r + 1;
        is_in_order &= rows->keys[r] == r;
    }
    TRY(check_unlisted_ids(a, rows, row_after));
    pool_release(&a->reading->scratch, row_after);
    const File *nameless = rows->ids->rows_file;
    if (is_in_order || rows->spec->holds > HOLDS_ANYTHING || rows->count != rows->ids->rows ||
        !rows->ids->has_nameless_rows)
        return GNN_OK;
    return REFUSE_FILE(a->reading, nameless,
                       "it has no ids, so its rows may be in the order of the ids or in that of "
                       "%s; give it a column of "
                       "ids, or sort that table by its own",
                       rows->spec->file->path);
}

static int32_t place_of_row(const NodeRows *rows, int32_t r) {
    return rows->keys ? rows->keys[r] : r;
}

// The table of the nodes or graphs themselves comes before one of their features or labels.
static gnn_status give_output_order(Assembly *a, const NodeRows *rows) {
    Dataset *dataset = a->reading->dataset;
    const int32_t **place = rows->type == OF_GRAPHS ? &dataset->graph_output_order
                                                    : &dataset->types[rows->type].output_order;
    if (!rows->keys || rows->spec->holds > HOLDS_LABELS ||
        (*place && rows->spec->holds != HOLDS_ANYTHING))
        return GNN_OK;
    int32_t *order, count = 0;
    bool *is_listed;
    TRY_ARRAY(&dataset->pool, order, rows->ids->count);
    TRY_ZEROS(&a->reading->scratch, is_listed, rows->ids->count);
    for (int32_t r = 0; r < rows->count; r++) is_listed[order[count++] = rows->keys[r]] = true;
    for (int32_t id = 0; id < rows->ids->count; id++) {
        if (!is_listed[id]) order[count++] = id;
    }
    *place = order;
    return GNN_OK;
}

static gnn_status give_graphs(Assembly *a) {
    Dataset *dataset = a->reading->dataset;
    int32_t *graph_of_node = NULL;
    a->reading->files.current = NULL;
    if (!a->graphs.count) return dataset_set_graphs(dataset, NULL);
    TRY_ARRAY(&a->reading->scratch, graph_of_node, dataset->nodes);
    memset(graph_of_node, -1, (size_t)dataset->nodes * sizeof *graph_of_node);
    for (const NodeRows *rows = a->nodes; rows < a->nodes + a->recipe->node_files; rows++) {
        for (int32_t r = 0; rows->graph_keys && r < rows->count; r++)
            graph_of_node[dataset->types[rows->type].first + place_of_row(rows, r)] =
                place_of(&a->graphs, rows->graph_keys[r]);
    }
    for (int32_t node = 0; node < dataset->nodes; node++) {
        if (graph_of_node[node] < 0)
            return REFUSE(a->reading,
                          "it is a set of graphs, but no table gives the graph of every node");
    }
    dataset->members.rows = a->graphs.count; // of which the last may have no nodes
    gnn_status status = dataset_set_graphs(dataset, graph_of_node);
    for (const NodeRows *rows = a->nodes;
         status == GNN_ERROR_DATA && rows < a->nodes + a->recipe->node_files; rows++) {
        if (!rows->graph_keys || !rows->roles.sheet.has_header) continue;
        Phrase name = shown_phrase(name_of(&rows->roles, rows->roles.holder[COLUMN_GRAPH]));
        return REFUSE_FILE(a->reading, rows->spec->file,
                           "'%s' is taken as each node's graph, but an edge joins two graphs; if "
                           "it is a feature, say --keep %s",
                           name.text, name.text);
    }
    return status;
}

// Of several, those of graphs; or else the first that come with a split; or else the first.
static gnn_status choose_labels(Assembly *a, const NodeRows **chosen) {
    const NodeRows *end = a->nodes + a->recipe->node_files;
    int best = 0;
    *chosen = NULL;
    for (const NodeRows *rows = a->nodes; rows < end; rows++) {
        bool is_overruled = a->reading->options.of[OPTION_LABEL] && !rows->roles.sheet.width;
        int rank = !rows->y || is_overruled ? 0 : rows->type == OF_GRAPHS ? 3 : rows->parts ? 2 : 1;
        if (rows->roles.label_doubt && !a->reading->leaves_out_targets)
            a->reading->dataset->class_fault = rows->roles.label_doubt;
        if (rank > best) best = rank, *chosen = rows;
    }
    for (const NodeRows *rows = a->nodes; *chosen && rows < end; rows++) {
        if (!rows->y || rows == *chosen) continue;
        if (rows->type == (*chosen)->type &&
            (rows->roles.sheet.width || !a->reading->options.of[OPTION_LABEL]))
            return REFUSE_FILE(
                a->reading, rows->spec->file,
                "it has labels, and so has %s; choose with --label or --drop, or in a manifest",
                (*chosen)->spec->file->path);
        text_list(&a->reading->unused, phrase("the labels of %s", rows->spec->file->path).text);
    }
    return GNN_OK;
}

static gnn_status check_shares_ids(const Assembly *a, const NodeRows *rows) {
    const Dataset *dataset = a->reading->dataset;
    const Csr *edges = &dataset->edges;
    if (!rows->keys || rows->type == OF_GRAPHS || !csr_entries(edges)) return GNN_OK;
    bool *is_listed;
    TRY_ZEROS(&a->reading->scratch, is_listed, dataset->nodes);
    for (int32_t r = 0; r < rows->count; r++) {
        int32_t node = dataset->types[rows->type].first + rows->keys[r];
        if (edges->start[node] < edges->start[node + 1]) return GNN_OK;
        is_listed[node] = true;
    }
    for (int32_t j = 0; j < csr_entries(edges); j++) {
        if (is_listed[edges->index[j]]) return GNN_OK;
    }
    return REFUSE(a->reading,
                  "no edge has any of its ids; if they are in another column, name that with --id");
}

// Joining two tables repeats a graph's label on each of its nodes. Split by node, such a label
// would be known for every test node's graph. Where that is so, `*y` gets a row for each graph.
static gnn_status lift_to_graphs(Assembly *a, const NodeRows *rows, double **y, int32_t *type) {
    enum { FEWEST_GRAPHS = 10 };
    const Dataset *dataset = a->reading->dataset;
    const Schema *model = a->reading->expected;
    const Csr *members = &dataset->members;
    bool may_be = dataset->is_set && rows->type != OF_GRAPHS && a->type_count == 1 &&
                  !a->reading->is_plain && (!model || model->targets.level == PER_GRAPH);
    for (int32_t n = 0; n < a->recipe->node_files; n++)
        may_be &= !a->nodes[n].parts && a->recipe->nodes[n].holds < HOLDS_TRAIN;
    if (!may_be) return GNN_OK;
    int64_t width = rows->y_width, repeating = 0;
    double *lifted;
    TRY_ARRAY(&a->reading->scratch, lifted, members->rows * width);
    for (int64_t i = 0; i < members->rows * width; i++) {
        int32_t graph = (int32_t)(i / width), known = 0;
        lifted[i] = NAN;
        for (int32_t j = members->start[graph]; j < members->start[graph + 1]; j++) {
            double own = (*y)[members->index[j] * width + i % width];
            if (isnan(own)) continue;
            if (known++ && own != lifted[i]) return GNN_OK;
            lifted[i] = own;
        }
        repeating += known > 1;
    }
    if (!model && repeating < FEWEST_GRAPHS * width) return GNN_OK;
    dataset_note(a->reading->dataset,
                 "%s: all the nodes of a graph have one label, which is taken as the graph's",
                 rows->spec->file->path);
    *y = lifted, *type = OF_GRAPHS;
    return GNN_OK;
}

static gnn_status give_targets(Assembly *a, const NodeRows *rows) {
    Dataset *dataset = a->reading->dataset;
    int64_t width = rows->y_width, examples = rows->ids->count;
    double *y;
    a->reading->files.current = rows->spec->file;
    TRY(check_shares_ids(a, rows));
    TRY_ARRAY(&a->reading->scratch, y, examples * width);
    for (int64_t i = 0; i < examples * width; i++) y[i] = NAN;
    for (int32_t r = 0; r < rows->count; r++)
        memcpy(y + place_of_row(rows, r) * width, rows->y + r * width, (size_t)width * sizeof *y);
    if (rows->count < examples && !a->recipe->adds_unlisted_nodes)
        dataset_note(dataset, "%s has no row for %lld of the %lld, which are unlabelled",
                     rows->spec->file->path, (long long)(examples - rows->count),
                     (long long)examples);
    int32_t type = rows->type;
    TRY(lift_to_graphs(a, rows, &y, &type));
    return take_targets(dataset, rows, type, y);
}

static gnn_status give_splits(Assembly *a, const NodeRows *labels) {
    for (const NodeRows *rows = a->nodes; rows < a->nodes + a->recipe->node_files; rows++) {
        const NodeFile *spec = rows->spec;
        bool is_list = spec->holds >= HOLDS_TRAIN && spec->holds <= HOLDS_TEST;
        if (!is_list && !rows->parts) continue;
        if (!labels || (rows->type != labels->type && (!is_list || spec->type))) {
            if (!is_list)
                text_list(&a->reading->unused, phrase("the split of %s", spec->file->path).text);
            continue;
        }
        uint8_t *roles;
        if (is_list) TRY(read_split_file(a->reading, spec, labels->ids));
        if (!is_list) TRY(dataset_split(a->reading->dataset, "0", &roles));
        for (int32_t r = 0; !is_list && r < rows->count; r++)
            roles[place_of_row(rows, r)] |= rows->parts[r];
    }
    return GNN_OK;
}

gnn_status assemble(Assembly *a) {
    const NodeRows *labels = NULL;
    Dataset *dataset = a->reading->dataset;
    TRY(give_nodes(a));
    TRY(give_edges(a));
    for (int32_t n = 0; n < a->recipe->node_files; n++) TRY(place_rows(a, &a->nodes[n]));
    for (int32_t n = 0; dataset->keeps_table_order && n < a->recipe->node_files; n++)
        TRY(give_output_order(a, &a->nodes[n]));
    TRY(give_graphs(a));
    TRY(give_all_features(a));
    if (dataset->target_level != PER_EDGE) TRY(choose_labels(a, &labels));
    if (labels) TRY(give_targets(a, labels));
    TRY(give_splits(a, labels));
    if (dataset->target_kind == TARGETS_NONE) return GNN_OK;
    return find_leak(dataset, a->reading->options.of[OPTION_KEEP], &a->reading->scratch);
}
