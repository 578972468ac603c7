// The trainer's methods that add to its program. Lua sees a value as an integer.
#include <string.h>

#include "lua_bindings/native/native.h"
#include "runtime/ir/formula.h"
#include "runtime/ir/losses.h"
#include "runtime/ir/ops.h"
#include "runtime/planner/layers.h"
#include "runtime/train/codes.h"

Program *check_program(lua_State *L) {
    return &check_trainer(L)->executable.program;
}

Value check_value(lua_State *L, int index) {
    lua_Integer value = luaL_checkinteger(L, index);
    luaL_argcheck(L, value >= 0 && value < check_program(L)->count, index, "not a value");
    return (Value)value;
}

const double *push_numbers(lua_State *L, int index) {
    luaL_checktype(L, index, LUA_TTABLE);
    size_t count = lua_rawlen(L, index);
    double *numbers = lua_newuserdatauv(L, count * sizeof *numbers, 0);
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, index, (lua_Integer)i + 1);
        numbers[i] = lua_tonumber(L, -1);
        lua_pop(L, 1);
    }
    return numbers;
}

static int push_value(lua_State *L, gnn_status status, const Value *value) {
    raise_on_failure(L, status ? status : check_program(L)->status);
    lua_pushinteger(L, *value);
    return 1;
}

int push_built(lua_State *L, Value value) {
    return push_value(L, GNN_OK, &value);
}

static Op check_op(lua_State *L, int index) {
    const char *name = luaL_checkstring(L, index);
    for (int op = 0; op < OP_COUNT; op++) {
        if (OPS[op].name && strcmp(OPS[op].name, name) == 0) return (Op)op;
    }
    return (Op)luaL_argerror(L, index, "not an operation");
}

void push_tensor_methods(lua_State *L) {
    lua_newtable(L);
    for (int op = 0, count = 0; op < OP_COUNT; op++) {
        if (!op_has((Op)op, IS_METHOD)) continue;
        lua_pushstring(L, OPS[op].name);
        lua_rawseti(L, -2, ++count);
    }
}

// A graph is a table with an optional loop_weight, relation and is_pairs, or else with
// complete_type.
static MatrixRef check_graph(lua_State *L, int index) {
    int32_t complete_type = (int32_t)number_field(L, index, "complete_type", -1);
    if (complete_type >= 0) return matrix_for(MATRIX_COMPLETE, complete_type);
    MatrixRef graph = {.kind =
                           lua_getfield(L, index, "loop_weight") ? MATRIX_LOOPED : MATRIX_EDGES};
    graph.loop_weight = lua_tonumber(L, -1);
    if (lua_getfield(L, index, "relation")) graph.relation = (int32_t)lua_tointeger(L, -1) + 1;
    lua_pop(L, 2);
    const Schema *schema = check_program(L)->schema;
    luaL_argcheck(L, graph.relation || !has_node_types(schema), index, "not a relation");
    graph.senders = (int16_t)edge_schema_of(schema, graph.relation)->senders;
    graph.receivers = (int16_t)edge_schema_of(schema, graph.relation)->receivers;
    if (!boolean_field(L, index, "is_pairs")) return graph;
    return (MatrixRef){MATRIX_PAIRS, .receivers = graph.receivers, .senders = graph.senders};
}

static int set_site(lua_State *L) {
    raise_on_failure(L, program_set_site(check_program(L), luaL_checkstring(L, 2)));
    return 0;
}

static int describe(lua_State *L) {
    static const char *const kinds[] = {[ROWS_NODES] = "nodes",
                                        [ROWS_GRAPHS] = "graphs",
                                        [ROWS_ENTRIES] = "edges",
                                        [ROWS_ENTRIES_BY_COLUMN] = NULL};
    Node node = node_of(check_program(L), check_value(L, 2));
    lua_pushstring(L, describe_type(check_program(L), node.type).text);
    lua_pushinteger(L, node.type.width);
    lua_pushstring(L, node.type.rows.matrix.kind == MATRIX_PAIRS ? "pairs"
                                                                 : kinds[node.type.rows.kind]);
    lua_pushboolean(L, node.learns);
    lua_pushinteger(L, node.type.height);
    lua_pushinteger(L, node.type.rows.type);
    return 6;
}

