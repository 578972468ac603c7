#include "runtime/planner/explain.h"

#include <math.h>
#include <string.h>

#include "runtime/batch/halo.h"
#include "runtime/schedule/layout.h"
#include "runtime/schedule/schedule.h"

const char *const STAGE_TITLES[STAGE_COUNT] = {
    [STAGE_PREPARE] = "Computed once",
    [STAGE_TRAIN] = "Training step",
    [STAGE_EVALUATE] = "Evaluation",
    [STAGE_GRADIENTS] = "Evaluation with gradients",
};

static Phrase describe_gather(LinkRef link) {
    if (link.matrix.kind == MATRIX_STORED) return phrase("rows in the planned order");
    if (link.matrix.kind == MATRIX_SENT) return phrase("rows for other ranks' halos");
    if (link.matrix.kind == MATRIX_OWN) return phrase("rows without the halo");
    if (link.matrix.kind == MATRIX_MEMBERS) return phrase("from each graph to its nodes");
    if (is_of_entries(link.from))
        return phrase("reorder the edges by %s", link.to == SIDE_ENTRIES             ? "receiver"
                                                 : link.to == SIDE_ENTRIES_BY_COLUMN ? "sender"
                                                                                     : "type");
    if (link.matrix.kind == MATRIX_FEATURES) return phrase("spread over each node's features");
    return phrase("%s's row to each %s", link.from == SIDE_ROWS ? "receiver" : "sender",
                  link.matrix.kind == MATRIX_PAIRS ? "pair" : "edge");
}

static Phrase describe_aggregate(const Node *node) {
    LinkRef link = node->link;
    const char *reducer = OPS[node->op].description;
    if (link.matrix.kind == MATRIX_FEATURES) {
        if (link.from == SIDE_ENTRIES) return phrase("sum of each sparse row");
        return phrase("sparse product with the %sfeatures",
                      link.to == SIDE_ROWS ? "" : "transposed ");
    }
    if (link.matrix.kind == MATRIX_STORED) return phrase("rows in the dataset's order");
    if (link.matrix.kind == MATRIX_SENT) return phrase("%s of what other ranks return", reducer);
    if (link.matrix.kind == MATRIX_MEMBERS) {
        return link.to == SIDE_ROWS ? phrase("%s over each graph", reducer)
                                    : phrase("from each graph to its nodes");
    }
    if (has_groups(link.matrix)) {
        return link.to == SIDE_ROWS ? phrase("%s over a node's edges of each type", reducer)
                                    : phrase("to a node's edges of each type");
    }
    if (is_of_entries(link.to) && is_of_entries(link.from)) return phrase("the same edges' rows");
    if (is_of_entries(link.to)) return phrase("receiver's row to the winning edges");
    const char *weighted =
        has_edge_weights(node->op, node->attributes, node->input_count) ? "weighted " : "";
    if (node->attributes.variant == ADDS_EDGE_WEIGHTS) weighted = "shifted ";
    if (is_of_entries(link.from)) {
        return phrase("%s%s over %s edges", weighted, reducer,
                      link.to == SIDE_ROWS ? "incoming" : "outgoing");
    }
    if (link.from == SIDE_STORED)
        return phrase("%s%s over senders, read where stored", weighted, reducer);
    return phrase("%s%s over %s", weighted, reducer,
                  link.to == SIDE_ROWS ? "senders" : "receivers");
}

Phrase describe_step(const Program *program, const Node *node) {
    Phrase what = phrase("%s", OPS[node->op].description);
    if (node->op == OP_GATHER) what = describe_gather(node->link);
    if (op_has(node->op, IS_AGGREGATE)) what = describe_aggregate(node);
    if (node->op == OP_AGGREGATE_SUM && node->attributes.variant == WITH_SELF) {
        what = phrase("%s, and the node itself", what.text);
    }
    if (op_has(node->op, IS_SOFTMAX))
        what = phrase("%s over %s edges", what.text,
                      node->link.to == SIDE_ROWS ? "incoming" : "outgoing");
    if (has_heads(program, node)) what = phrase("%s, by heads", what.text);
    if (node->op == OP_LINEAR || node->op == OP_MATMUL) {
        const char *third = node->op == OP_LINEAR ? ", add" : ", where active";
        what = phrase("%s from width %d%s%s", what.text, type_of(program, node->in[0]).width,
                      node->input_count == 3 ? third : "",
                      node->attributes.variant == THEN_RELU ? ", relu" : "");
    }
    return node->backward ? phrase("gradient: %s", what.text) : what;
}

