#include "runtime/columns/leaks.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "runtime/base/limits.h"

// With fewer examples, a column may match the classes by chance.
enum {
    FEWEST = 30,
    FEWEST_OF_A_CLASS = 5,
    MOST_OF_A_CLASS = 1000,
    MOST_CLASSES = 100,
    MOST_TARGETS = 32
};

static const double MISSING = -INFINITY, NEARLY_ALL = 0.99;

// Some examples of each class, by one column of the targets. Amounts are all of class 0.
typedef struct Trial {
    Dataset *dataset;
    Pool *scratch;
    const char *kept, *label; // the name of that column
    int32_t target, classes, count;
    const int32_t *class_of_label; // or -1 for one that is left out; NULL for a column of targets
    int32_t *examples, *class_of;
    int32_t *place_of_node; // among the examples, or -1
    double *values;         // of the column on trial, for each example; NaN where it has none
} Trial;

static double target_of(const Trial *t, int32_t example) {
    return number_at(t->dataset->targets, (int64_t)example * t->dataset->target_width + t->target);
}

static int32_t class_of(const Trial *t, int32_t example) {
    if (t->class_of_label) {
        int32_t label = t->dataset->labels[example];
        return label < 0 ? -1 : t->class_of_label[label];
    }
    return isnan(target_of(t, example)) ? -1 : t->classes > 1 && target_of(t, example) == 1;
}

static gnn_status draw_examples(Trial *t) {
    const Dataset *dataset = t->dataset;
    int32_t sizes[MOST_CLASSES] = {0}, seen[MOST_CLASSES] = {0},
            room = t->classes * MOST_OF_A_CLASS;
    TRY_ARRAY(t->scratch, t->examples, room);
    TRY_ARRAY(t->scratch, t->class_of, room);
    TRY_ARRAY(t->scratch, t->values, room);
    TRY_ARRAY(t->scratch, t->place_of_node, dataset->nodes);
    memset(t->place_of_node, -1, (size_t)dataset->nodes * sizeof *t->place_of_node);
    for (int32_t i = 0; i < dataset->examples; i++) {
        if (class_of(t, i) >= 0) sizes[class_of(t, i)]++;
    }
    for (int32_t i = 0; i < dataset->examples; i++) {
        int32_t c = class_of(t, i);
        if (c < 0 || seen[c]++ % (sizes[c] / MOST_OF_A_CLASS + 1)) continue;
        bool per_graph = dataset->target_level == PER_GRAPH;
        if (dataset->target_level == PER_NODE)
            t->place_of_node[dataset->types[dataset->target_type].first + i] = t->count;
        for (int32_t j = per_graph ? dataset->members.start[i] : 0;
             per_graph && j < dataset->members.start[i + 1]; j++)
            t->place_of_node[dataset->members.index[j]] = t->count;
        t->class_of[t->count] = c;
        t->examples[t->count++] = i;
    }
    return GNN_OK;
}

// ---- Judging a column's values ----

// A class's commonest value, if most have it, and how many have.
typedef struct Vote {
    double value;
    int32_t lead, hits, size;
} Vote;

static void count_votes(const Trial *t, Vote votes[MOST_CLASSES]) {
    memset(votes, 0, (size_t)t->classes * sizeof *votes);
    for (int32_t i = 0; i < t->count; i++) { // by Boyer and Moore's method
        Vote *vote = &votes[t->class_of[i]];
        if (isnan(t->values[i])) continue;
        if (!vote->lead) vote->value = t->values[i];
        vote->lead += vote->value == t->values[i] ? 1 : -1;
        vote->size++;
    }
    for (int32_t i = 0; i < t->count; i++)
        votes[t->class_of[i]].hits += votes[t->class_of[i]].value == t->values[i];
}

static bool is_copy_of_classes(const Trial *t, const Vote *votes) {
    int32_t hits = 0, size = 0, large = 0;
    for (int32_t c = 0; c < t->classes; c++) {
        if (votes[c].size < FEWEST_OF_A_CLASS) continue;
        for (int32_t other = 0; other < c; other++) {
            if (votes[other].size >= FEWEST_OF_A_CLASS && votes[other].value == votes[c].value)
                return false;
        }
        if (votes[c].hits < 0.8 * votes[c].size) return false;
        hits += votes[c].hits, size += votes[c].size, large++;
    }
    return large > 1 && size >= FEWEST && hits >= NEARLY_ALL * size;
}