static int size(lua_State *L) {
    Type type = type_of(check_program(L), check_value(L, 2));
    lua_pushinteger(L, type.height);
    lua_pushinteger(L, type.width);
    lua_pushboolean(L, has_rows(type));
    return 3;
}

static int hops(lua_State *L) {
    int count = 0;
    raise_on_failure(L, count_hops(check_program(L), check_value(L, 2), lua_toboolean(L, 3),
                                   scratch_of(L), &count));
    lua_pushinteger(L, count);
    return 1;
}

static int edges_of(lua_State *L) {
    Rows rows = type_of(check_program(L), check_value(L, 2)).rows;
    if (rows.kind != ROWS_ENTRIES) return 0;
    lua_newtable(L);
    if (rows.matrix.kind == MATRIX_COMPLETE) set_integer(L, "complete_type", rows.matrix.senders);
    if (rows.matrix.relation) {
        lua_pushinteger(L, rows.matrix.relation - 1);
        lua_setfield(L, -2, "relation");
    }
    if (rows.matrix.kind == MATRIX_LOOPED) {
        lua_pushnumber(L, rows.matrix.loop_weight);
        lua_setfield(L, -2, "loop_weight");
    }
    return 1;
}

static int features(lua_State *L) {
    return push_built(L, formula_features(check_program(L), (int32_t)luaL_checkinteger(L, 2)));
}

static int positions(lua_State *L) {
    Program *program = check_program(L);
    int32_t type = (int32_t)luaL_checkinteger(L, 2);
    LinkRef link = link_between(matrix_for(MATRIX_STORED, type), SIDE_ROWS, SIDE_ROWS);
    return push_built(
        L, ir_input(program, INPUT_POSITIONS, link,
                    row_type(node_rows(type), program->dataset->types[type].dimensions)));
}

static int constant(lua_State *L) {
    return push_built(L, ir_constant(check_program(L), luaL_checknumber(L, 2)));
}

static int literal(lua_State *L) {
    int32_t width = (int32_t)luaL_checkinteger(L, 3);
    const double *numbers = push_numbers(L, 2);
    return push_built(
        L, ir_literal(check_program(L), numbers, (int32_t)lua_rawlen(L, 2) / width, width));
}

// A value without rows, once for each row of another, at some width.
static int broadcast(lua_State *L) {
    Program *program = check_program(L);
    Type type = with_width(type_of(program, check_value(L, 3)), (int32_t)luaL_checkinteger(L, 4));
    return push_built(L, ir_broadcast(program, check_value(L, 2), type));
}

static int row_product(lua_State *L) {
    Value result;
    gnn_status status = formula_row_product(check_program(L), check_value(L, 2), check_value(L, 3),
                                            (int32_t)luaL_checkinteger(L, 4), &result);
    return push_value(L, status, &result);
}

static int edge_rows(lua_State *L) {
    Value result;
    gnn_status status =
        formula_edge_rows(check_program(L), check_graph(L, 3), check_value(L, 2), &result);
    return push_value(L, status, &result);
}

static int codes(lua_State *L) {
    CodeSurvey survey;
    raise_on_failure(L, survey_codes(check_program(L), check_value(L, 2), scratch_of(L), &survey));
    if (!survey.is_stored) return 0;
    lua_newtable(L);
    set_integer(L, "column", survey.column);
    set_real(L, "largest", survey.largest);
    set_real(L, "improper", survey.improper);
    return 1;
}

static int row_count(lua_State *L) {
    Program *program = check_program(L);
    Type type = type_of(program, check_value(L, 2));
    return push_built(L, has_rows(type) ? ir_row_count(program, type.rows)
                                        : ir_constant(program, type.height));
}

static int apply(lua_State *L) {
    Value y = lua_isnoneornil(L, 4) ? NO_VALUE : check_value(L, 4), result;
    gnn_status status = formula_apply(check_program(L), check_op(L, 2), check_value(L, 3), y,
                                      luaL_optnumber(L, 5, 0), &result);
    return push_value(L, status, &result);
}

static int rearrange(lua_State *L) {
    return push_built(L, formula_rearrange(check_program(L), check_op(L, 2), check_value(L, 3),
                                           (int32_t)luaL_optinteger(L, 4, 0),
                                           (int32_t)luaL_optinteger(L, 5, 0)));
}

