// Divides each link that a device follows between CUDA cores and Tensor Cores, and says how.
#include "runtime/exec/device_sampler.h"
#include "runtime/exec/offload.h"
#include "runtime/ir/ops.h"
#include "runtime/planner/explain.h"
#include "runtime/schedule/layout.h"

// Entries divide without regard to their columns, so only a tiled link needs to know those.
static Csr matrix_of(const Step *step, int64_t rows) {
    const Operand *gathered = &step->in[op_has(step->op, IS_SCORE) ? 1 : 0];
    return (Csr){.rows = (int32_t)rows,
                 .columns = (int32_t)gathered->rows,
                 .start = (int32_t *)step->link.start,
                 .index = (int32_t *)step->link.index};
}

static DividedLink **place_of(Offload *o, Csr matrix, const char *why_untiled) {
    DividedLink **place = &o->links;
    for (; *place; place = &(*place)->next) {
        const DividedLink *old = *place;
        bool fits = why_untiled ? !old->division.survey.uses_tiles : !old->why_untiled;
        if (fits && old->matrix.start == matrix.start && old->matrix.index == matrix.index &&
            old->matrix.rows == matrix.rows) {
            break;
        }
    }
    return place;
}

static gnn_status divide(Instance *instance, Pool *scratch, DividedLink *link) {
    const PlanSettings *settings = &plan_of(instance)->request.settings;
    if (instance->batch.builder)
        return divide_sampled(instance->offload->sampler, &link->matrix, settings->group_size,
                              &link->division.work);
    if (instance->offload->has_parcels) scratch = &instance->offload->filling;
    TileSettings tiles = settings->tiles;
    if (link->why_untiled) tiles.tiling = TILING_OFF;
    TRY(divide_work(scratch, &link->matrix, tiles, settings->group_size, instance->compute.threads,
                    &link->division));
    if (instance->offload->has_parcels) return GNN_OK;
    return heap_copy_work(&instance->offload->batch, &link->division.work);
}

gnn_status offload_divide(Instance *instance, const Node *node, Step *step, Work *work) {
    Offload *o = instance->offload;
    const Plan *plan = plan_of(instance);
    int64_t rows = op_has(step->op, IS_SCORE) ? step->in[0].rows : step->out.rows;
    if (op_has(step->op, IS_SOFTMAX))
        TRY(count_rows(&instance->batch, iteration_type(plan->program, node), &rows));
    DividedLink wanted = {.matrix = matrix_of(step, rows),
                          .first_user = node,
                          .why_untiled = why_untiled(plan, node)};
    DividedLink **place = place_of(o, wanted.matrix, wanted.why_untiled);
    if (!*place) {
        Pool scratch = pool_like(&instance->offload->filling);
        gnn_status status = divide(instance, &scratch, &wanted);
        pool_clear(&scratch);
        TRY(status);
        TRY_ARRAY(&o->filling, *place, 1);
        **place = wanted;
    }
    *work = (*place)->division.work;
    size_t packed = (size_t)work->tiles.entry_count;
    if (!packed || op_has(step->op, IS_SCORE) ||
        !has_edge_weights(step->op, step->attributes, step->input_count)) {
        return GNN_OK;
    }
    Value edge_weights = storage_of(plan->program, node->in[edge_weight_input(step->op)]);
    const Node *source = &plan->program->nodes[edge_weights];
    bool is_sent =
        instance->serves && source->attributes.input_kind == INPUT_EDGE_FEATURES; // each run
    step->has_fixed_edge_weights =
        plan->facts[edge_weights].hoisted || (source->op == OP_INPUT && !is_sent);
    TRY_HEAP(&o->batch, step->packed_edge_weights, heap_take(&o->batch, packed * sizeof(float)));
    return GNN_OK;
}

static void explain_tiles(const TileSurvey *survey, const PlanSettings *settings, Text *text) {
    const TileSettings *tiles = &settings->tiles;
    double share = 100 * survey->dense_share;
    if (!survey->uses_tiles) {
        text_add(text,
                 "    no tiles: the density is %.2f, and the windows that reach %g hold %.0f%% of "
                 "the entries%s\n",
                 survey->density, tiles->threshold, share,
                 share >= 0.5 ? ", too few to repay a launch" : "");
        return;
    }
    text_add(text,
             "    Tensor Cores: %dx%d tiles in %d of %d windows, with %.0f%% of the entries, ",
             tiles->height, tiles->width, survey->dense_windows, survey->windows, share);
    text_add(text, "at a density of %.2f (%s)\n", survey->dense_density,
             tiles->tiling == TILING_ON ? "the plan says tiling = \"on\""
                                        : phrase("the threshold is %g", tiles->threshold).text);
}

void explain_division(const Instance *instance, Text *text) {
    const PlanSettings *settings = &plan_of(instance)->request.settings;
    if (instance->offload->links)
        text_add(text, "Sparse kernels, each under the first step that uses it\n");
    for (const DividedLink *link = instance->offload->links; link; link = link->next) {
        const Division *division = &link->division;
        int32_t entries = csr_entries(&link->matrix);
        int32_t untiled = entries - division->work.tiles.entry_count;
        text_add(text, "  %s: %s, %d rows and %d entries\n",
                 program_of(instance)->sites[link->first_user->site],
                 describe_step(program_of(instance), link->first_user).text, link->matrix.rows,
                 entries);
        if (link->why_untiled) {
            text_add(text, "    no tiles: %s\n", link->why_untiled);
        } else {
            explain_tiles(&division->survey, settings, text);
        }
        if (!untiled) continue;
        Phrase groups =
            phrase("; %d long row%s cut into neighbour groups of up to %d", division->long_rows,
                   division->long_rows == 1 ? " is" : "s are", division->group_size);
        text_add(text, "    CUDA cores: %d entries%s\n", untiled,
                 division->long_rows ? groups.text : "");
    }
}
