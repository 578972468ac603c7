// Samples as Lua tables, for lua/model/subgraphs.lua, and the settings of sampling.
#include "lua_bindings/native/native.h"
#include "runtime/data/ids.h"
#include "runtime/sample/subgraphs.h"

#define SAMPLER_TYPE "gnnrun.Sampler"

enum { BITS = 64 };

// As a userdata, which stays on the stack.
static int64_t *push_room(lua_State *L, int64_t count) {
    return lua_newuserdatauv(L, (size_t)count * sizeof(int64_t), 0);
}

// Of a list of integers, or NULL for nil.
static int64_t *read_ids(lua_State *L, int index) {
    if (lua_isnoneornil(L, index)) return NULL;
    int64_t count = (int64_t)lua_rawlen(L, index), *ids = push_room(L, count);
    for (int64_t i = 0; i < count; i++) {
        lua_rawgeti(L, index, i + 1);
        ids[i] = lua_tointeger(L, -1);
        lua_pop(L, 1);
    }
    return ids;
}

static void push_ids(lua_State *L, const int64_t *ids, int64_t count) {
    lua_createtable(L, (int)count, 0);
    for (int64_t i = 0; i < count; i++) {
        lua_pushinteger(L, ids[i]);
        lua_rawseti(L, -2, i + 1);
    }
}

Sampling read_sampling(lua_State *L, int index) {
    index = lua_absindex(L, index);
    lua_getfield(L, index, "fanouts");
    int64_t count = (int64_t)lua_rawlen(L, -1), *given = read_ids(L, lua_gettop(L));
    int32_t *fanouts = lua_newuserdatauv(L, (size_t)count * sizeof *fanouts, 0);
    for (int64_t i = 0; given && i < count; i++) fanouts[i] = (int32_t)given[i];
    return (Sampling){(int)number_field(L, index, "layers", 0),
                      fanouts,
                      boolean_field(L, index, "per_relation"),
                      boolean_field(L, index, "replace"),
                      string_field(L, index, "by"),
                      number_field(L, index, "fill", 1)};
}

static Subgraphs *check_sampler(lua_State *L) {
    return luaL_checkudata(L, 1, SAMPLER_TYPE);
}

static int push_sample(lua_State *L, const gnn_sample *sample) {
    const struct {
        const char *name;
        const int64_t *ids;
        int64_t count;
    } arrays[] = {{"nodes_within", sample->nodes_within, sample->layers + 1},
                  {"edges_within", sample->edges_within, sample->layers},
                  {"nodes", sample->node_ids, sample->nodes},
                  {"hops", sample->hops, sample->nodes},
                  {"types", sample->node_types, sample->nodes},
                  {"starts", sample->starts, sample->nodes + 1},
                  {"senders", sample->senders, sample->edges},
                  {"edges", sample->edge_ids, sample->edges},
                  {"relations", sample->edge_types, sample->edges}};
    lua_newtable(L);
    for (size_t i = 0; i < COUNT(arrays); i++) {
        if (!arrays[i].ids) continue;
        push_ids(L, arrays[i].ids, arrays[i].count);
        lua_setfield(L, -2, arrays[i].name);
    }
    note_work(L);
    return 1;
}

static int draw(lua_State *L) {
    lua_settop(L, 4);
    NodeList nodes = {read_ids(L, 2), read_ids(L, 3), (int64_t)lua_rawlen(L, 2)};
    gnn_sample sample = {0};
    raise_on_failure(L, lua_isnil(L, 4) ? subgraphs_induce(check_sampler(L), nodes, &sample)
                                        : subgraphs_draw(check_sampler(L), nodes,
                                                         (uint64_t)lua_tointeger(L, 4), &sample));
    return push_sample(L, &sample);
}

static int find_edges(lua_State *L) {
    int64_t relation = luaL_checkinteger(L, 4), count = (int64_t)lua_rawlen(L, 2),
            *found = push_room(L, count);
    raise_on_failure(L, subgraphs_find_edges(check_sampler(L), relation, read_ids(L, 2),
                                             read_ids(L, 3), count, found));
    push_ids(L, found, count);
    return 1;
}

static int free_sampler(lua_State *L) {
    subgraphs_free(check_sampler(L));
    return 0;
}

static int new_sampler(lua_State *L) {
    static const luaL_Reg methods[] = {{"draw", draw},
                                       {"find_edges", find_edges},
                                       {"close", free_sampler},
                                       {"__gc", free_sampler},
                                       {NULL, NULL}};
    Host *host = host_of(L);
    const Dataset *dataset = check_dataset(L);
    Sampling how = read_sampling(L, 2);
    Subgraphs *source = memset(lua_newuserdatauv(L, sizeof *source, 1), 0, sizeof *source);
    if (luaL_newmetatable(L, SAMPLER_TYPE)) {
        luaL_setfuncs(L, methods, 0);
        lua_pushvalue(L, -1);
        lua_setfield(L, -2, "__index");
    }
    lua_setmetatable(L, -2);
    lua_pushvalue(L, 1);
    lua_setiuservalue(L, -2, 1); // which keeps the dataset alive
    raise_on_failure(
        L, subgraphs_init(source, dataset, how, BITS, host->compute.threads, &host->pool));
    return 1;
}

static int compact(lua_State *L) {
    int64_t count = (int64_t)lua_rawlen(L, 1), found = 0, *numbers = push_room(L, count),
            *distinct = push_room(L, count);
    const int64_t *ids = read_ids(L, 1);
    raise_on_failure(L, compact_ids(ids, count, BITS, numbers, distinct, &found, scratch_of(L)));
    push_ids(L, numbers, count);
    push_ids(L, distinct, found);
    return 2;
}

static int by_layer(lua_State *L) {
    lua_settop(L, 3);
    int64_t count = (int64_t)lua_rawlen(L, 1), layers = luaL_checkinteger(L, 2);
    int64_t *table = push_room(L, layers * count), *sizes = push_room(L, layers);
    list_by_layer(read_ids(L, 1), read_ids(L, 3), count, layers, BITS, table, sizes);
    lua_newtable(L);
    for (int64_t layer = 0; layer < layers; layer++) {
        push_ids(L, table + layer * count, count);
        lua_rawseti(L, -2, layer + 1);
    }
    push_ids(L, sizes, layers);
    return 2;
}

const luaL_Reg SAMPLE_FUNCTIONS[] = {
    {"sampler", new_sampler}, {"compact", compact}, {"by_layer", by_layer}, {NULL, NULL}};
