// What each column of a table is for. That is decided here alone, from the user's options, a saved
// model's schema, the header and the whole of each column. docs/tables.md gives the rules.
#pragma once

#include "runtime/base/words.h"
#include "runtime/io/tables/recipe.h"
#include "runtime/io/text/sheet.h"

typedef enum ColumnRole {
    COLUMN_FREE, // no role has been given yet
    COLUMN_UNUSED,
    COLUMN_ID,
    COLUMN_SENDER,
    COLUMN_RECEIVER,
    COLUMN_TYPE,
    COLUMN_GRAPH,
    COLUMN_WEIGHT,
    COLUMN_DIRECTION,
    COLUMN_SPLIT,
    COLUMN_TRAIN_MASK,
    COLUMN_VAL_MASK,
    COLUMN_TEST_MASK,
    COLUMN_LABEL,
    COLUMN_FEATURE,
    COLUMN_ROLES
} ColumnRole;

enum { NO_COLUMN = -1 };

typedef struct ColumnSet {
    int32_t *items, count;
} ColumnSet;

typedef struct Roles {
    Reading *reading;
    File *file;
    Sheet sheet;
    ColumnRole *of;
    const char **reasons;         // why each is unused
    int32_t holder[COLUMN_ROLES]; // the first column with each role, or NO_COLUMN
    ColumnSet labels, features;
    Text notes;
    const char *label_doubt; // a message, where several columns may be the label
    bool is_id_guessed;
    bool is_stale; // the table must be read again, with some column in another form
} Roles;

typedef gnn_status Decide(Roles *roles, const void *spec);

Decide decide_node_roles; // by a NodeFile
Decide decide_edge_roles; // by an EdgeFile

// ---- From table_reading.c ----

// Reads the whole table, in the scratch pool. It stays open as reading->table.
gnn_status read_table(Reading *reading, File *file, Dialect dialect, Decide *decide,
                      const void *spec, Roles *roles);

// Like read_table, but reads only the first rows and leaves no notes. `is_decided` tells whether
// those rows were enough to decide the roles.
gnn_status preview_table(Reading *reading, File *file, Dialect dialect, Decide *decide,
                         const void *spec, Roles *roles, bool *is_decided);

// Adds the columns to what `gnnrun info` tells. Call it before their cells are used up.
gnn_status summarize_columns(const Roles *roles, bool is_of_edges);

// Fails if an option names a column that no table has.
gnn_status check_options_matched(Reading *reading);

// ---- From roles.c, for the Decide functions ----

static inline Series *series_of(const Roles *roles, int32_t column) {
    return &roles->sheet.columns[column];
}

static inline const char *name_of(const Roles *roles, int32_t column) {
    return roles->sheet.columns[column].name;
}

static inline bool is_free(const Roles *roles, int32_t column) {
    return roles->of[column] == COLUMN_FREE;
}

static inline bool has_role(const Roles *roles, ColumnRole role) {
    return roles->holder[role] != NO_COLUMN;
}

gnn_status give_role(Roles *roles, int32_t column, ColumnRole role);
void leave_unused(Roles *roles, int32_t column, const char *reason);
int32_t first_free(const Roles *roles); // or NO_COLUMN
int32_t count_free(const Roles *roles);

// Returns where the list names the column, or NULL. Without a header, a column goes by its number.
const char *find_column_in(const Roles *roles, const char *list, int32_t column);
bool is_in_option(const Roles *roles, TableOption option, int32_t column);

void drop_columns(Roles *roles, const char *own_list);

// These return the column that an option or a name stands for if the table has it, or `otherwise`.
Column column_of_option(const Roles *roles, TableOption option, Column otherwise);
Column column_named(const Roles *roles, const char *name, Column otherwise);

// Gives the role to the given column, or else to the free one whose name has the meaning, if there
// is one.
gnn_status take_column(Roles *roles, Column given, Meaning meaning, ColumnRole role);
gnn_status take_listed(Roles *roles, ColumnList list, ColumnRole role);

// Gives the role to each of a saved model's columns that the table has, and reads it as in
// training.
gnn_status take_expected(Roles *roles, const Header *expected, ColumnRole role);

// Whether the column holds whole numbers or words, as a column of ids does.
bool may_hold_ids(const Series *series);

// Takes each free column as a feature or leaves it unused, and settles the kinds of all features.
// A plain reading of edges takes only those that are named as features.
gnn_status choose_features(Roles *roles, bool takes_free, bool is_of_edges);

// ---- From label_roles.c. `expected` is a saved model's, or NULL. ----

gnn_status take_given_labels(Roles *roles, const NodeFile *file, const TargetSchema *expected);
gnn_status guess_labels(Roles *roles, const NodeFile *file);
void settle_label_kind(Roles *roles, const TargetSchema *expected);
gnn_status take_split(Roles *roles, const NodeFile *file);

// ---- From table_features.c ----

// Some features of one table. `rows` has the table's row for each row of the result, or -1; NULL
// stands for 0, 1, 2 and so on.
typedef struct FeatureSource {
    Roles *roles;
    const int32_t *rows;
} FeatureSource;

// Fails if a cell of some feature is not of its column's kind.
gnn_status check_features(const Roles *roles);

// Fails if the run's dtype would round most of a column's differences away.
gnn_status check_precision(const Roles *roles, int32_t column);

Convention convention_of(const Series *series);

// Finds two names that differ only in case or in a last full stop, as "Cat" and "cat." do.
bool find_twins(const char *const *names, int32_t count, Phrase twins[2]);

// Packs the feature columns into one matrix in the dataset's pool, and uses up their cells. The
// header gets the columns of each table that names them.
gnn_status pack_features(const FeatureSource *sources, int32_t count, int64_t rows, Header *header,
                         void **values, int32_t *width);

// The name that a cell stands for: without a spreadsheet's apostrophe, and 7 for 7.0.
const char *name_in_cell(const char *cell, Phrase *room);
