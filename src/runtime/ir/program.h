// The IR: immutable nodes in a flat array, each after its inputs. Equal nodes are one node.
// A pass rewrites by adding nodes, and what nothing refers to is simply never run.
#pragma once

#include "kernels/backend.h"
#include "runtime/batch/rows.h"
#include "runtime/data/schema.h"

typedef int32_t Value;

enum { NO_VALUE = -1 };

// How reals are stored is for the plan to say.
typedef enum Content { CONTENT_REALS, CONTENT_IDS } Content;

// A value with rows is `width` numbers for each row, however many a batch has. One without rows,
// such as a weight, is a matrix of height x width.
typedef struct Type {
    Content content;
    Rows rows;
    int32_t height, width;
} Type;

typedef struct Node {
    Op op;
    int32_t input_count : 4;
    int32_t sweep : 28; // the one whose step it is, counted from 1; or 0
    Value in[MAX_OP_INPUTS];
    Attributes attributes;
    LinkRef link;
    Type type;
    // The rest is not part of a node's identity.
    int32_t site;  // the script line that it comes from
    bool backward; // made by differentiation
    bool learns;   // depends on a trainable parameter, or on a value whose gradient is wanted
} Node;

typedef struct Program {
    Pool pool;
    const Schema *schema;   // which is all that tracing knows of the data
    const Dataset *dataset; // for the planner, which looks at its ranks and its hubs
    Node *nodes;
    int32_t count;
    Value *table; // a hash table of the nodes
    uint32_t table_size;
    char **sites;
    int32_t site_count;
    double *literals; // the matrices of OP_LITERAL, with padded strides
    int64_t literal_count;
    int64_t streams; // of random numbers, that its nodes have taken
    // What new nodes are marked with.
    int32_t site;
    bool backward;
    // After a failure every new value is value 0, so builders nest, and callers check once.
    gnn_status status;
} Program;

gnn_status program_init(Program *program, const Schema *schema, const Dataset *dataset,
                        const Pool *like);

// Marks the nodes from here on as coming from this place, such as "gcn.lua:3 gcn".
gnn_status program_set_site(Program *program, const char *site);

// Fails the program, with a message that starts with the site's file and line.
gnn_status program_refuse(Program *program, int32_t site, const char *why);

Value program_add(Program *program, Node node);
Value program_find(const Program *program, Node node); // or NO_VALUE

// A copy, since adding nodes moves them.
static inline Node node_of(const Program *program, Value value) {
    return program->nodes[value];
}

static inline Type type_of(const Program *program, Value value) {
    return program->nodes[value].type;
}

static inline bool has_rows(Type type) {
    return type.rows.kind != ROWS_NONE;
}

static inline bool same_type(Type a, Type b) {
    return a.content == b.content && same_rows(a.rows, b.rows) && a.height == b.height &&
           a.width == b.width;
}

static inline Type matrix_type(int32_t height, int32_t width) {
    return (Type){CONTENT_REALS, all_rows(ROWS_NONE), height, width};
}

static inline Type row_type(Rows rows, int32_t width) {
    return (Type){CONTENT_REALS, rows, 1, width};
}

static inline Type with_width(Type type, int32_t width) {
    type.width = width;
    return type;
}
