// What a model needs to know of its data, without any of the rows. A program is traced against a
// schema, and a saved model stores one, so that other data can be brought into the same form.
#pragma once

#include "runtime/data/dataset.h"
#include "runtime/data/seen_examples.h"

// The features of a node type or of a relation.
typedef struct InputSchema {
    int32_t width;
    Header header;
    bool is_read; // the model reads them, so other data must have them
} InputSchema;

typedef enum IdsKept {
    IDS_NONE,     // since no weight has a row for each node
    IDS_COUNTED,  // they are 0, 1, 2 and so on
    IDS_LISTED,   // in `ids`
    IDS_CHECKSUM, // since they are too long to list
} IdsKept;

typedef struct NodeSchema {
    const char *name; // NULL without node types
    int32_t count;
    InputSchema features;
    bool is_sparse; // in the dataset at hand; a file does not store it
    IdsKept ids_kept;
    Names ids;
    uint64_t ids_checksum;
} NodeSchema;

typedef struct EdgeSchema {
    const char *name; // NULL without node types
    int32_t senders, receivers;
    InputSchema features;
    bool is_weighted;
} EdgeSchema;

typedef enum Task {
    TASK_NONE,
    TASK_CLASSIFICATION,
    TASK_BINARY,
    TASK_MULTI_LABEL,
    TASK_REGRESSION,
    TASK_LINK,
    TASKS
} Task;

extern const char *const TASK_NAMES[TASKS + 1], *const ENCODING_NAMES[ENCODINGS + 1];

typedef struct TargetSchema {
    Task task;
    TargetKind kind;
    TargetLevel level;
    bool is_read;      // by the model itself, which then needs the training labels to predict
    bool has_gaps;     // in the dataset at hand; a file does not store it
    int32_t node_type; // the node type that has the targets
    int32_t edge_set;  // or the one that has them
    int32_t link_set;
    int32_t width, classes;
    Header header;
    Names class_names;
    const char *positive;     // the name of one of two classes, or NULL
    const double *references; // of a force field, as in Atoms; or NULL
    double *means, *scales;   // for each column of a regression that was standardized; or NULL
} TargetSchema;

typedef struct ScriptFile {
    const char *name; // from the script's folder
    const char *text;
    size_t length;
} ScriptFile;

typedef struct Script {
    ScriptFile *files; // the script, and then those that it required; none from the prompt
    int32_t file_count;
    const char **arguments; // each "name=value"
    int32_t argument_count;
    int32_t classes; // what gnn.classes was, or 0
    uint64_t seed;
} Script;

struct Schema {
    NodeSchema *types;
    EdgeSchema *edge_sets;
    int32_t type_count, set_count;
    int32_t relations;    // those of a typed graph, or else the edge types
    Names relation_names; // of edge types
    bool reads_edge_types, reads_edge_weights;
    TargetSchema targets;

    Preparation opening, preparation; // before the script's data table, and with it
    int32_t tidiness;                 // the clean-ups that the edges satisfied, as TIDY_ bits
    bool is_double;
    TableOptions table_options;

    // Only a saved model has these.
    Script script;
    const char *split_name; // of the stored split that was used, SEEDED_SPLIT, or NULL
    uint64_t split_seed;
    Seen seen;
    bool has_unknown_past; // it started from weights with no record of the examples seen
};

static inline bool has_node_types(const Schema *schema) {
    return schema->types[0].name != NULL;
}

// The schema of a relation, which is numbered as in MatrixRef.
static inline const EdgeSchema *edge_schema_of(const Schema *schema, int32_t relation) {
    return &schema->edge_sets[has_node_types(schema) ? relation - 1 : 0];
}

static inline bool predicts_classes(const TargetSchema *targets) {
    return targets->task == TASK_CLASSIFICATION || targets->task == TASK_BINARY;
}

// Makes the dataset's schema. The schema points into the dataset, which must outlive it.
gnn_status schema_of_dataset(const Dataset *dataset, Pool *pool, Schema *schema);

// The reverse: fills a new dataset as an outline, which has no rows and points into the schema.
gnn_status dataset_of_schema(const Schema *schema, Dataset *dataset);

// The name of each place in a row: "age", "words[3]", "colour=red" or "opened:trend". It gives NULL
// for an array whose columns have no names.
gnn_status name_places(const Header *header, Pool *pool, const char ***names);
