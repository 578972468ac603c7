// What a user says about a dataset's tables, where their names and cells do not tell enough.
#pragma once

#include <stdbool.h>

#include "runtime/base/text.h"

// Each option is a text. Where it names several things, commas stand between them.
typedef enum TableOption {
    OPTION_LABEL,
    OPTION_ID,
    OPTION_SENDER,
    OPTION_RECEIVER,
    OPTION_WEIGHT,
    OPTION_RELATION,
    OPTION_DROP, // the lists of these three add up
    OPTION_KEEP,
    OPTION_CATEGORIES,
    OPTION_UNKNOWN, // this and the later ones name no columns
    OPTION_DATES,
    OPTION_DECIMAL,
    OPTION_BIPARTITE, // "true", or NULL
    OPTION_TIME,      // the column that a script splits links by, which a table may lack
    TABLE_OPTIONS
} TableOption;

extern const char *const TABLE_OPTION_NAMES[TABLE_OPTIONS];

typedef struct TableOptions {
    const char *of[TABLE_OPTIONS]; // NULL where nothing was said
} TableOptions;

TableOptions table_options_of(const gnn_dataset_options *options);
void set_table_options(gnn_dataset_options *options, const TableOptions *tables);

gnn_status check_table_options(const TableOptions *options, gnn_error *error);

// Fills in what `options` leaves open, with copies from `pool`.
gnn_status add_table_options(TableOptions *options, const TableOptions *weaker, Pool *pool);

// Whether adding `others` to `options` would change nothing.
bool covers_options(const TableOptions *options, const TableOptions *others);

// Returns where the name stands in a comma-separated list, or NULL. The list may be NULL. The name
// may hold commas itself.
const char *find_listed(const char *list, const char *name, bool minds_case);

// Steps through a list. Returns false at its end.
bool next_listed(const char **list, Phrase *item);