static int table_rows(lua_State *L) {
    return push_built(L, formula_node_rows(check_program(L), (int32_t)luaL_checkinteger(L, 3),
                                           check_value(L, 2)));
}

static int follow(lua_State *L, Op op, LinkRef link) {
    Value result;
    const char *method = luaL_checkstring(L, 2);
    gnn_status status =
        formula_follow(check_program(L), method, op, link, check_value(L, 3), &result);
    return push_value(L, status, &result);
}

static int gather(lua_State *L) {
    Side end = lua_toboolean(L, 4) ? SIDE_COLUMNS : SIDE_ROWS;
    return follow(L, OP_GATHER, link_between(check_graph(L, 5), SIDE_ENTRIES, end));
}

static int reduce(lua_State *L) {
    Side end = boolean_field(L, 5, "is_reversed") ? SIDE_COLUMNS : SIDE_ROWS;
    return follow(L, check_op(L, 4), link_between(check_graph(L, 5), end, SIDE_ENTRIES));
}

static int softmax(lua_State *L) {
    Side end = lua_toboolean(L, 4) ? SIDE_COLUMNS : SIDE_ROWS;
    return follow(L, OP_SOFTMAX, link_between(check_graph(L, 5), end, SIDE_ENTRIES));
}

static int argmax(lua_State *L) {
    InputKind ids = lua_toboolean(L, 3) ? INPUT_SENDER_IDS : INPUT_EDGE_IDS;
    return push_built(L, formula_argmax(check_program(L), check_value(L, 2), ids));
}

static int gradient(lua_State *L) {
    return push_built(L, formula_gradient(check_program(L), check_value(L, 2), check_value(L, 3)));
}

// Of the type that a value has rows of.
static MatrixRef members_for(lua_State *L, int index) {
    return matrix_for(MATRIX_MEMBERS, type_of(check_program(L), check_value(L, index)).rows.type);
}

static int pool(lua_State *L) {
    return follow(L, check_op(L, 4), link_between(members_for(L, 3), SIDE_ROWS, SIDE_COLUMNS));
}

static int unpool(lua_State *L) {
    MatrixRef members = matrix_for(MATRIX_MEMBERS, (int32_t)luaL_checkinteger(L, 4));
    return follow(L, OP_GATHER, link_between(members, SIDE_COLUMNS, SIDE_ROWS));
}

static int push_graph_input(lua_State *L, InputKind kind, MatrixRef matrix) {
    LinkRef link = link_between(matrix, SIDE_ROWS, SIDE_COLUMNS);
    Rows rows = rows_of_side(link, kind == INPUT_ENTRY_COUNTS ? SIDE_ROWS : SIDE_ENTRIES);
    const Schema *schema = check_program(L)->schema;
    int32_t width =
        kind == INPUT_EDGE_FEATURES ? edge_schema_of(schema, matrix.relation)->features.width : 1;
    return push_built(L, ir_input(check_program(L), kind, link, row_type(rows, width)));
}

static int graph_input(lua_State *L) {
    static const char *const names[] = {"degree", "none", "sym", "both",
                                        "right",  "left", "out", NULL};
    InputKind kind = (InputKind)(INPUT_ENTRY_COUNTS + luaL_checkoption(L, 2, NULL, names));
    return push_graph_input(L, kind, check_graph(L, 3));
}

static int loops(lua_State *L) {
    return push_graph_input(L, INPUT_LOOPS, check_graph(L, 2));
}

static int of_pairs(lua_State *L) {
    static const char *const names[] = {"labels", "types", NULL};
    InputKind kind = (InputKind)(INPUT_PAIR_LABELS + luaL_checkoption(L, 2, NULL, names));
    return push_built(L, formula_pairs(check_program(L), kind, check_graph(L, 3)));
}

static int edge_features(lua_State *L) {
    return push_graph_input(L, INPUT_EDGE_FEATURES, check_graph(L, 2));
}

static int graph_sizes(lua_State *L) {
    return push_graph_input(L, INPUT_ENTRY_COUNTS, members_for(L, 2));
}

