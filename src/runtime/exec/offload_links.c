// Divides each link that a device follows between CUDA cores and Tensor Cores, and says how.
#include "runtime/exec/offload.h"
#include "runtime/ir/ops.h"
#include "runtime/plan/explain.h"

// Entries divide without regard to their columns, so only a tiled link needs to know those.
static Csr matrix_of(const Step *step, int64_t rows) {
    const Operand *gathered = &step->in[is_score(step->op) ? 1 : 0];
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

static gnn_status divide(Session *session, Pool *scratch, DividedLink *link) {
    const PlanSettings *settings = &session->plan.request.settings;
    TileSettings tiles = settings->tiles;
    if (link->why_untiled) tiles.tiling = TILING_OFF;
    TRY(divide_work(scratch, &link->matrix, tiles, settings->group_size, session->compute.threads,
                    &link->division));
    return heap_copy_work(&session->offload->batch, &link->division.work);
}

gnn_status offload_divide(Session *session, const Node *node, Step *step) {
    Offload *o = session->offload;
    const Plan *plan = &session->plan;
    int64_t rows = is_score(step->op) ? step->in[0].rows : step->out.rows;
    if (is_softmax(step->op))
        TRY(count_rows(&session->batch, iteration_type(plan->program, node), &rows));
    DividedLink wanted = {.matrix = matrix_of(step, rows),
                          .first_user = node,
                          .why_untiled = why_untiled(plan, node)};
    DividedLink **place = place_of(o, wanted.matrix, wanted.why_untiled);
    if (!*place) {
        Pool scratch = pool_like(&session->offload->filling);
        gnn_status status = divide(session, &scratch, &wanted);
        pool_clear(&scratch);
        TRY(status);
        TRY_ARRAY(&o->filling, *place, 1);
        **place = wanted;
    }
    step->work = &(*place)->division.work;
    size_t packed = (size_t)step->work->tiles.entry_count;
    if (!packed || is_score(step->op) ||
        !has_factors(step->op, step->attributes, step->input_count)) {
        return GNN_OK;
    }
    Value factors = storage_of(plan->program, node->in[factor_input(step->op)]);
    const Node *source = &plan->program->nodes[factors];
    bool is_sent = session->is_copy && source->attributes.index == INPUT_EDGE_FEATURES; // each run
    step->has_fixed_factors = plan->facts[factors].hoisted || (source->op == OP_INPUT && !is_sent);
    TRY_HEAP(&o->batch, step->packed_factors, heap_take(&o->batch, packed * sizeof(float)));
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

void explain_division(const Session *session, Text *text) {
    const PlanSettings *settings = &session->plan.request.settings;
    if (session->offload->links)
        text_add(text, "Sparse kernels, each under the first step that uses it\n");
    for (const DividedLink *link = session->offload->links; link; link = link->next) {
        const Division *division = &link->division;
        int32_t entries = csr_entries(&link->matrix);
        int32_t untiled = entries - division->work.tiles.entry_count;
        text_add(text, "  %s: %s, %d rows and %d entries\n",
                 session->program.sites[link->first_user->site],
                 describe_step(&session->program, link->first_user).text, link->matrix.rows,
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
