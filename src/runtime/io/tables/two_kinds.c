// One table of edges whose senders and receivers are two kinds of node, as users and films are.
#include <strings.h>

#include "runtime/base/limits.h"
#include "runtime/io/tables/ingredients.h"

// ---- Where it is said ----

// What Neo4j writes in brackets, as in :START_ID(Person); or nothing.
static Phrase id_space(const char *name) {
    const char *open = *name == ':' ? strchr(name, '(') : NULL;
    return open ? phrase("%.*s", (int)strcspn(open + 1, ")"), open + 1) : (Phrase){""};
}

static Phrase kind_in(const char *name) {
    Phrase kind =
        *id_space(name).text ? id_space(name) : phrase("%.*s", (int)length_without_id(name), name);
    for (char *c = kind.text; *c; c++) {
        if (*c == '/' || (unsigned char)*c < ' ') *c = '_';
    }
    return kind;
}

static const EdgeSchema *expected_relation(const Schema *model) {
    for (int32_t s = 0; model && has_node_types(model) && s < model->set_count; s++) {
        if (!strstr(model->edge_sets[s].name, "/rev_")) return &model->edge_sets[s];
    }
    return NULL;
}

// A table of nodes is of the kind whose column it has too, or whose name its own starts with.
static gnn_status find_kind_of(Reading *reading, const char *const columns[2],
                               const char *const kinds[2], NodeFile *file) {
    FileKind file_is;
    TRY(file_kind(&reading->files, file->file, &file_is));
    size_t notes = reading->dataset->notes.length;
    if (file_is == FILE_TEXT) TRY(open_table(reading, file->file, file->dialect));
    text_shorten(&reading->dataset->notes, notes);
    const Table *table = &reading->table;
    for (int end = 0; end < 2; end++) {
        if (strncasecmp(file->file->name, kinds[end], strlen(kinds[end])) == 0)
            file->type = kinds[end];
    }
    for (int32_t c = 0; file_is == FILE_TEXT && table->names && c < table->width; c++) {
        for (int end = 0; end < 2; end++) {
            const char *name = table->names[c], *space = strstr(name, ":ID(");
            bool is_its_id = space ? strcmp(id_space(space).text, kinds[end]) == 0
                                   : *name && strcasecmp(name, columns[end]) == 0;
            if (!is_its_id || (file->type && file->type != kinds[end])) continue;
            file->type = kinds[end];
            if (!file->id.is_given) file->id = (Column){true, NULL, c};
        }
    }
    return GNN_OK;
}

gnn_status find_two_kinds(Reading *reading, const Roles *preview, Recipe *recipe) {
    EdgeFile *edges = recipe->edges;
    const char *columns[2] = {"", ""}, *kinds[2];
    for (int end = 0; preview && end < 2; end++)
        columns[end] = name_of(preview, preview->holder[COLUMN_SENDER + end]);
    bool is_said = reading->options.of[OPTION_BIPARTITE] ||
                   (preview && reading->table.is_bipartite) ||
                   strcmp(id_space(columns[0]).text, id_space(columns[1]).text) != 0;
    if (!is_said || edges->relation || recipe->edge_files > 1) return GNN_OK;
    const EdgeSchema *known = expected_relation(reading->expected);
    bool are_named = *kind_in(columns[0]).text && *kind_in(columns[1]).text &&
                     strcasecmp(kind_in(columns[0]).text, kind_in(columns[1]).text) != 0;
    for (int end = 0; end < 2; end++) {
        const char *kind =
            known ? reading->expected->types[end ? known->receivers : known->senders].name
            : end ? "receiver"
                  : "sender";
        TRY_POOL(kinds[end], pool_string(&reading->scratch,
                                         are_named && !known ? kind_in(columns[end]).text : kind));
    }
    TRY_POOL(edges->relation, pool_format(&reading->scratch, "%s/to/%s", kinds[0], kinds[1]));
    edges->has_two_kinds = true;
    for (int32_t n = 0; n < recipe->node_files; n++) {
        NodeFile *file = &recipe->nodes[n];
        if (!file->type && file->file && !file->is_of_graphs && file->holds < HOLDS_TRAIN)
            TRY(find_kind_of(reading, columns, kinds, file));
    }
    return GNN_OK;
}

gnn_status split_by_type(Reading *reading, const EdgeRows *rows, Edges **lists, int32_t *count) {
    Dataset *dataset = reading->dataset;
    Edges all = **lists, untyped = all;
    Csr groups;
    *count = rows->types.count;
    if (*count > MAX_RELATIONS)
        return REFUSE(reading, "its relations are over the limit of %d", MAX_RELATIONS);
    untyped.types = NULL;
    TRY(csr_group(&reading->scratch, all.types, NULL, all.count, *count, &groups));
    TRY_ARRAY(&reading->scratch, *lists, *count);
    for (int32_t r = 0; r < *count; r++) {
        Edges *own = &(*lists)[r];
        Phrase room;
        const char *name = name_at(rows->type_names, r, &room);
        if (strchr(name, '/'))
            return REFUSE(reading,
                          "the relation '%s' has a slash, which one between two node types cannot",
                          shown_phrase(name).text);
        TRY(allocate_edges_like(dataset, &untyped, groups.start[r + 1] - groups.start[r], own));
        TRY_POOL(own->name,
                 pool_format(&dataset->pool, "%s/%s/%s", dataset->types[all.sender_type].name, name,
                             dataset->types[all.receiver_type].name));
        for (int32_t e = 0; e < own->count; e++)
            copy_edge(dataset->dtype, own, e, &untyped, groups.index[groups.start[r] + e], false);
    }
    release_edge_arrays(&dataset->pool, &all);
    return GNN_OK;
}