// As a date of closing is missing for just the accounts that are open. One category of several,
// such as a country, may fairly decide the class.
static bool marks_one_class(const Trial *t, const InputColumn *column, const Vote *votes,
                            int32_t c) {
    const Vote *own = &votes[c], *other = &votes[!c];
    int32_t strays = 0;
    if (column->encoding == ENCODING_CATEGORY && own->value != MISSING &&
        (own->value > column->category_count ||
         strcasecmp(column->categories[(int32_t)own->value - 1], "none") != 0))
        return false;
    for (int32_t i = 0; i < t->count; i++)
        strays += t->class_of[i] != c && t->values[i] == own->value;
    return own->size + other->size >= FEWEST && own->size >= FEWEST_OF_A_CLASS &&
           other->size >= FEWEST_OF_A_CLASS && own->hits >= NEARLY_ALL * own->size &&
           strays <= (1 - NEARLY_ALL) * other->size;
}

// As the step at which a fraud took place is -1 for every honest account, and for some others. A
// flag that one class always has may fairly be a condition of it.
static bool is_filled_for_one_class(const Trial *t, const InputColumn *column, const Vote *votes,
                                    int32_t c) {
    enum { MANY_VALUES = 5 };
    const Vote *own = &votes[c], *other = &votes[!c];
    double values[MANY_VALUES];
    int32_t filled = 0, distinct = 0;
    for (int32_t i = 0; i < t->count; i++) {
        if (t->class_of[i] == c || isnan(t->values[i]) || t->values[i] == own->value) continue;
        int32_t k = 0;
        while (k < distinct && values[k] != t->values[i]) k++;
        if (k == distinct && distinct < MANY_VALUES) values[distinct++] = t->values[i];
        filled++;
    }
    double share = filled / fmax(other->size, 1);
    bool is_a_mark =
        own->value == MISSING || (column->encoding != ENCODING_CATEGORY && distinct == MANY_VALUES);
    return is_a_mark && own->hits >= 0.999 * own->size && filled >= FEWEST && share >= 0.2 &&
           pow(1 - share, own->size) < 1e-9;
}

static bool is_copy_of_amounts(const Trial *t) {
    int32_t size = 0, hits = 0;
    for (int32_t i = 0; i < t->count; i++) {
        double target = target_of(t, t->examples[i]);
        if (!isfinite(t->values[i]) || target == 0) continue; // zeros agree by chance
        size++;
        hits += fabs(t->values[i] - target) <= 1e-6 * fabs(target);
    }
    return size >= FEWEST && hits >= NEARLY_ALL * size;
}

static gnn_status judge(const Trial *t, const InputColumn *column, const char *owner) {
    Vote votes[MOST_CLASSES];
    Phrase how = {""}, room;
    if (t->classes > 1) count_votes(t, votes);
    if (t->classes > 1 ? is_copy_of_classes(t, votes)
                       : column->encoding == ENCODING_NUMBERS && is_copy_of_amounts(t))
        how = phrase("it is a copy");
    bool is_binary = t->classes == 2 && (!t->class_of_label || t->dataset->classes == 2);
    for (int32_t c = 0; is_binary && !*how.text && c < 2; c++) {
        bool is_exact = votes[c].size && marks_one_class(t, column, votes, c);
        if (!is_exact && !(votes[c].size && is_filled_for_one_class(t, column, votes, c))) continue;
        Phrase value = votes[c].value == MISSING              ? phrase("missing")
                       : column->encoding == ENCODING_NUMBERS ? phrase("%g", votes[c].value)
                                                              : phrase("the same");
        how = phrase("it is %s %s the class is '%.40s'", value.text,
                     is_exact ? "just where" : "wherever",
                     shown_phrase(name_at(t->dataset->class_names, c, &room)).text);
    }
    if (!*how.text) return GNN_OK;
    Phrase name = shown_phrase(column->name);
    TRY_POOL(t->dataset->leak,
             pool_format(
                 &t->dataset->pool,
                 "the %scolumn '%s' gives the label away: %s. Leave it out with --drop %s, or add "
                 "--keep %s if it is known before the label is",
                 owner, name.text, how.text, name.text, name.text));
    return GNN_OK;
}

