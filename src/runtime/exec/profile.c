#include "runtime/exec/profile.h"

#include "runtime/exec/offload.h"
#include "runtime/planner/explain.h"

typedef struct Part {
    const char *name;
    size_t bytes;
} Part;

// The parts end with one that has no name.
static void report_parts(const char *title, const Part *parts, Text *text) {
    double peak = 0;
    text_add(text, "%s\n", title);
    for (const Part *part = parts; part->name; part++) {
        text_add(text, "  %-26s %10s\n", part->name, bytes_phrase((double)part->bytes).text);
        peak += (double)part->bytes;
    }
    text_add(text, "  %-26s %10s", "peak", bytes_phrase(peak).text);
}

static void report_memory(const Instance *instance, Text *text) {
    const Offload *o = instance->offload;
    const Part arena = {"arena", instance->arena.bytes}, end = {0};
    const Part workspace = {"kernels' workspace", instance->workspace.bytes};
    const Part host[] = {
        {"dataset", pool_bytes(&instance->dataset->pool)},
        {"prepared graph",
         pool_bytes(&instance->batch.pool) + pool_bytes(&instance->batch.filling)},
        {"parameters and optimizer",
         pool_bytes(&instance->parameters->pool) + instance->moment_bytes},
        o ? end : arena,
        workspace,
        end,
    };
    report_parts("Memory", host, text);
    if (!o) return;
    const Part device[] = {{"features and parameters",
                            heap_bytes(&o->lasting) + heap_bytes(&instance->parameters->heap)},
                           {"prepared graph", heap_bytes(&o->batch)},
                           arena,
                           workspace,
                           end};
    report_parts("\nGPU memory, without CUDA's and cuBLAS's own", device, text);
}

gnn_status report_plan(Instance *instance, Text *text) {
    for (int id = 0; id < STAGE_COUNT; id++) TRY(bind_stage(instance, (StageId)id));
    const Compute *compute = &instance->compute;
    static const char *const names[] = {[DTYPE_F32] = "float32",
                                        [DTYPE_F64] = "float64",
                                        [DTYPE_BF16] = "bfloat16 with float32 sums"};
    text_add(text, "Kernels\n  %s", compute->backend->name);
    if (instance->offload) {
        text_add(text, " on %s, %s%s\n",
                 compute->accelerator.module->name(compute->accelerator.device),
                 names[compute->dtype], instance->state.tf32 ? " with tf32 products" : "");
        explain_division(instance, text);
    } else {
        text_add(text, ", %s, %d thread%s\n", names[compute->dtype], compute->threads,
                 compute->threads == 1 ? "" : "s");
    }
    TRY(explain_plan(plan_of(instance), &instance->batch, text));
    report_memory(instance, text);
    return text->status;
}

static double elements(const Operand *operand) {
    return (double)operand->rows * operand->width;
}

static double row_bytes(const Operand *operand) {
    return operand->width * (double)dtype_bytes(operand->dtype);
}

// An aggregate reads a row for each entry, whether that comes from memory or from a cache.
static double bytes_moved(const Step *step) {
    double bytes = (double)step->out.rows * row_bytes(&step->out);
    for (int k = 0; k < step->input_count; k++) {
        const Operand *in = &step->in[k];
        if (op_has(step->op, IS_AGGREGATE) && !in->by_row && k < edge_weight_input(step->op)) {
            bytes += step->link.start[step->out.rows] * (row_bytes(in) + sizeof(int32_t));
        } else if (op_has(step->op, IS_SCORE) && k == 1) {
            bytes += (double)step->out.rows * (row_bytes(in) + sizeof(int32_t));
        } else {
            bytes += (double)(step->op == OP_GATHER ? step->out.rows : in->rows) * row_bytes(in);
        }
    }
    return bytes;
}

static double arithmetic(const Step *step) {
    if (op_has(step->op, IS_AGGREGATE)) {
        double per_element =
            has_edge_weights(step->op, step->attributes, step->input_count) ? 2 : 1;
        return per_element * step->link.start[step->out.rows] * step->out.width;
    }
    if (op_has(step->op, IS_PRODUCT | BY_EDGE_TYPE))
        return 2 * elements(&step->in[0]) * step->out.width;
    switch (step->op) {
    case OP_ATTEND: return 2 * count_pairs(step) * (step->in[0].width + step->in[2].width);
    case OP_ATTEND_GRADIENT:
        return 2 * count_pairs(step) * (4 * step->in[0].width + 3 * step->in[2].width);
    case OP_ROW_PRODUCT: return 2 * elements(&step->out) * row_matrices(step).depth;
    case OP_SUM_BY_CODE: return elements(&step->in[1]);
    case OP_DOT:
    case OP_ADDITIVE: return 2.0 * (double)step->out.rows * step->in[0].width;
    case OP_ROW_SUM:
    case OP_ROW_MAX:
    case OP_FOLD:
    case OP_COLUMN_SUM:
    case OP_CROSS_ENTROPY: return elements(&step->in[0]);
    case OP_HALO:
    case OP_RETURN:
    case OP_COPY:
    case OP_CONCAT:
    case OP_SLICE:
    case OP_REPEAT:
    case OP_RESHAPE:
    case OP_TRANSPOSE:
    case OP_PAD:
    case OP_GATHER:
    case OP_PICK:
    case OP_LOOKUP:
    case OP_SHUFFLE:
    case OP_DENSIFY:
    case OP_ASSIGN: return 0;
    default: return elements(&step->out);
    }
}

