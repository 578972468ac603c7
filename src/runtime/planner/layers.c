#include "runtime/planner/layers.h"

#include "runtime/plan/rewrite.h"
#include "runtime/planner/planner.h"

// Whether input k is read at other nodes than the row's own.
static bool is_one_hop_away(const Node *node, int k) {
    if (class_of_op(node->op) != CLASS_LINKED) return false;
    if (node->link.matrix.kind == MATRIX_PAIRS) return k < (op_has(node->op, IS_SCORE) ? 2 : 1);
    return is_graph_matrix(node->link.matrix) && node->link.from == SIDE_COLUMNS &&
           k == (op_has(node->op, IS_SCORE) ? 1 : 0);
}

static bool ends_pass(const Cut *cut, const Node *node, int k) {
    return is_one_hop_away(node, k) && (!cut->is_whole || node->link.matrix.kind == MATRIX_PAIRS);
}

static bool reads_edges(const Node *node) {
    return class_of_op(node->op) == CLASS_LINKED && is_graph_matrix(node->link.matrix);
}

// Training is on a batch, whose statistics are wanted. Evaluation has no batches that matter.
typedef enum Counting { FOR_TRAINING, FOR_EVALUATION, FOR_PASSES } Counting;

static const char *why_not_sampled(const Program *program, const Node *node, Counting counting) {
    if (node->op == OP_GRADIENT) return "gnn.gradient";
    if (node->op == OP_PICK) return "g:argmax and g:argmin";
    if (op_has(node->op, IS_SOFTMAX) && node->link.to == SIDE_COLUMNS) return "a softmax by sender";
    if (reads_edges(node) && node->link.to == SIDE_COLUMNS) return "a sum over a reversed graph";
    if (node->link.matrix.kind == MATRIX_MEMBERS) return "pooling";
    if (node->link.matrix.kind == MATRIX_COMPLETE) return "g:complete()";
    if (counting == FOR_TRAINING) return NULL;
    if (node->op == OP_SHUFFLE) return "x:shuffle_rows() outside training";
    bool sums_rows = op_has(node->op, SUMS_OVER_ROWS) && has_rows(type_of(program, node->in[0]));
    bool counts_rows = node->op == OP_INPUT && node->attributes.input_kind == INPUT_ROW_COUNT;
    return sums_rows || counts_rows ? "a sum, mean or count of all rows" : NULL;
}

static gnn_status mark_inputs(const Program *program, Value root, Pool *pool, bool **marks) {
    TRY_ZEROS(pool, *marks, root + 1);
    (*marks)[root] = true;
    for (Value v = root; v >= 0; v--) {
        for (int k = 0; (*marks)[v] && k < program->nodes[v].input_count; k++)
            (*marks)[program->nodes[v].in[k]] = true;
    }
    return GNN_OK;
}

// For passes, going from nodes to pairs counts as a hop too.
static gnn_status find_depth(Program *program, Value value, Counting counting, Pool *pool,
                             int *depth) {
    bool *is_used;
    int32_t *depths;
    TRY(mark_inputs(program, value, pool, &is_used));
    TRY_ZEROS(pool, depths, value + 1);
    for (Value v = 0; v <= value; v++) {
        const Node *node = &program->nodes[v];
        const char *why = is_used[v] ? why_not_sampled(program, node, counting) : NULL;
        if (why) {
            const char *message;
            TRY_POOL(message, pool_format(pool,
                                          "a model that is trained on samples cannot use %s, which "
                                          "needs the whole graph at once",
                                          why));
            return program_refuse(program, node->site, message);
        }
        depths[v] = reads_edges(node);
        for (int k = 0; k < node->input_count; k++) {
            int32_t hop = node->link.matrix.kind != MATRIX_PAIRS || counting == FOR_PASSES;
            int32_t own = depths[node->in[k]] + (is_one_hop_away(node, k) ? hop : 0);
            if (own > depths[v]) depths[v] = own;
        }
    }
    *depth = depths[value];
    return GNN_OK;
}

gnn_status count_hops(Program *program, Value value, bool is_training, Pool *scratch, int *hops) {
    TRY(program->status);
    gnn_status status =
        find_depth(program, value, is_training ? FOR_TRAINING : FOR_EVALUATION, scratch, hops);
    program->status = GNN_OK;
    return status;
}

static gnn_status copy_node(const Program *from, Value value, Value *copies, Program *to) {
    Node node = node_of(from, value);
    TRY(program_set_site(to, from->sites[node.site]));
    to->literals = from->literals, to->literal_count = from->literal_count; // a copy adds none
    for (int k = 0; k < node.input_count; k++) node.in[k] = copies[node.in[k]];
    copies[value] = program_add(to, node);
    return to->status;
}

static gnn_status copy_program(const Program *from, Value *output, Program *to) {
    bool *is_used;
    Value *copies;
    TRY(mark_inputs(from, *output, &to->pool, &is_used));
    TRY_ARRAY(&to->pool, copies, *output + 1);
    for (Value v = 0; v <= *output; v++) {
        if (is_used[v]) TRY(copy_node(from, v, copies, to));
    }
    *output = copies[*output];
    return GNN_OK;
}

// As late as it can be, which keeps the fewest values.
static void choose_passes(const Cut *cut, Value output) {
    for (Value v = 0; v <= output; v++) cut->pass_of[v] = v == output ? cut->last_pass : INT32_MAX;
    for (Value v = output; v >= 0; v--) {
        const Node *node = &cut->program.nodes[v];
        for (int k = 0; cut->pass_of[v] != INT32_MAX && k < node->input_count; k++) {
            int32_t latest = cut->pass_of[v] - ends_pass(cut, node, k);
            if (latest < cut->pass_of[node->in[k]]) cut->pass_of[node->in[k]] = latest;
        }
    }
}

