// Makes a recipe from the names of files, such as edges.csv, features.npy and labels.txt.
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "runtime/io/tables/roles.h"

typedef struct Guess {
    Reading *reading;
    Recipe recipe;
    EdgeFile beside;         // what has a row for each edge
    File **named, **unnamed; // as edges; as nothing
    int32_t named_count, unnamed_count;
} Guess;

const char *foreign_format(const File *file) {
    static const char *const formats[][2] = {
        {".gml", "GML"},    {".graphml", "GraphML"}, {".gexf", "GEXF"},
        {".mat", "MATLAB"}, {".xlsx", "Excel"},      {".parquet", "Parquet"},
        {".h5", "HDF5"},    {".pt", "PyTorch"},      {".pth", "PyTorch"}};
    for (size_t i = 0; i < COUNT(formats); i++) {
        if (ends_with(file->name, formats[i][0])) return formats[i][1];
    }
    return NULL;
}

static size_t stem_length(const File *file) {
    return strcspn(file->name, ".");
}

// What is left of train_60.npy or idx_train.txt without the words that any split has: "60", or
// NULL.
static gnn_status name_split(Guess *guess, const File *file, const char **name) {
    Text rest = {.pool = &guess->reading->scratch};
    const char *at = file->name, *end = at + stem_length(file);
    for (size_t length; at < end; at += length + 1) {
        length = strcspn(at, "_-. ");
        Phrase word = phrase("%.*s", (int)length, at);
        bool is_common = name_mentions(word.text, MEANS_MASK) ||
                         name_mentions(word.text, MEANS_NODES) || name_means(word.text, MEANS_ID) ||
                         name_means(word.text, MEANS_SPLIT);
        for (int part = 0; part < 3; part++) is_common |= name_means(word.text, MEANS_TRAIN + part);
        if (!is_common && length) text_add(&rest, "%s%s", rest.length ? "_" : "", word.text);
    }
    *name = rest.characters;
    return rest.status;
}

static gnn_status place_beside_edges(Guess *guess, File *file, bool *is_placed) {
    const char *name = file->name;
    File **place = name_mentions(name, MEANS_FEATURE)  ? &guess->beside.features_file
                   : name_mentions(name, MEANS_WEIGHT) ? &guess->beside.weights_file
                   : name_means(phrase("%.*s", (int)stem_length(file), name).text, MEANS_EDGE_TYPE)
                       ? &guess->beside.types_file
                       : NULL;
    *is_placed = place || name_mentions(name, MEANS_CLASS);
    if (place && *place)
        return REFUSE(guess->reading,
                      "%s and %s seem to hold the same; say in a manifest which to take",
                      (*place)->path, file->path);
    if (place) *place = file;
    return GNN_OK;
}

static gnn_status sort_file(Guess *guess, File *file) {
    const char *name = file->name;
    bool has_features = name_mentions(name, MEANS_FEATURE),
         has_labels = name_mentions(name, MEANS_LABEL), is_placed;
    NodeFile nodes = {file, HOLDS_ANYTHING, .type = NULL};
    if (is_prose(name) || foreign_format(file) || ends_with(name, ".json") ||
        ends_with(name, ".yaml"))
        return GNN_OK;
    if (name_mentions(name, MEANS_EDGES) || strncmp(name, "out.", 4) == 0) { // as KONECT has it
        TRY(place_beside_edges(guess, file, &is_placed));
        if (!is_placed) guess->named[guess->named_count++] = file;
        return GNN_OK;
    }
    Phrase stem = phrase("%.*s", (int)stem_length(file), name);
    for (int part = 0; part < 3; part++) {
        if (name_mentions(name, MEANS_TRAIN + part) && !ends_with(name, ".mtx"))
            nodes.holds = HOLDS_TRAIN + part;
    }
    if (nodes.holds != HOLDS_ANYTHING) {
        if (has_features || has_labels) return GNN_OK;
        TRY(name_split(guess, file, &nodes.split_name));
    } else if (has_features != has_labels) {
        nodes.holds = has_features ? HOLDS_FEATURES : HOLDS_LABELS;
    } else if ((name_means(stem.text, MEANS_SPLIT) && !ends_with(name, ".npz")) ||
               strcmp(stem.text, "batch") == 0) {
        nodes.holds = *stem.text == 'b' ? HOLDS_GRAPHS : HOLDS_PARTS;
    } else if (strcmp(stem.text, "graphs") == 0) {
        nodes.is_of_graphs = true;
    } else if (!has_features && !name_mentions(name, MEANS_NODES)) {
        guess->unnamed[guess->unnamed_count++] = file;
        return GNN_OK;
    }
    return add_node_file(guess->reading, &guess->recipe, nodes);
}

