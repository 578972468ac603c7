#include "runtime/ir/program.h"

#include <string.h>

#include "kernels/hash.h"
#include "runtime/ir/gradient_rules.h"

enum { IDENTITY_BYTES = offsetof(Node, site) };
_Static_assert(IDENTITY_BYTES == 120, "nodes are compared as bytes, so they must have no padding");

static Value *slot_for(const Program *program, const Node *node) {
    uint64_t words[IDENTITY_BYTES / 8], hash = 0;
    memcpy(words, node, sizeof words);
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) hash = mix64(hash + words[i]);
    for (;; hash++) {
        Value *slot = &program->table[hash % program->table_size];
        if (*slot == NO_VALUE) return slot;
        // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): 0 and -0 are to differ
        if (memcmp(&program->nodes[*slot], node, IDENTITY_BYTES) == 0) return slot;
    }
}

static gnn_status make_room(Program *program) {
    if (program->count >= limit_of(&program->pool, LIMIT_OPERATIONS)) {
        return FAIL(program->pool.error, GNN_ERROR_SCRIPT,
                    "the model is too large: it takes more than %d operations, which is the limit "
                    "'operations'",
                    program->count);
    }
    TRY_RESERVE(&program->pool, program->nodes, program->count + 1);
    if (2 * (uint32_t)program->count < program->table_size) return GNN_OK;
    uint32_t size = program->table_size ? 4 * program->table_size : 1024;
    Value *old = program->table;
    TRY_ARRAY(&program->pool, program->table, size);
    pool_release(&program->pool, old);
    program->table_size = size;
    for (uint32_t i = 0; i < size; i++) program->table[i] = NO_VALUE;
    for (Value v = 0; v < program->count; v++) *slot_for(program, &program->nodes[v]) = v;
    return GNN_OK;
}

Value program_find(const Program *program, Node node) {
    return *slot_for(program, &node);
}

Value program_add(Program *program, Node node) {
    if (!program->status) program->status = make_room(program);
    if (program->status) return 0;
    Value *slot = slot_for(program, &node);
    if (*slot != NO_VALUE) return *slot;
    node.site = program->site;
    node.backward = program->backward;
    if (node.op != OP_PARAMETER) node.learns = node.op == OP_WATCHED;
    for (int k = 0; k < node.input_count && GRADIENT_RULES[node.op]; k++) {
        node.learns |= program->nodes[node.in[k]].learns;
    }
    program->nodes[program->count] = node;
    return *slot = program->count++;
}

gnn_status program_set_site(Program *program, const char *site) {
    for (program->site = program->site_count - 1; program->site >= 0; program->site--) {
        if (strcmp(program->sites[program->site], site) == 0) return GNN_OK;
    }
    program->site = 0;
    TRY_RESERVE(&program->pool, program->sites, program->site_count + 1);
    TRY_POOL(program->sites[program->site_count], pool_string(&program->pool, site));
    program->site = program->site_count++;
    return GNN_OK;
}

gnn_status program_refuse(Program *program, int32_t site, const char *why) {
    const char *text = program->sites[site], *label = strrchr(text, ' ');
    return program->status = FAIL(program->pool.error, GNN_ERROR_SCRIPT, "%.*s%s%s",
                                  label ? (int)(label - text) : 0, text, label ? ": " : "", why);
}

gnn_status program_init(Program *program, const Schema *schema, const Dataset *dataset,
                        const Pool *like) {
    *program = (Program){.pool = pool_like(like), .schema = schema, .dataset = dataset};
    TRY(program_set_site(program, ""));
    program_add(program, (Node){.op = OP_CONSTANT, .type = matrix_type(1, 1)});
    return program->status;
}