static gnn_status keep(Cut *cut, Value value, int32_t read_in) {
    if (cut->kept_as[value] >= 0) return GNN_OK; // for a later pass
    TRY_RESERVE(&cut->program.pool, cut->kept, cut->kept_count + 1);
    cut->kept[cut->kept_count] =
        (Kept){value, type_of(&cut->program, value), cut->pass_of[value], read_in};
    cut->kept_as[value] = cut->kept_count++;
    return GNN_OK;
}

// Pairs are scored a few at a time, with only their own nodes.
static gnn_status check_decoder(Cut *cut, Value output) {
    for (Value v = 0; cut->is_whole && cut->last_pass && v <= output; v++) {
        const Node *node = &cut->program.nodes[v];
        if (cut->pass_of[v] == cut->last_pass && why_not_sampled(&cut->program, node, FOR_PASSES))
            return program_refuse(
                &cut->program, node->site,
                "a decoder cannot use a sum, mean or count of all rows, other than "
                "through the rows of its pairs' nodes");
    }
    return GNN_OK;
}

gnn_status cut_init(Cut *cut, const Program *program, ValueList values, bool is_whole,
                    PlanRequest request) {
    *cut = (Cut){.is_whole = is_whole};
    TRY(program_init(&cut->program, program->schema, program->dataset, &program->pool));
    Value output = NO_VALUE;
    for (int i = 0; i < values.count; i++) {
        Value copy = values.items[i];
        TRY(copy_program(program, &copy, &cut->program));
        output = i ? ir_concat(&cut->program, output, copy) : copy;
    }
    request.outputs[STAGE_EVALUATE] = (ValueList){&output, 1};
    TRY(arrange_program(&cut->plan, &cut->program, request));
    output = plan_output(&cut->plan, STAGE_EVALUATE, 0);
    Pool *pool = &cut->program.pool;
    cut->last_pass = type_of(&cut->program, output).rows.matrix.kind == MATRIX_PAIRS;
    if (!is_whole) TRY(find_depth(&cut->program, output, FOR_PASSES, pool, &cut->last_pass));
    TRY_ARRAY(pool, cut->pass_of, output + 1);
    TRY_ARRAY(pool, cut->kept_as, output + 1);
    for (Value v = 0; v <= output; v++) cut->kept_as[v] = -1;
    choose_passes(cut, output);
    TRY(check_decoder(cut, output));
    return keep(cut, output, cut->last_pass + 1);
}

void cut_free(Cut *cut) {
    pool_clear(&cut->plan.pool);
    pool_clear(&cut->program.pool);
}

// What the dataset or a parameter already has for every node is not kept again.
static bool is_read_back(const Cut *cut, Value value, int32_t pass) {
    const Node *node = &cut->program.nodes[value];
    bool is_stored = node->op == OP_INPUT || node->op == OP_DENSIFY ||
                     (node->op == OP_GATHER && node->link.matrix.kind == MATRIX_STORED);
    return node->type.rows.kind == ROWS_NODES && !is_stored && cut->pass_of[value] < pass;
}

static Value read_back(Program *program, Type type, int32_t number) {
    LinkRef link = link_between(matrix_for(MATRIX_STORED, type.rows.type), SIDE_ROWS, SIDE_COLUMNS),
            own = link;
    own.matrix.relation = number + 1;
    Value rows = ir_input(program, INPUT_FEATURES, own,
                          row_type(rows_of_side(link, SIDE_COLUMNS), type.width));
    return ir_gather(program, link, rows);
}

gnn_status cut_pass(Cut *cut, int32_t pass, Program *program, PlanRequest *request) {
    Value count = cut->kept[0].value + 1, *copies, *results;
    bool *is_used;
    TRY_ZEROS(&program->pool, is_used, count);
    TRY_ARRAY(&program->pool, copies, count);
    TRY_ARRAY(&program->pool, results, cut->kept_count);
    for (int32_t i = 0; i < cut->kept_count; i++)
        is_used[cut->kept[i].value] = cut->kept[i].made_in == pass;
    for (Value v = count - 1; v >= 0; v--) {
        const Node *node = &cut->program.nodes[v];
        for (int k = 0; is_used[v] && !is_read_back(cut, v, pass) && k < node->input_count; k++)
            is_used[node->in[k]] = true;
    }
    int made = request->layers = 0;
    for (Value v = 0; v < count; v++) {
        if (!is_used[v]) continue;
        if (is_read_back(cut, v, pass)) {
            TRY(keep(cut, v, pass));
            copies[v] = read_back(program, type_of(&cut->program, v), cut->kept_as[v]);
        } else {
            TRY(copy_node(&cut->program, v, copies, program));
            request->layers |= reads_edges(&cut->program.nodes[v]);
        }
    }
    for (int32_t i = 0; i < cut->kept_count; i++) {
        if (cut->kept[i].made_in != pass) continue;
        Value all = copies[cut->kept[i].value];
        results[made++] =
            request->is_sampled ? ir_unary(program, OP_COPY, ir_take(program, all, 0), 0) : all;
    }
    request->outputs[STAGE_EVALUATE] = (ValueList){results, made};
    request->skipped |= 1U << PASS_ORDER; // it would move products back across the cuts
    return program->status;
}