// pa.txt lists the edges from the node type p to the type a, and p_feat.npz has p's features.
static gnn_status take_lettered_relations(Guess *guess) {
    Pool *pool = &guess->reading->scratch;
    Recipe *recipe = &guess->recipe;
    for (int32_t i = 0; i < guess->unnamed_count; i++) {
        const char *name = guess->unnamed[i]->name;
        EdgeFile edges = {guess->unnamed[i], .relation = NULL};
        if (stem_length(edges.file) != 2 || !isalpha((unsigned char)name[0]) ||
            !isalpha((unsigned char)name[1]))
            continue;
        TRY_POOL(edges.relation, pool_format(pool, "%c/%.2s/%c", name[0], name, name[1]));
        TRY(add_edge_file(guess->reading, recipe, edges));
    }
    if (recipe->edge_files < 2) recipe->edge_files = 0;
    for (int32_t n = 0; recipe->edge_files && n < recipe->node_files; n++) {
        const char *name = recipe->nodes[n].file->name;
        if (name[1] == '_') TRY_POOL(recipe->nodes[n].type, pool_format(pool, "%c", name[0]));
    }
    return GNN_OK;
}

// The only one; or the one whose name starts all the others, as karate.mtx does karate_coord.mtx.
static File *main_file(File *const *files, int32_t count) {
    for (int32_t i = 0; i < count; i++) {
        size_t length = stem_length(files[i]);
        int32_t started = 0;
        for (int32_t k = 0; k < count; k++)
            started += k != i && strncmp(files[k]->name, files[i]->name, length) == 0 &&
                       strspn(files[k]->name + length, "_-");
        if (started == count - 1) return files[i];
    }
    return NULL;
}

// ---- Files whose names tell nothing ----

enum { MOST_OPENED = 16 };

// What a table's header says that it is.
typedef struct Signs {
    bool has_ends, has_two_ids, has_ids, has_named_column;
} Signs;

static gnn_status find_signs(Reading *reading, File *file, Signs *signs) {
    const Table *table = &reading->table;
    const char *const *options = reading->options.of;
    size_t notes = reading->dataset->notes.length;
    bool has_end[2] = {false, false};
    FileKind kind;
    *signs = (Signs){0};
    gnn_status status = file_kind(&reading->files, file, &kind);
    if (!status && kind == FILE_TEXT) status = open_table(reading, file, (Dialect){0});
    text_shorten(&reading->dataset->notes, notes);
    file->is_used = false;
    reading->files.current = NULL;
    if (status == GNN_ERROR_MEMORY) return status;
    reading->scratch.error->status = GNN_OK; // what cannot be read is no table
    if (status || kind != FILE_TEXT || table->width < 2 ||
        (!table->names && !table->may_have_header))
        return GNN_OK;
    for (int32_t c = 0; c < table->width; c++) {
        const char *name =
            table->names ? table->names[c] : sampled_cell(table, table->next_sampled, c);
        if (!name) break;
        for (int end = 0; end < 2; end++) {
            has_end[end] |=
                options[OPTION_SENDER + end]
                    ? find_listed(options[OPTION_SENDER + end], name, false) != NULL
                    : name_means(name, MEANS_SENDER + end) || name_mentions(name, MEANS_FROM + end);
        }
        bool is_id = name_means(name, MEANS_ID) || name_ends_with(name, MEANS_KEY);
        signs->has_two_ids |= c == 1 && is_id && signs->has_ids;
        signs->has_ids |= is_id;
        signs->has_named_column |= find_listed(options[OPTION_LABEL], name, false) ||
                                   find_listed(options[OPTION_ID], name, false);
        for (int32_t t = 0; reading->expected && t < reading->expected->type_count; t++) {
            const Header *known = &reading->expected->types[t].features.header;
            signs->has_named_column |= known->count && strcasecmp(known->columns->name, name) == 0;
        }
    }
    signs->has_ends = has_end[0] && has_end[1];
    return GNN_OK;
}

// Leaves it NULL unless just one header has both ends, or else starts with two ids.
static gnn_status find_edges_by_header(Guess *guess, File **edges) {
    File *found[2] = {NULL, NULL};
    int32_t counts[2] = {0, 0};
    for (int32_t i = 0; guess->unnamed_count <= MOST_OPENED && i < guess->unnamed_count; i++) {
        Signs signs;
        TRY(find_signs(guess->reading, guess->unnamed[i], &signs));
        if (signs.has_ends) found[0] = guess->unnamed[i], counts[0]++;
        if (signs.has_two_ids) found[1] = guess->unnamed[i], counts[1]++;
    }
    *edges = counts[0] == 1 ? found[0] : !counts[0] && counts[1] == 1 ? found[1] : NULL;
    return GNN_OK;
}

