// The Open Graph Benchmark's raw layout: raw/edge.csv.gz, its siblings, and
// split/NAME/train.csv.gz.
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/limits.h"
#include "runtime/io/reading/reading.h"

// A label that is not known is an empty cell.
static const Dialect DIALECT = {',', '.', NO, .keeps_empty = true};

typedef struct Ogb {
    Reading *reading;
    const File *counts; // num-node-list.csv
    int32_t *graph_of_node;
    int64_t graphs;
    File *trees; // that only ogbg-code2 has, whose labels are sentences
} Ogb;

static bool claims(const File *file) {
    return strcmp(file->name, "num-node-list.csv") == 0;
}

// Leaves the matrix without columns where there is no such file.
static gnn_status read_part(const Ogb *ogb, const char *name, Element element, int64_t rows,
                            const char *noun, Matrix *matrix) {
    File *file;
    *matrix = (Matrix){0};
    TRY(files_find(&ogb->reading->files, ogb->counts, name, &file));
    if (!file) return GNN_OK;
    TRY(read_numbers(ogb->reading, file, DIALECT, element, matrix));
    return expect_rows(ogb->reading, matrix, rows, noun);
}

static gnn_status read_counts(const Ogb *ogb, const char *name, int64_t most, Matrix *counts,
                              int64_t *sum) {
    File *file;
    TRY(files_require(&ogb->reading->files, ogb->counts, name, &file));
    TRY(read_numbers(ogb->reading, file, DIALECT, AS_INT32, counts));
    bool is_sound = counts->columns == 1;
    *sum = 0;
    for (int64_t g = 0; is_sound && g < counts->rows; g++) {
        int32_t count = ((int32_t *)counts->dense.data)[g];
        *sum += count;
        is_sound = count >= 0 && *sum <= most;
    }
    if (is_sound) return GNN_OK;
    return REFUSE(ogb->reading,
                  "it must hold a count for each graph, and their sum has a limit of %lld",
                  (long long)most);
}

// Ids count from 0 in each graph.
static gnn_status read_graphs(Ogb *ogb, Edges *edges) {
    Reading *reading = ogb->reading;
    Matrix node_counts, edge_counts, attr;
    int64_t nodes, edge_sum;
    File *file;
    TRY(read_counts(ogb, ogb->counts->name, MAX_NODES, &node_counts, &nodes));
    TRY(read_counts(ogb, "num-edge-list.csv", MAX_ENTRIES, &edge_counts, &edge_sum));
    TRY(expect_rows(reading, &edge_counts, node_counts.rows, "graphs"));
    TRY(files_require(&reading->files, ogb->counts, "edge.csv", &file));
    TRY(read_pairs(reading, file, DIALECT, edges));
    TRY(expect_rows(reading, &(Matrix){.rows = edges->count}, edge_sum, "edges"));
    ogb->graphs = node_counts.rows;
    if (ogb->graphs > 1) TRY_ARRAY(&reading->scratch, ogb->graph_of_node, nodes);
    for (int32_t g = 0, first = 0, e = 0; g < ogb->graphs; g++) {
        int32_t size = ((int32_t *)node_counts.dense.data)[g];
        for (int32_t end = e + ((int32_t *)edge_counts.dense.data)[g]; e < end; e++) {
            if ((uint32_t)edges->senders[e] >= (uint32_t)size ||
                (uint32_t)edges->receivers[e] >= (uint32_t)size) {
                return REFUSE(reading, "row %d is %d,%d, but its graph has %d nodes", e + 1,
                              edges->senders[e], edges->receivers[e], size);
            }
            edges->senders[e] += first;
            edges->receivers[e] += first;
        }
        for (int32_t i = 0; ogb->graph_of_node && i < size; i++) ogb->graph_of_node[first + i] = g;
        first += size;
    }
    TRY(dataset_add_nodes(reading->dataset, NULL, nodes));
    TRY(read_part(ogb, "edge-feat.csv", real_element(reading), edges->count, "edges", &attr));
    edges->attr = keep(reading, attr.dense.data);
    edges->attr_width = (int32_t)attr.columns;
    return GNN_OK;
}