static int add_parameter(lua_State *L) {
    static const char *const kinds[] = {"weight", "buffer", "counter", NULL};
    static const char *const inits[] = {"constant", "uniform", "normal", NULL};
    Parameters *parameters = check_trainer(L)->parameters;
    luaL_checktype(L, 4, LUA_TTABLE);
    Parameter parameter = {.name = luaL_checkstring(L, 2),
                           .kind = (ParameterKind)luaL_checkoption(L, 3, NULL, kinds),
                           .rank = (int)lua_rawlen(L, 4),
                           .init = (InitKind)luaL_checkoption(L, 5, NULL, inits),
                           .scale = luaL_checknumber(L, 6)};
    luaL_argcheck(L, parameter.rank <= MAX_ARRAY_RANK, 4, "too many axes");
    for (int axis = 0; axis < parameter.rank; axis++) {
        lua_rawgeti(L, 4, axis + 1);
        parameter.shape[axis] = lua_tointeger(L, -1);
        luaL_argcheck(L, parameter.shape[axis] > 0 && parameter.shape[axis] <= MAX_WIDTH, 4,
                      "size");
    }
    raise_on_failure(L, parameters_add(parameters, parameter));
    lua_pushinteger(L, parameters->count - 1);
    return 1;
}

static int32_t check_parameter(lua_State *L) {
    lua_Integer index = luaL_checkinteger(L, 2);
    luaL_argcheck(L, index >= 0 && index < check_trainer(L)->parameters->count, 2,
                  "not a parameter");
    return (int32_t)index;
}

static int parameter_value(lua_State *L) {
    return push_built(
        L, trace_parameter(check_program(L), check_trainer(L)->parameters, check_parameter(L)));
}

static int add_name(lua_State *L) {
    Parameters *parameters = check_trainer(L)->parameters;
    raise_on_failure(L,
                     parameters_add_name(parameters, check_parameter(L), luaL_checkstring(L, 3)));
    return 0;
}

static int assign(lua_State *L) {
    Value result;
    gnn_status status =
        formula_assign(check_program(L), check_value(L, 2), check_value(L, 3), &result);
    return push_value(L, status, &result);
}

// Whether a value is computed from another, or from any parameter if no other is given.
static int depends_on(lua_State *L) {
    const Program *program = check_program(L);
    Value value = check_value(L, 2), source = lua_isnoneornil(L, 3) ? NO_VALUE : check_value(L, 3);
    bool *is_read = lua_newuserdatauv(L, (size_t)value + 1, 0), depends = false;
    for (Value v = 0; v <= value; v++) is_read[v] = v == value;
    for (Value v = value; v >= 0 && !depends; v--) {
        if (!is_read[v]) continue;
        const Node *node = &program->nodes[v];
        for (int k = 0; k < node->input_count; k++) is_read[node->in[k]] = true;
        depends =
            source == NO_VALUE ? node->op == OP_PARAMETER || node->op == OP_ARGUMENT : v == source;
    }
    lua_pushboolean(L, depends);
    return 1;
}

static int operation(lua_State *L) {
    lua_pushstring(L, OPS[node_of(check_program(L), check_value(L, 2)).op].name);
    return 1;
}

static int checksum(lua_State *L) {
    uint64_t sum = 0;
    raise_on_failure(L,
                     checksum_of_value(check_program(L), check_value(L, 2), scratch_of(L), &sum));
    lua_pushinteger(L, (lua_Integer)sum);
    return 1;
}

const luaL_Reg TRACING_METHODS[] = {
    {"set_site", set_site},
    {"describe", describe},
    {"size", size},
    {"hops", hops},
    {"edges_of", edges_of},
    {"features", features},
    {"positions", positions},
    {"constant", constant},
    {"literal", literal},
    {"broadcast", broadcast},
    {"row_product", row_product},
    {"edge_rows", edge_rows},
    {"codes", codes},
    {"unpool", unpool},
    {"loops", loops},
    {"of_pairs", of_pairs},
    {"row_count", row_count},
    {"apply", apply},
    {"rearrange", rearrange},
    {"node_rows", table_rows},
    {"softmax", softmax},
    {"edge_features", edge_features},
    {"gather", gather},
    {"reduce", reduce},
    {"pool", pool},
    {"graph_input", graph_input},
    {"graph_sizes", graph_sizes},
    {"add_parameter", add_parameter},
    {"parameter", parameter_value},
    {"argmax", argmax},
    {"gradient", gradient},
    {"add_name", add_name},
    {"assign", assign},
    {"depends_on", depends_on},
    {"operation", operation},
    {"checksum", checksum},
    {NULL, NULL},
};