// Beside edges.csv, another table is taken only if it has a column that was asked for. It might be
// an earlier output.
static gnn_status find_nodes_by_header(Guess *guess, bool takes_any) {
    Recipe *recipe = &guess->recipe;
    File *tables[MOST_OPENED];
    int32_t count = 0, asked = 0;
    bool has_two_kinds = guess->reading->options.of[OPTION_BIPARTITE] != NULL;
    for (int32_t n = 0; n < recipe->node_files; n++) {
        if (recipe->nodes[n].holds <= HOLDS_ANYTHING && !recipe->nodes[n].is_of_graphs)
            return GNN_OK;
    }
    for (int32_t i = 0; guess->unnamed_count <= MOST_OPENED && i < guess->unnamed_count; i++) {
        Signs signs;
        File *file = guess->unnamed[i];
        if (file == recipe->edges->file || strncasecmp(file->name, "predict", 7) == 0) continue;
        TRY(find_signs(guess->reading, file, &signs));
        if (signs.has_named_column && !has_two_kinds && !asked++) count = 0;
        bool is_fit = signs.has_ids && !signs.has_ends && !signs.has_two_ids &&
                      (takes_any || has_two_kinds) && !asked;
        if (signs.has_named_column || is_fit) tables[count++] = file;
    }
    if (count > (has_two_kinds ? 2 : 1) && !asked)
        return REFUSE(guess->reading,
                      "the nodes may be in %s or in %s; name a column of theirs with --label, or "
                      "call the file nodes.csv",
                      tables[0]->path, tables[1]->path);
    for (int32_t i = 0; i < count; i++) {
        dataset_note(guess->reading->dataset, "%s is taken as a table of nodes", tables[i]->path);
        TRY(add_node_file(guess->reading, recipe,
                          (NodeFile){tables[i], HOLDS_ANYTHING, .type = NULL}));
    }
    return GNN_OK;
}

// With no other file, train.txt holds the edges, and valid.txt and test.txt the links that are held
// out.
static bool take_split_links(Guess *guess, EdgeFile *edges) {
    Recipe *recipe = &guess->recipe;
    File *parts[3] = {NULL, NULL, NULL};
    int32_t kept = 0;
    for (int32_t n = 0; n < recipe->node_files; n++) {
        const NodeFile *file = &recipe->nodes[n];
        if (file->holds < HOLDS_TRAIN) continue;
        if (parts[file->holds - HOLDS_TRAIN]) return false;
        parts[file->holds - HOLDS_TRAIN] = file->file;
    }
    if (!*parts) return false;
    for (int32_t n = 0; n < recipe->node_files; n++) {
        if (recipe->nodes[n].holds < HOLDS_TRAIN) recipe->nodes[kept++] = recipe->nodes[n];
    }
    recipe->node_files = kept;
    edges->file = parts[0], edges->held_out[0] = parts[1], edges->held_out[1] = parts[2];
    return true;
}

static gnn_status choose_edges(Guess *guess) {
    enum { MOST_SHOWN = 8 };
    if (!guess->named_count) TRY(take_lettered_relations(guess));
    if (guess->recipe.edge_files) return GNN_OK;
    File **candidates = guess->named_count ? guess->named : guess->unnamed;
    int32_t count = guess->named_count ? guess->named_count : guess->unnamed_count;
    EdgeFile edges = guess->beside;
    edges.file = main_file(candidates, count);
    // A file such as edges_2.csv goes on from edges.csv, so neither has all the edges.
    for (int32_t i = 0; edges.file && i < guess->named_count; i++) {
        const char *rest = candidates[i]->name + stem_length(edges.file);
        if (strcspn(rest, "0123456789") < strcspn(rest, ".") && !guess->reading->is_plain)
            edges.file = NULL;
    }
    if (!count && edges.weights_file) edges.file = edges.weights_file, edges.weights_file = NULL;
    bool is_by_header = !edges.file && !guess->named_count;
    if (is_by_header) TRY(find_edges_by_header(guess, &edges.file));
    if (!edges.file && !count && take_split_links(guess, &edges))
        return add_edge_file(guess->reading, &guess->recipe, edges);
    if (edges.file) {
        TRY(add_edge_file(guess->reading, &guess->recipe, edges));
        return find_nodes_by_header(guess, is_by_header);
    }
    Text paths = {.pool = &guess->reading->scratch};
    for (int32_t i = 0; i < count && i < MOST_SHOWN; i++) text_list(&paths, candidates[i]->path);
    if (!count)
        return REFUSE(guess->reading, "none of its files is named as edges, as edges.csv is; "
                                      "rename one, or write a manifest");
    return REFUSE(guess->reading,
                  "the edges may be in any of %s%s; name one in the path or in a manifest, or join "
                  "them into one file",
                  text_string(&paths), count > MOST_SHOWN ? ", ..." : "");
}

gnn_status read_loose_files(Reading *reading) {
    const Files *files = &reading->files;
    Guess guess = {reading, .named_count = 0};
    if (files->chosen) {
        TRY(add_edge_file(reading, &guess.recipe, (EdgeFile){.file = files->chosen}));
        return follow_recipe(reading, &guess.recipe);
    }
    TRY_POOL(guess.named, pool_array(&reading->scratch, 2 * (int64_t)files->count, sizeof(File *)));
    guess.unnamed = guess.named + files->count;
    reading->has_tables = true; // so that a script's options may yet tell the files apart
    for (int32_t i = 0; i < files->count; i++) TRY(sort_file(&guess, files->items[i]));
    TRY(choose_edges(&guess));
    return follow_recipe(reading, &guess.recipe);
}