int site_column_width(const Program *program) {
    size_t widest = 0;
    for (int32_t i = 0; i < program->site_count; i++) {
        if (strlen(program->sites[i]) > widest) widest = strlen(program->sites[i]);
    }
    return (int)widest;
}

static gnn_status explain_loops(Batch *batch, MatrixRef looped, Text *text) {
    int64_t before, after;
    TRY(batch_count(batch, entries_of(parent_of(looped)), &before));
    TRY(batch_count(batch, entries_of(looped), &after));
    text_add(text, "  self-loops of weight %g added where missing: %lld edges become %lld\n",
             looped.loop_weight, (long long)before, (long long)after);
    return GNN_OK;
}

static bool is_first_to_use_loops(const Plan *plan, Value value) {
    MatrixRef matrix = node_of(plan->program, value).link.matrix;
    if (matrix.kind != MATRIX_LOOPED) return false;
    for (Value v = 0; v < value; v++) {
        if (plan->facts[v].stages && same_matrix(plan->program->nodes[v].link.matrix, matrix)) {
            return false;
        }
    }
    return true;
}

static void explain_change(const char *which, double before, double after, Text *text) {
    if (fabs(after - before) < 0.005) return;
    text_add(text, "    the edges %s go from %.0f%% to %.0f%%\n", which, 100 * before, 100 * after);
}

static void explain_order(const Plan *plan, const NodeOrder *order, Text *text) {
    if (order->kind == ORDER_OWN)
        text_add(text, "  nodes keep their order: no other raises reuse\n");
    if (!order->nodes) return;
    text_add(text, "  nodes reordered by %s%s\n",
             order->kind == ORDER_DEGREE ? "degree" : "community",
             plan->request.settings.order == ORDER_AUTO ? "" : ", as the plan says");
    explain_change(phrase("whose ends are within %d rows", NEAR_ROWS).text, order->before.near,
                   order->after.near, text);
    explain_change("in dense windows", order->before.tiled, order->after.tiled, text);
}

static int32_t reach_of(const Batch *batch, int hops) {
    int32_t count = 0;
    for (int32_t t = 0; t < batch->dataset->type_count; t++) count += batch->types[t].reach[hops];
    return count;
}

static void explain_share(const Batch *batch, Text *text) {
    const Ranks *ranks = batch->dataset->share.ranks;
    if (!ranks) return;
    text_add(text, "  all sizes are those of rank %d of %d\n", ranks->job.rank, ranks->job.count);
    if (!batch->halos) return;
    int32_t halo = 0, interior = 0;
    for (int32_t t = 0; t < batch->dataset->type_count; t++) {
        halo += before_ring(batch, batch->halos[t].received, RINGS);
        for (int ring = 0; ring < RINGS; ring++) interior += batch->halos[t].interior[ring];
    }
    text_add(text, "  its halo has %d nodes; %d of its own need not wait for it\n", halo, interior);
}

static gnn_status explain_graph(const Plan *plan, Batch *batch, Text *text) {
    static const char *const norms[] = {"sym", "both", "right", "left", "sym"};
    const char *when = plan->request.fixed_data ? "once" : "once for each batch";
    text_add(text, "Graph\n  %d nodes%s\n", batch->node_count,
             plan->request.fixed_data ? "" : " in the batch that these sizes are from");
    explain_share(batch, text);
    explain_order(plan, &batch->order, text);
    bool transposes = false;
    for (Value v = 0; v < plan->program->count; v++) {
        const Node *node = &plan->program->nodes[v];
        if (!plan->facts[v].stages) continue;
        if (is_first_to_use_loops(plan, v)) TRY(explain_loops(batch, node->link.matrix, text));
        if (node->op == OP_INPUT && node->attributes.input_kind >= INPUT_NORM_SYM) {
            text_add(text, "  degree norm \"%s\" computed %s\n",
                     norms[node->attributes.input_kind - INPUT_NORM_SYM], when);
        }
        transposes |= is_graph_matrix(node->link.matrix) && node->link.to == SIDE_COLUMNS;
    }
    if (transposes) text_add(text, "  edges transposed %s, for the gradients\n", when);
    if (plan->hops > 0) {
        text_add(text, "  training leaves out rows that cannot reach the loss: %d nodes have one",
                 reach_of(batch, 0));
        for (int h = 1; h <= plan->hops; h++) {
            text_add(text, ", %d are within %d hop%s", reach_of(batch, h), h, h > 1 ? "s" : "");
        }
        text_add(text, "\n");
    }
    return GNN_OK;
}