// ---- The columns ----

static bool is_on_trial(const Trial *t, const InputColumn *column) {
    return *column->name && !t->dataset->leak && !find_listed(t->kept, column->name, false) &&
           (is_scalar(column) || column->encoding == ENCODING_CATEGORY);
}

static double value_of(const InputColumn *column, double cell, double next) {
    bool is_missing =
        column->encoding == ENCODING_CATEGORY ? cell == 0 : column->has_gaps && next != 0;
    return is_missing ? MISSING : cell;
}

static double feature_at(const Features *x, int64_t id, int32_t place) {
    if (!is_sparse(x)) return number_at(x->values, id * x->stride + place);
    int32_t low = x->sparse.start[id], high = x->sparse.start[id + 1], end = high;
    while (low < high) {
        int32_t middle = low + (high - low) / 2;
        if (x->sparse.index[middle] < place) low = middle + 1;
        if (x->sparse.index[middle] >= place) high = middle;
    }
    return low < end && x->sparse.index[low] == place ? number_at(x->values, low) : 0;
}

// A graph has a value only where all its nodes agree. Returns whether they do.
static bool gather_from_nodes(const Trial *t, const NodeType *type, const InputColumn *column,
                              int32_t place) {
    const Csr *members = &t->dataset->members;
    bool per_graph = t->dataset->target_level == PER_GRAPH;
    for (int32_t i = 0; i < t->count; i++) {
        int32_t example = t->examples[i],
                count = per_graph ? members->start[example + 1] - members->start[example] : 1;
        t->values[i] = NAN;
        for (int32_t k = 0; k < count; k++) {
            int32_t id =
                per_graph ? members->index[members->start[example] + k] - type->first : example;
            if (id < 0 || id >= type->count) continue;
            double value = value_of(column, feature_at(&type->features, id, place),
                                    feature_at(&type->features, id, place + column->width - 1));
            if (!isnan(t->values[i]) && t->values[i] != value) return false;
            t->values[i] = value;
        }
    }
    return true;
}

static gnn_status try_nodes(const Trial *t, const NodeType *type) {
    for (int32_t c = 0, place = 0; c < type->header.count;
         place += type->header.columns[c++].width) {
        const InputColumn *column = &type->header.columns[c];
        if (is_on_trial(t, column) && gather_from_nodes(t, type, column, place))
            TRY(judge(t, column, ""));
    }
    return GNN_OK;
}

// That edges tell a node's class is the point of a graph. So only one that is named for the label
// is suspect, as a payment's is_fraud is for an account's.
static bool shares_a_word(const char *label, const char *name) {
    enum { SHORTEST = 4 };
    for (const char *at = label; *at;) {
        size_t length = 1;
        while (isalpha((unsigned char)at[length]) &&
               !(isupper((unsigned char)at[length]) && islower((unsigned char)at[length - 1])) &&
               isalpha((unsigned char)*at))
            length++;
        for (const char *place = name; length >= SHORTEST && *place; place++) {
            if (strncasecmp(place, at, length) == 0) return true;
        }
        at += length;
    }
    return false;
}

enum { AT_SENDER = 1, AT_RECEIVER = 2 };

// Each example gets the largest value of its edges.
static void gather_from_edges(const Trial *t, const EdgeSet *set, const int32_t *ids,
                              const InputColumn *column, int32_t place, int ends) {
    const Csr *edges = &t->dataset->edges;
    for (int32_t i = 0; i < t->count; i++) t->values[i] = NAN;
    for (int32_t node = 0; node < edges->rows; node++) {
        for (int32_t j = edges->start[node]; j < edges->start[node + 1]; j++) {
            int32_t at[] = {ends & AT_SENDER ? t->place_of_node[edges->index[j]] : -1,
                            ends & AT_RECEIVER ? t->place_of_node[node] : -1};
            int64_t e = ids[j] - set->first, cell = e * set->attr_width + place;
            for (int k = 0; k < 2 && e >= 0 && e < set->count; k++) {
                if (at[k] < 0) continue;
                t->values[at[k]] = fmax(t->values[at[k]],
                                        value_of(column, number_at(set->attr, cell),
                                                 number_at(set->attr, cell + column->width - 1)));
            }
        }
    }
}