// ---- Where it is not ----

static bool names_an_end(const char *name) {
    return name_means(name, MEANS_SENDER) || name_means(name, MEANS_RECEIVER) ||
           name_mentions(name, MEANS_FROM) || name_mentions(name, MEANS_TO) || *name == ':';
}

// As user1 and user2 have, or follower and followee.
static bool have_one_stem(const char *a, const char *b) {
    enum { SHORTEST = 4 };
    size_t lengths[] = {length_without_id(a), length_without_id(b)},
           shortest = lengths[lengths[1] < lengths[0]];
    return shortest < 3 || strncasecmp(a, b, shortest < SHORTEST ? shortest : SHORTEST) == 0 ||
           (shortest >= SHORTEST &&
            strncasecmp(a + lengths[0] - SHORTEST, b + lengths[1] - SHORTEST, SHORTEST) == 0 &&
            strpbrk(a, "_ ") && strpbrk(b, "_ "));
}

// The share of the numbers in a column's range that occur, where they are their own keys.
static gnn_status find_coverage(const Roles *roles, const Series *series, const int32_t *keys,
                                double *share) {
    bool *occurs;
    int32_t count = 0;
    TRY_ZEROS(roles->sheet.pool, occurs, (int64_t)series->most + 1);
    for (int32_t e = 0; e < roles->sheet.rows; e++)
        count += !occurs[keys[e]], occurs[keys[e]] = true;
    pool_release(roles->sheet.pool, occurs);
    *share = count / (series->most - series->least + 1);
    return GNN_OK;
}

// Without names: each column counts through a range of its own, from the same start.
static gnn_status count_apart(const Roles *roles, const Series *a, const Series *b,
                              const Edges *edges, bool *answer) {
    enum { FEWEST = 20, SMALL = 1 << 27 };
    double shorter = fmin(a->most, b->most), longer = fmax(a->most, b->most), shares[2];
    *answer = a->least >= 0 && b->least >= 0 && a->least <= 1 && b->least <= 1 &&
              shorter >= FEWEST && longer >= 1.25 * shorter && longer < SMALL &&
              longer <= 2.0 * edges->count;
    if (!*answer) return GNN_OK;
    TRY(find_coverage(roles, a, edges->senders, &shares[0]));
    TRY(find_coverage(roles, b, edges->receivers, &shares[1]));
    *answer = shares[0] > 0.8 && shares[1] > 0.8;
    return GNN_OK;
}

// Two kinds that are numbered alike meet by chance, in what would be a self-loop.
static bool has_loops(const Edges *edges) {
    int32_t loops = 0;
    for (int32_t e = 0; e < edges->count; e++) loops += edges->senders[e] == edges->receivers[e];
    return loops > 0;
}

static const Series *end_of(const Roles *roles, int end) {
    return series_of(roles, roles->holder[COLUMN_SENDER + end]);
}

// Whether the ends are numbers that overlap, and neither an option nor their names say what they
// are.
static bool are_kinds_open(const Roles *roles) {
    const Series *a = end_of(roles, 0), *b = end_of(roles, 1);
    const Reading *reading = roles->reading;
    if (reading->options.of[OPTION_SENDER] || reading->options.of[OPTION_RECEIVER] ||
        reading->expected || reading->is_plain || has_role(roles, COLUMN_TYPE) || has_words(a) ||
        has_words(b) || a->least > b->most || b->least > a->most)
        return false;
    return !roles->sheet.has_header ||
           !(names_an_end(a->name) || names_an_end(b->name) || have_one_stem(a->name, b->name));
}

static gnn_status ask_for_kinds(const Roles *roles) {
    int32_t ends[] = {roles->holder[COLUMN_SENDER], roles->holder[COLUMN_RECEIVER]};
    Phrase names[2];
    for (int end = 0; end < 2; end++)
        names[end] = roles->sheet.has_header ? shown_phrase(name_of(roles, ends[end]))
                                             : phrase("%d", ends[end]);
    return REFUSE(roles->reading,
                  "%s and %s may number two kinds of node, or one; say --bipartite for two, or "
                  "--sender %s --receiver %s for one",
                  sheet_column_phrase(&roles->sheet, ends[0]).text,
                  sheet_column_phrase(&roles->sheet, ends[1]).text, names[0].text, names[1].text);
}

static bool names_a_product(const Roles *roles) {
    return name_mentions(end_of(roles, 0)->name, MEANS_PRODUCT) !=
           name_mentions(end_of(roles, 1)->name, MEANS_PRODUCT);
}

gnn_status check_one_kind(const Roles *roles, const Edges *edges) {
    const Series *a = end_of(roles, 0), *b = end_of(roles, 1);
    bool may_be_two = false;
    if (!are_kinds_open(roles)) return GNN_OK;
    if (roles->sheet.has_header) {
        may_be_two = (name_ends_with(a->name, MEANS_KEY) && name_ends_with(b->name, MEANS_KEY)) ||
                     names_a_product(roles) || has_loops(edges);
    } else {
        TRY(count_apart(roles, a, b, edges, &may_be_two));
        may_be_two = may_be_two && has_loops(edges);
    }
    return may_be_two ? ask_for_kinds(roles) : GNN_OK;
}

gnn_status check_listed_kind(const Roles *roles, const char *id_name) {
    if (!roles->sheet.has_header || !are_kinds_open(roles)) return GNN_OK;
    bool lists_one_end = false;
    for (int end = 0; id_name && end < 2; end++)
        lists_one_end |=
            strcasecmp(kind_in(id_name).text, kind_in(end_of(roles, end)->name).text) == 0;
    return lists_one_end || names_a_product(roles) ? ask_for_kinds(roles) : GNN_OK;
}
