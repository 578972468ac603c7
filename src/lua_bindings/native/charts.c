// The trainer's methods that give a report its numbers.
#include "runtime/train/charts.h"

#include "lua_bindings/native/native.h"
#include "runtime/exec/profile.h"
#include "runtime/order/portrait.h"
#include "runtime/planner/explain.h"

static int confusion(lua_State *L) {
    int32_t side = (int32_t)luaL_checkinteger(L, 3);
    int64_t *counts = NULL;
    raise_on_failure(
        L, count_confusion(check_trainer(L), check_role(L, 2), side, scratch_of(L), &counts));
    lua_createtable(L, side * side, 0);
    for (int32_t i = 0; i < side * side; i++) {
        lua_pushinteger(L, counts[i]);
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

static int precision_recall(lua_State *L) {
    Curve curve = {0};
    raise_on_failure(L, trace_curve(check_trainer(L), check_role(L, 2), scratch_of(L), &curve));
    lua_createtable(L, curve.count, 2);
    for (int32_t i = 0; i < curve.count; i++) {
        lua_createtable(L, 0, 2);
        set_real(L, "x", curve.points[i].recall);
        set_real(L, "y", curve.points[i].precision);
        lua_rawseti(L, -2, i + 1);
    }
    set_integer(L, "positive", curve.positive);
    set_real(L, "area", curve.area);
    return 1;
}

static int push_scatter(lua_State *L, const Scatter *scatter, const int32_t *labels) {
    lua_createtable(L, scatter->count, 2);
    for (int32_t i = 0; i < scatter->count; i++) {
        lua_createtable(L, 0, 3);
        set_real(L, "x", scatter->points[i].x);
        set_real(L, "y", scatter->points[i].y);
        if (labels) set_integer(L, "label", labels[scatter->points[i].row]);
        lua_rawseti(L, -2, i + 1);
    }
    set_real(L, "x_share", scatter->shares[0]);
    set_real(L, "y_share", scatter->shares[1]);
    return 1;
}

static int predictions(lua_State *L) {
    Scatter scatter = {0};
    raise_on_failure(
        L, scatter_predictions(check_trainer(L), check_role(L, 2), scratch_of(L), &scatter));
    return push_scatter(L, &scatter, NULL);
}

static gnn_status scatter_result(Instance *instance, Pool *pool, RowTable *table,
                                 Scatter *scatter) {
    TRY(describe_result(instance, 0, table));
    TRY_POOL(table->numbers.data,
             pool_array(pool, table->rows * table->type.width, dtype_bytes(table->numbers.dtype)));
    TRY(fetch_result(instance, 0, table));
    return scatter_components(table, pool, scatter);
}

static int components(lua_State *L) {
    Instance *instance = &check_trainer(L)->instance;
    const Dataset *dataset = instance->dataset;
    RowTable table = {0};
    Scatter scatter = {0};
    raise_on_failure(L, scatter_result(instance, scratch_of(L), &table, &scatter));
    bool are_examples = same_rows(table.type.rows, rows_of_examples(dataset));
    push_scatter(L, &scatter, are_examples ? dataset->labels : NULL);
    set_integer(L, "rows", table.rows);
    set_integer(L, "width", table.type.width);
    return 1;
}

static void set_grid(lua_State *L, const char *key, const Grid *grid) {
    lua_createtable(L, grid->rows * grid->columns, 2);
    for (int32_t i = 0; i < grid->rows * grid->columns; i++) {
        lua_pushinteger(L, grid->counts[i]);
        lua_rawseti(L, -2, i + 1);
    }
    set_integer(L, "rows", grid->rows);
    set_integer(L, "columns", grid->columns);
    lua_setfield(L, -2, key);
}

static int portrait(lua_State *L) {
    const Instance *instance = &check_trainer(L)->instance;
    const NodeOrder *order = &instance->batch.order;
    Portrait p;
    raise_on_failure(L, draw_portrait(scratch_of(L), &instance->dataset->edges, order->nodes, &p));
    lua_newtable(L);
    set_grid(L, "own", &p.own);
    set_grid(L, "reordered", &p.reordered);
    set_grid(L, "condensed", &p.condensed);
    set_string(L, "order_in_use",
               !order->nodes                 ? NULL
               : order->kind == ORDER_DEGREE ? "degree"
                                             : "community");
    set_integer(L, "condensed_columns", p.condensed_columns);
    set_integer(L, "naive_tiles", p.own_tiles.naive);
    set_integer(L, "own_tiles", p.own_tiles.condensed);
    set_integer(L, "reordered_tiles", p.reordered_tiles.condensed);
    return 1;
}

static void push_step_time(lua_State *L, StepTime t) {
    lua_newtable(L);
    set_string(L, "site", t.site);
    set_string(L, "text", t.text.text);
    set_integer(L, "width", t.width);
    set_boolean(L, "is_fused", t.is_fused);
    set_real(L, "ms", t.ms);
    set_real(L, "gb_per_s", t.gb_per_s);
    set_real(L, "gflop_per_s", t.gflop_per_s);
}

static int step_times(lua_State *L) {
    static const StageId order[] = {STAGE_TRAIN, STAGE_EVALUATE, STAGE_PREPARE};
    const Instance *instance = &check_trainer(L)->instance;
    lua_newtable(L);
    for (const StageId *id = order; id < order + COUNT(order); id++) {
        const Stage *stage = &plan_of(instance)->stages[*id];
        if (stage_ms(instance, *id) == 0) continue;
        lua_newtable(L);
        set_string(L, "title", STAGE_TITLES[*id]);
        set_real(L, "ms", stage_ms(instance, *id));
        set_integer(L, "runs", instance->stages[*id].profile.runs);
        for (const Span *group = stage->groups; group < stage->groups + stage->group_count;
             group++) {
            for (int32_t i = group->first; i < group->first + group->count; i++) {
                push_step_time(L, step_time(instance, *id, *group, i));
                lua_rawseti(L, -2, i + 1);
            }
        }
        lua_rawseti(L, -2, luaL_len(L, -2) + 1);
    }
    return 1;
}

const luaL_Reg CHART_METHODS[] = {
    {"confusion", confusion},
    {"predictions", predictions},
    {"components", components},
    {"precision_recall", precision_recall},
    {"portrait", portrait},
    {"step_times", step_times},
    {NULL, NULL},
};