static bool is_touched_before(const Group *group, const Step *step, const void *data) {
    for (const Step *earlier = group->steps; earlier < step; earlier++) {
        if (earlier->out.data == data) return true;
        for (int k = 0; k < earlier->input_count; k++) {
            if (earlier->in[k].data == data) return true;
        }
    }
    return false;
}

// The least that a step can move to or from memory, where its arrays outgrow the caches.
static double array_bytes(const Group *group, const Step *step) {
    int64_t rows = rows_of_step(group, step);
    double bytes = 0, rows_read = (double)rows;
    if (step->link.start && !op_has(step->op, IS_SCORE | IS_ATTENTION | BY_EDGE_TYPE) &&
        !reduces_tiles(step) && step->op != OP_GATHER)
        rows_read = step->link.start[rows];
    if (step->link.index) bytes += rows_read * sizeof(int32_t);
    for (int k = 0; k <= step->input_count; k++) {
        const Operand *x = k < step->input_count ? &step->in[k] : &step->out;
        bool is_picked = step->link.index && x != &step->out && rows_read < (double)x->rows;
        if (x->index && !group->is_sweep) bytes += (double)x->rows * sizeof(int32_t);
        if (x->local == NOT_LOCAL && !(x->index && group->is_sweep) &&
            !is_touched_before(group, step, x->data))
            bytes += (is_picked ? rows_read : (double)x->rows) * row_bytes(x);
    }
    return bytes;
}

void count_work(BoundStage *stage, int32_t group_count) {
    stage->profile.runs++;
    for (const Group *group = stage->groups; group < stage->groups + group_count; group++) {
        for (const Step *step = group->steps; step < group->steps + group->step_count; step++) {
            stage->profile.array_bytes[step - stage->steps] += array_bytes(group, step);
            stage->profile.bytes[step - stage->steps] += bytes_moved(step);
            stage->profile.flops[step - stage->steps] += arithmetic(step);
        }
    }
}

double stage_ms(const Instance *instance, StageId id) {
    const Profile *profile = &instance->stages[id].profile;
    double total = 0;
    for (int32_t i = 0; profile->runs && i < plan_of(instance)->stages[id].step_count; i++)
        total += profile->seconds[i];
    return total == 0 ? 0 : 1e3 * total / (double)profile->runs;
}

StepTime step_time(const Instance *instance, StageId id, Span group, int32_t step) {
    const Program *program = program_of(instance);
    const Profile *profile = &instance->stages[id].profile;
    const Node *node = &program->nodes[plan_of(instance)->stages[id].steps[step]];
    double seconds = profile->seconds[step], per_nanosecond = seconds > 0 ? 1e-9 / seconds : 0;
    return (StepTime){program->sites[node->site],
                      describe_step(program, node),
                      node->type.width,
                      step > group.first,
                      1e-6 * profile->array_bytes[step] / (double)profile->runs,
                      1e3 * seconds / (double)profile->runs,
                      profile->bytes[step] * per_nanosecond,
                      profile->flops[step] * per_nanosecond};
}

static void report_stage(const Instance *instance, StageId id, Text *text) {
    const Stage *stage = &plan_of(instance)->stages[id];
    double total = stage_ms(instance, id);
    if (total == 0) return;
    int site_width = site_column_width(program_of(instance));
    Phrase title = phrase("%s: %.4g ms, the mean of %lld", STAGE_TITLES[id], total,
                          (long long)instance->stages[id].profile.runs);
    text_add(text, "%s%-*s %6s %8s %10s %6s %8s %8s", text->length ? "\n" : "", site_width + 60,
             title.text, "width", "MB", "ms", "share", "GB/s", "GFLOP/s");
    for (const Span *group = stage->groups; group < stage->groups + stage->group_count; group++) {
        for (int32_t i = group->first; i < group->first + group->count; i++) {
            StepTime t = step_time(instance, id, *group, i);
            text_add(text, "\n  %s %-*s  %-54s %6d %8.2f %10.4f %5.1f%% %8.1f %8.1f",
                     t.is_fused ? "+" : " ", site_width, t.site, t.text.text, t.width, t.megabytes,
                     t.ms, 100 * t.ms / total, t.gb_per_s, t.gflop_per_s);
        }
    }
}

gnn_status report_profile(const Instance *instance, Text *text) {
    for (int id = 0; id < STAGE_COUNT; id++) report_stage(instance, (StageId)id, text);
    return text->status;
}