static const char *row_noun(Rows rows) {
    if (rows.kind == ROWS_NODES || rows.kind == ROWS_EXTENDED || rows.kind == ROWS_SENT)
        return "nodes";
    if (rows.kind == ROWS_GRAPHS) return "graphs";
    if (rows.kind == ROWS_GROUPS) return "groups of edges";
    if (rows.matrix.kind == MATRIX_PAIRS || rows.matrix.kind == MATRIX_COMPLETE) return "pairs";
    return rows.matrix.kind == MATRIX_FEATURES ? "non-zero features" : "edges";
}

static const char *order_of(Rows rows) {
    return rows.kind == ROWS_ENTRIES_BY_COLUMN ? ", by sender"
           : rows.kind == ROWS_ENTRIES_BY_TYPE ? ", by type"
                                               : "";
}

static gnn_status explain_group(const Plan *plan, const Stage *stage, Span span, Batch *batch,
                                Text *text) {
    const Program *program = plan->program;
    int64_t rows;
    if (span.count > 1) {
        Type over = group_type(plan, stage, span);
        TRY(count_rows(batch, over, &rows));
        Phrase extent =
            phrase(" over %lld %s%s", (long long)rows, row_noun(over.rows),
                   span.edges.kind != ROWS_NONE ? " and their edges" : order_of(over.rows));
        text_add(text, "  fused%s:\n", has_rows(over) ? extent.text : "");
    }
    for (int32_t i = span.first; i < span.first + span.count; i++) {
        const Node *node = &program->nodes[stage->steps[i]];
        TRY(count_rows(batch, node->type, &rows));
        text_add(text, "  %s %-*s  %-54s %9lld x %d%s\n", span.count > 1 ? "|" : " ",
                 site_column_width(program), program->sites[node->site],
                 describe_step(program, node).text, (long long)rows, node->type.width,
                 stage->places[stage->steps[i]].local != NOT_LOCAL ? ", not stored"
                 : plan->facts[stage->steps[i]].is_bf16            ? ", bf16"
                                                                   : "");
    }
    return GNN_OK;
}

typedef struct EdgeCost {
    double bytes;
    int32_t values, widest;
} EdgeCost;

static gnn_status cost_of_site(const Plan *plan, const Stage *stage, int32_t site, Batch *batch,
                               EdgeCost *cost) {
    *cost = (EdgeCost){0};
    for (int32_t i = 0; i < stage->step_count; i++) {
        const Node *node = &plan->program->nodes[stage->steps[i]];
        if (node->site != site || !are_entries(node->type.rows) ||
            (node->type.width == 1 && node->type.rows.matrix.kind != MATRIX_COMPLETE) ||
            stage->places[stage->steps[i]].buffer == NO_BUFFER) {
            continue;
        }
        int64_t rows;
        TRY(count_rows(batch, node->type, &rows));
        cost->bytes += (double)rows * stride_of(plan, node->type) *
                       (double)dtype_bytes(dtype_of(plan, stage->steps[i]));
        cost->values++;
        if (node->type.width > cost->widest) cost->widest = node->type.width;
    }
    return GNN_OK;
}

// Values on the edges are what most often fill the memory.
static gnn_status explain_edge_memory(const Plan *plan, Batch *batch, Text *text) {
    const Program *program = plan->program;
    const Stage *stage = &plan->stages[main_stage(plan)];
    const char *title = "Stored for each edge, before buffers are shared\n";
    for (int32_t site = 0; site < program->site_count; site++) {
        EdgeCost cost;
        TRY(cost_of_site(plan, stage, site, batch, &cost));
        if (!cost.values) continue;
        text_add(text, "%s    %-*s  %d array%s, up to width %d: %s\n", title,
                 site_column_width(program), program->sites[site], cost.values,
                 cost.values == 1 ? "" : "s", cost.widest, bytes_phrase(cost.bytes).text);
        title = "";
    }
    return GNN_OK;
}

gnn_status explain_plan(const Plan *plan, Batch *batch, Text *text) {
    const Program *program = plan->program;
    TRY(explain_graph(plan, batch, text));
    if (plan->note_count) text_add(text, "Choices\n");
    for (int32_t site = 0; site < program->site_count; site++) {
        for (int32_t i = 0; i < plan->note_count; i++) {
            if (plan->notes[i].site != site) continue;
            text_add(text, "    %-*s  %s\n", site_column_width(program), program->sites[site],
                     plan->notes[i].text);
        }
    }
    for (int id = 0; id < STAGE_COUNT; id++) {
        const Stage *stage = &plan->stages[id];
        if (stage->step_count) text_add(text, "%s\n", STAGE_TITLES[id]);
        for (int32_t g = 0; g < stage->group_count; g++) {
            TRY(explain_group(plan, stage, stage->groups[g], batch, text));
        }
    }
    TRY(explain_edge_memory(plan, batch, text));
    return text->status;
}
