// What a script's own training loop calls: steps, and the tables of numbers that go in and come
// out.
#include "lua_bindings/native/native.h"

#define TABLE_TYPE "gnnrun.Table"

// ---- Tables ----

RowTable *push_table(lua_State *L, RowTable shape) {
    size_t bytes = (size_t)shape.rows * (size_t)shape.type.width * dtype_bytes(shape.numbers.dtype);
    RowTable *table = lua_newuserdatauv(L, sizeof *table + bytes, 0);
    luaL_setmetatable(L, TABLE_TYPE);
    *table = shape;
    table->numbers.data = table + 1;
    return table;
}

static RowTable *check_table(lua_State *L, int index) {
    return luaL_checkudata(L, index, TABLE_TYPE);
}

// From a flat list.
static int new_table(lua_State *L) {
    int32_t width = (int32_t)luaL_checkinteger(L, 2), rows = (int32_t)(luaL_len(L, 1) / width);
    const RowTable *table =
        push_table(L, (RowTable){matrix_type(rows, width), rows, {NULL, DTYPE_F64}});
    for (int64_t i = 0; i < (int64_t)rows * width; i++) {
        lua_rawgeti(L, 1, i + 1);
        set_number(table->numbers, i, lua_tonumber(L, -1));
        lua_pop(L, 1);
    }
    return 1;
}

static int table_size(lua_State *L) {
    lua_pushinteger(L, check_table(L, 1)->rows);
    lua_pushinteger(L, check_table(L, 1)->type.width);
    return 2;
}

static int table_number(lua_State *L) {
    const RowTable *table = check_table(L, 1);
    lua_Integer i = luaL_checkinteger(L, 2);
    luaL_argcheck(L, i >= 0 && i < table->rows * table->type.width, 2, "out of range");
    lua_pushnumber(L, number_at(table->numbers, i));
    return 1;
}

static int table_is_like(lua_State *L) {
    lua_pushboolean(L, same_type(check_table(L, 1)->type, check_table(L, 2)->type));
    return 1;
}

void add_tables(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"size", table_size}, {"number", table_number}, {"is_like", table_is_like}, {NULL, NULL}};
    luaL_newmetatable(L, TABLE_TYPE);
    luaL_newlib(L, methods);
    lua_setfield(L, -2, "__index");
    lua_pop(L, 1);
    lua_pushcfunction(L, new_table);
    lua_setfield(L, -2, "table");
}

// ---- Steps ----

uint8_t check_role(lua_State *L, int index) {
    static const char *const names[] = {"train", "val", "test", "all", NULL};
    int part = luaL_checkoption(L, index, NULL, names);
    return part == PART_COUNT ? 0 : (uint8_t)(ROLE_TRAIN << part);
}

static int list_graphs(lua_State *L) {
    Trainer *trainer = check_trainer(L);
    int32_t count = trainer_list_graphs(trainer, check_role(L, 2), luaL_checkinteger(L, 3));
    lua_createtable(L, count, 0);
    for (int32_t i = 0; i < count; i++) {
        lua_pushinteger(L, trainer->graphs[i]);
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

static int select_batch(lua_State *L) {
    Trainer *trainer = check_trainer(L);
    Selection selection = {.roles = trainer->roles, .focus = check_role(L, 2)};
    if (!lua_isnoneornil(L, 3)) {
        selection.graph_count = (int32_t)lua_rawlen(L, 3);
        int32_t *graphs = lua_newuserdatauv(L, (size_t)selection.graph_count * sizeof *graphs, 0);
        for (int32_t i = 0; i < selection.graph_count; i++) {
            lua_rawgeti(L, 3, i + 1);
            graphs[i] = (int32_t)lua_tointeger(L, -1);
            lua_pop(L, 1);
        }
        selection.graphs = graphs;
    }
    raise_on_failure(L, instance_select(&trainer->instance, selection));
    return 0;
}

static int add_argument(lua_State *L) {
    Program *program = &check_trainer(L)->executable.program;
    lua_Integer index = luaL_checkinteger(L, 2) - 1;
    luaL_argcheck(L, index >= 0 && index < MAX_STEP_ARGUMENTS, 2, "too many arguments");
    Value value = ir_node(program, OP_ARGUMENT, check_table(L, 3)->type,
                          (Attributes){.argument = index}, 0, NULL);
    raise_on_failure(L, program->status);
    lua_pushinteger(L, value);
    return 1;
}

static int send(lua_State *L) {
    raise_on_failure(L, send_argument(&check_trainer(L)->instance, (Value)luaL_checkinteger(L, 2),
                                      check_table(L, 3)));
    return 0;
}

static int run_step(lua_State *L) {
    Instance *instance = &check_trainer(L)->instance;
    raise_on_failure(L, instance_run(instance, main_stage(plan_of(instance))));
    note_work(L);
    return 0;
}

static int result(lua_State *L) {
    Instance *instance = &check_trainer(L)->instance;
    int index = (int)luaL_checkinteger(L, 2) - 1;
    RowTable shape;
    raise_on_failure(L, describe_result(instance, index, &shape));
    raise_on_failure(L, fetch_result(instance, index, push_table(L, shape)));
    return 1;
}

const luaL_Reg STEP_METHODS[] = {
    {"list_graphs", list_graphs},
    {"select", select_batch},
    {"add_argument", add_argument},
    {"send", send},
    {"run_step", run_step},
    {"result", result},
    {NULL, NULL},
};