static gnn_status try_edges(const Trial *t, const EdgeSet *set) {
    const int32_t *ids = NULL;
    for (int32_t c = 0, place = 0; c < set->header.count; place += set->header.columns[c++].width) {
        const InputColumn *column = &set->header.columns[c];
        for (int ends = AT_SENDER; ends <= (AT_SENDER | AT_RECEIVER); ends++) {
            if (!is_on_trial(t, column) || !shares_a_word(t->label, column->name)) break;
            if (!ids) TRY(dataset_edge_ids(t->dataset, t->scratch, &ids));
            gather_from_edges(t, set, ids, column, place, ends);
            TRY(judge(t, column, "edges' "));
        }
    }
    return GNN_OK;
}

// Where the examples are these edges.
static gnn_status try_own_columns(const Trial *t, const EdgeSet *set) {
    for (int32_t c = 0, place = 0; c < set->header.count; place += set->header.columns[c++].width) {
        const InputColumn *column = &set->header.columns[c];
        if (!is_on_trial(t, column)) continue;
        for (int32_t i = 0; i < t->count; i++) {
            int64_t cell = (int64_t)t->examples[i] * set->attr_width + place;
            t->values[i] = value_of(column, number_at(set->attr, cell),
                                    number_at(set->attr, cell + column->width - 1));
        }
        TRY(judge(t, column, ""));
    }
    return GNN_OK;
}

static gnn_status try_columns(Trial *t) {
    const Dataset *dataset = t->dataset;
    TRY(draw_examples(t));
    if (dataset->target_level == PER_EDGE)
        return try_own_columns(t, &dataset->edge_sets[dataset->target_set]);
    for (int32_t k = 0; k < dataset->type_count; k++) {
        if (dataset->target_level == PER_GRAPH || k == dataset->target_type)
            TRY(try_nodes(t, &dataset->types[k]));
    }
    for (int32_t s = 0; s < dataset->set_count; s++) TRY(try_edges(t, &dataset->edge_sets[s]));
    return GNN_OK;
}

// Of many classes, the first that are large enough. They tell nothing if most rows are in small
// ones.
static gnn_status try_classes(Trial *t) {
    const Dataset *dataset = t->dataset;
    int32_t *table, rows[2] = {0, 0};                // in small classes and in large ones
    if (dataset->classes > MAX_WIDTH) return GNN_OK; // so they are amounts
    TRY_ZEROS(t->scratch, table, dataset->classes);
    for (int32_t i = 0; i < dataset->examples; i++) {
        if (dataset->labels[i] >= 0) table[dataset->labels[i]]++;
    }
    t->class_of_label = table, t->classes = 0;
    for (int32_t c = 0; c < dataset->classes; c++) {
        bool is_large = table[c] >= FEWEST_OF_A_CLASS;
        rows[is_large] += table[c];
        table[c] = is_large && t->classes < MOST_CLASSES ? t->classes++ : -1;
    }
    return t->classes > 1 && rows[true] >= rows[false] ? try_columns(t) : GNN_OK;
}

// Whole numbers that may be classes or amounts are tried as both.
gnn_status find_leak(Dataset *dataset, const char *kept, Pool *scratch) {
    const Header *names = &dataset->target_header;
    int32_t columns = dataset->target_kind == TARGETS_INTEGER && dataset->classes == 2
                          ? 0
                          : dataset->target_width;
    for (int32_t k = dataset->labels ? -1 : 0; k < columns && k < MOST_TARGETS; k++) {
        Pool own = pool_like(scratch);
        int32_t target = k < 0 ? 0 : k;
        Trial trial = {
            dataset, &own,
            kept,    names->count == dataset->target_width ? names->columns[target].name : "label",
            target,  .classes = dataset->target_kind == TARGETS_MULTI_LABEL ? 2 : 1};
        gnn_status status = k < 0 ? try_classes(&trial) : try_columns(&trial);
        pool_clear(&own);
        TRY(status);
    }
    return GNN_OK;
}