// The files do not say whether they store one direction; OGB's code knows it by the name, which is
// in the release note or is the folder's. Of the sets of graphs, only the syntax trees are
// directed.
static gnn_status add_reverses(const Ogb *ogb, Edges *edges) {
    static const char *const undirected[] = {"products", "proteins", "ppa",
                                             "ppassoc",  "collab",   "ddi"};
    Reading *reading = ogb->reading;
    Files *files = &reading->files;
    File *release;
    char *note = "", *folder, whole[PATH_MAX];
    const char *on_disk = realpath(ogb->counts->on_disk, whole) ? whole : ogb->counts->on_disk;
    size_t length;
    TRY(files_find(files, ogb->counts, "../RELEASE_v1.txt", &release));
    if (release) TRY(file_open(files, release));
    if (release) TRY(stream_read_rest(files->stream, MAX_MANIFEST_BYTES, &note, &length));
    TRY_POOL(folder, pool_format(&reading->scratch, "%s/%s", files->folder ? "" : on_disk,
                                 files->folder ? on_disk : ogb->counts->path));
    for (int level = 0; level < 2 && strchr(folder, '/'); level++) *strrchr(folder, '/') = '\0';
    bool is_known = false;
    for (size_t i = 0; i < COUNT(undirected); i++)
        is_known |=
            ends_with(folder, undirected[i]) || strstr(note, phrase("-%s", undirected[i]).text);
    if (!is_known && (ogb->graphs == 1 || ogb->trees)) return GNN_OK;
    int32_t before = edges->count;
    TRY(mirror_edges(reading->dataset, edges, is_known ? MIRROR_ALL : MIRROR_UNPAIRED));
    dataset_note(reading->dataset, "added %d reverse edges, as OGB does", edges->count - before);
    return GNN_OK;
}

static gnn_status read_targets(const Ogb *ogb) {
    Dataset *dataset = ogb->reading->dataset;
    Matrix y;
    bool per_graph = ogb->graphs > 1, integers = true;
    TRY(read_part(ogb, per_graph ? "graph-label.csv" : "node-label.csv", AS_DOUBLE,
                  per_graph ? ogb->graphs : dataset->nodes, per_graph ? "graphs" : "nodes", &y));
    if (!y.columns) return GNN_OK;
    double *values = y.dense.data;
    for (int64_t i = 0; i < y.dense.count; i++)
        integers &= isnan(values[i]) || values[i] == floor(values[i]);
    return dataset_set_targets(dataset, per_graph ? OF_GRAPHS : 0, values, (int32_t)y.columns,
                               integers);
}

// For a path that ends in split/NAME/PART.csv.
static gnn_status read_split(Reading *reading, File *file) {
    static const char *const parts[] = {"train.csv", "valid.csv", "test.csv"};
    const char *folder = strstr(file->path, "split/");
    int part = 0;
    while (part < 3 && strcmp(file->name, parts[part]) != 0) part++;
    if (part == 3 || !folder || file->name <= folder + strlen("split/")) return GNN_OK;
    folder += strlen("split/");
    Matrix index;
    uint8_t *roles;
    TRY(read_numbers(reading, file, DIALECT, AS_INT32, &index));
    TRY(dataset_split(reading->dataset, phrase("%.*s", (int)strcspn(folder, "/"), folder).text,
                      &roles));
    for (int64_t i = 0; i < index.dense.count; i++) {
        int32_t example = ((int32_t *)index.dense.data)[i];
        if ((uint32_t)example >= (uint32_t)reading->dataset->examples)
            return REFUSE(reading, "row %lld is %d, but there are %d examples", (long long)i + 1,
                          example, reading->dataset->examples);
        roles[example] |= (uint8_t)(1 << part);
    }
    return GNN_OK;
}

static gnn_status read_ogb(Reading *reading, File *counts) {
    Dataset *dataset = reading->dataset;
    Ogb ogb = {reading, counts, .graphs = 0};
    Edges edges = {0};
    Matrix x;
    TRY(files_find(&reading->files, counts, "node_is_attributed.csv", &ogb.trees));
    TRY(read_graphs(&ogb, &edges));
    TRY(add_reverses(&ogb, &edges));
    reading->files.current = NULL;
    TRY(dataset_take_edges(dataset, &edges, 1));
    TRY(dataset_set_graphs(dataset, ogb.graph_of_node));
    TRY(read_part(&ogb, "node-feat.csv", real_element(reading), dataset->nodes, "nodes", &x));
    bool are_codes = dataset->is_set && x.columns && !strchr(reading->table.sample->text, '.');
    if (are_codes && !reading->expected)
        dataset_note(dataset, "its stored features are codes of categories, for gnn.categories or "
                              "--features one-hot");
    if (x.columns) TRY(give_features(reading, 0, &x, NULL));
    if (!ogb.trees) TRY(read_targets(&ogb));
    if (counts->name == counts->path)
        TRY(files_add_folder(&reading->files, counts, "../split")); // the path is of raw/
    for (int32_t i = 0; dataset->target_kind != TARGETS_NONE && i < reading->files.count; i++)
        TRY(read_split(reading, reading->files.items[i]));
    return GNN_OK;
}

const Format OGB = {claims, read_ogb};
