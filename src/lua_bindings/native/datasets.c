// Datasets as userdata. One of them is in use, and new trainers are of that one.
#include <limits.h>
#include <string.h>

#include "lua_bindings/native/native.h"
#include "runtime/columns/conform.h"
#include "runtime/data/encoding.h"
#include "runtime/io/datasets/open.h"
#include "runtime/split/links.h"
#include "runtime/split/training_rows.h"

#define DATASET_TYPE "gnnrun.Dataset"
#define IN_USE_KEY "gnnrun.dataset"

typedef struct Box {
    const Dataset *dataset;
    Dataset own; // unless it is lent
} Box;

const Dataset *check_dataset(lua_State *L) {
    return ((Box *)luaL_checkudata(L, 1, DATASET_TYPE))->dataset;
}

static int free_box(lua_State *L) {
    Box *box = lua_touserdata(L, 1);
    Batch *spare = &host_of(L)->spare;
    if (spare->dataset == box->dataset) {
        batch_free(spare);
        *spare = (Batch){0};
    }
    pool_clear(&box->own.pool);
    return 0;
}

static Box *push_box(lua_State *L) {
    Box *box = memset(lua_newuserdatauv(L, sizeof *box, 1), 0, sizeof *box);
    box->dataset = &box->own;
    if (luaL_newmetatable(L, DATASET_TYPE)) {
        lua_pushcfunction(L, free_box);
        lua_setfield(L, -2, "__gc");
    }
    lua_setmetatable(L, -2);
    return box;
}

void push_lent_dataset(lua_State *L, const Dataset *dataset) {
    push_box(L)->dataset = dataset;
}

Dataset *push_new_dataset(lua_State *L) {
    const Host *host = host_of(L);
    Dataset *dataset = &push_box(L)->own;
    *dataset = (Dataset){.pool = pool_like(&host->pool), .dtype = host->compute.backend->real};
    return dataset;
}

void push_dataset_in_use(lua_State *L) {
    lua_getfield(L, LUA_REGISTRYINDEX, IN_USE_KEY);
}

static int use_dataset(lua_State *L) {
    const Dataset *dataset = check_dataset(L);
    lua_settop(L, 1);
    lua_setfield(L, LUA_REGISTRYINDEX, IN_USE_KEY);
    host_of(L)->dataset = dataset;
    return 0;
}

static TableOptions read_table_options(lua_State *L, int index) {
    TableOptions options;
    for (TableOption o = 0; o < TABLE_OPTIONS; o++)
        options.of[o] = string_field(L, index, TABLE_OPTION_NAMES[o]);
    return options;
}

static int open_dataset(lua_State *L) {
    Host *host = host_of(L);
    const gnn_shell_options *shell = &host->shell;
    const char *name = luaL_checkstring(L, 1);
    const TableOptions tables = read_table_options(L, 2);
    gnn_dataset_options options = {.shipped_folder = shell->shipped_folder,
                                   .features = string_field(L, 2, "features"),
                                   .split = string_field(L, 2, "split"),
                                   .shown_name = name,
                                   .drop_loops = boolean_field(L, 2, "drop_loops"),
                                   .mirror = boolean_field(L, 2, "mirror"),
                                   .merge = boolean_field(L, 2, "merge"),
                                   .positive = string_field(L, 2, "positive")};
    set_table_options(&options, &tables);
    char path[PATH_MAX];
    gnn_status status = GNN_OK;
    if (shell->locate)
        CALL_BACK(host, status = shell->locate(shell->user, name, path, sizeof path, &host->error));
    raise_on_failure(L, status);
    raise_on_failure(L, dataset_open_with(push_new_dataset(L), shell->locate ? path : name,
                                          (Items){0}, &options));
    return 1;
}

// Gives nothing where the dataset already is as the script wants it read.
static int reread_dataset(lua_State *L) {
    const Dataset *original = check_dataset(L);
    TableOptions scripted = read_table_options(L, 2);
    bool is_plain = lua_toboolean(L, 3);
    if (!original->has_tables && !covers_options(&(TableOptions){0}, &scripted)) {
        raise_on_failure(L, FAIL(&host_of(L)->error, GNN_ERROR_USAGE,
                                 "%s has no tables, so it has no columns to choose among",
                                 original->name));
    }
    if (!needs_rereading(original, &scripted, is_plain)) return 0;
    raise_on_failure(L, dataset_reread(push_new_dataset(L), original, &scripted, is_plain));
    return 1;
}

Vicinity read_vicinity(lua_State *L, int index) {
    return (Vicinity){number_field(L, index, "radius", 0),
                      (int32_t)number_field(L, index, "nearest", 0),
                      boolean_field(L, index, "half")};
}

// What the caller chose for the features, the positive class or the split stands.
static Changes read_changes(lua_State *L, const Dataset *original) {
    Changes changes = {boolean_field(L, 2, "drop_loops"),
                       boolean_field(L, 2, "mirror"),
                       boolean_field(L, 2, "merge"),
                       .joins = boolean_field(L, 2, "joins"),
                       .vicinity = read_vicinity(L, 2),
                       .wants_force_field = boolean_field(L, 2, "wants_force_field"),
                       .wants_classes = boolean_field(L, 2, "wants_classes"),
                       .wants_amounts = boolean_field(L, 2, "wants_amounts"),
                       .positive =
                           original->is_positive_chosen ? NULL : string_field(L, 2, "positive"),
                       .split = original->is_split_chosen ? NULL : string_field(L, 2, "split")};
    raise_on_failure(
        L, parse_features(string_field(L, 2, "features"), &changes.features, &host_of(L)->error));
    if (original->opening.features.is_chosen) changes.features.kind = FEATURES_STORED;
    return changes;
}

static Box *push_derived(lua_State *L, const Dataset *original) {
    Box *box = push_box(L);
    lua_pushvalue(L, 1);
    lua_setiuservalue(L, -2, 1); // which keeps the original alive
    raise_on_failure(L, dataset_derive(original, pool_like(&host_of(L)->pool), &box->own));
    return box;
}

// Without a purpose, it only lets the dataset know what the saved model has seen.
static int conform_dataset(lua_State *L) {
    static const char *const purposes[] = {"predict", "evaluate", "train", "resume_splits", NULL};
    const Dataset *original = check_dataset(L);
    int purpose = lua_isnoneornil(L, 3) ? -1 : luaL_checkoption(L, 3, NULL, purposes);
    Changes changes = read_changes(L, original);
    Dataset *dataset = &push_derived(L, original)->own;
    Schema *schema; // its own, since it may outlive the weights
    raise_on_failure(L, schema_read(&dataset->pool, &host_of(L)->saved_text, true, &schema));
    dataset->trained_on = schema;
    raise_on_failure(L, purpose < 0 ? dataset_change(dataset, changes)
                                    : dataset_conform(dataset, schema, changes, (Purpose)purpose));
    return 1;
}

static int change_dataset(lua_State *L) {
    const Dataset *original = check_dataset(L);
    lua_settop(L, 3);
    Changes changes = read_changes(L, original);
    Box *box = push_derived(L, original);
    raise_on_failure(L, dataset_change(&box->own, changes));
    if (!lua_istable(L, 3)) return 1;
    lua_getfield(L, 3, "seed");
    LinkSplit split = {(int32_t)number_field(L, 3, "set", 0),
                       number_field(L, 3, "val", 0),
                       number_field(L, 3, "test", 0),
                       (uint64_t)lua_tointeger(L, -1),
                       string_field(L, 3, "time"),
                       boolean_field(L, 3, "has_triples"),
                       boolean_field(L, 3, "keeps_senders"),
                       boolean_field(L, 3, "is_ranked"),
                       boolean_field(L, 3, "only_predicts")};
    lua_pop(L, 1);
    raise_on_failure(L, dataset_split_links(&box->own, split));
    return 1;
}

static int link_reach(lua_State *L) {
    double fraction = 0;
    raise_on_failure(L, measure_reach(host_of(L)->dataset, (int32_t)luaL_checkinteger(L, 1),
                                      (int)luaL_checkinteger(L, 2), scratch_of(L), &fraction));
    lua_pushnumber(L, fraction);
    return 1;
}

const uint8_t *read_standings(lua_State *L, const Dataset *dataset, int index, Pool *pool) {
    uint8_t *standings = NULL;
    SplitOptions options = lua_istable(L, index) ? read_split(L, index) : (SplitOptions){0};
    raise_on_failure(
        L, find_standings(dataset, lua_istable(L, index) ? &options : NULL, pool, &standings));
    return standings;
}

SplitOptions read_split(lua_State *L, int index) {
    lua_getfield(L, index, "seed");
    uint64_t seed = (uint64_t)lua_tointeger(L, -1);
    lua_pop(L, 1);
    return (SplitOptions){boolean_field(L, index, "by_class"), seed,
                          (int)number_field(L, index, "folds", 0),
                          (int)number_field(L, index, "fold", 1) - 1};
}

// Takes one split of those that a run goes through, and fits the columns' encodings to it.
static int fit_dataset(lua_State *L) {
    const Dataset *original = check_dataset(L);
    lua_settop(L, 2);
    SplitOptions split = lua_istable(L, 2) ? read_split(L, 2) : (SplitOptions){0};
    Dataset *dataset = &push_derived(L, original)->own;
    if (dataset->uses_all_splits) dataset->roles = dataset->splits[split.fold].roles;
    if (!needs_fitting(dataset)) return 1;
    const uint8_t *standings = read_standings(L, dataset, 2, scratch_of(L));
    raise_on_failure(L, dataset_fit(dataset, standings, split.folds || dataset->uses_all_splits));
    return 1;
}

static int has_counts(lua_State *L) {
    const Dataset *dataset = host_of(L)->dataset;
    const NodeType *type = &dataset->types[luaL_checkinteger(L, 1)];
    bool answer = type->features.width >= FEWEST_WORDS; // all that an outline can tell
    if (type->count)
        raise_on_failure(L, are_features_counts(dataset, (int32_t)(type - dataset->types),
                                                &host_of(L)->error, &answer));
    lua_pushboolean(L, answer);
    return 1;
}

static int dataset_facts(lua_State *L) {
    push_dataset_facts(L, check_dataset(L));
    return 1;
}

static int dataset_features(lua_State *L) {
    const Dataset *dataset = check_dataset(L);
    const NodeType *type = &dataset->types[dataset->target_type];
    const Features *x = &type->features;
    RowTable shape = {
        row_type(node_rows(dataset->target_type), x->width), type->count, {NULL, x->values.dtype}};
    const RowTable *table = push_table(L, shape);
    const int32_t *ids = own_ids(dataset, dataset->target_type);
    int64_t width = x->width, count = type->count * width;
    memset(table->numbers.data, 0, (size_t)count * dtype_bytes(table->numbers.dtype));
    for (int64_t r = 0; r < own_count(dataset, dataset->target_type); r++) {
        int64_t id = ids ? ids[r] : r;
        copy_node_features(dataset, dataset->target_type, (int32_t)id,
                           numbers_from(table->numbers, id * width));
    }
    raise_on_failure(L, ranks_add(dataset->share.ranks, table->numbers, count, &host_of(L)->error));
    return 1;
}

static int dataset_targets(lua_State *L) {
    const Dataset *dataset = check_dataset(L);
    Rows rows = rows_of_examples(dataset);
    RowTable shape = {
        row_type(rows, dataset->target_width), dataset->examples, {NULL, dataset->targets.dtype}};
    copy_numbers(push_table(L, shape)->numbers, dataset->targets, shape.rows * shape.type.width);
    return 1;
}

const luaL_Reg DATASET_FUNCTIONS[] = {
    {"open_dataset", open_dataset},
    {"change_dataset", change_dataset},
    {"link_reach", link_reach},
    {"conform_dataset", conform_dataset},
    {"use_dataset", use_dataset},
    {"dataset_facts", dataset_facts},
    {"dataset_features", dataset_features},
    {"reread_dataset", reread_dataset},
    {"fit_dataset", fit_dataset},
    {"has_counts", has_counts},
    {"dataset_targets", dataset_targets},
    {NULL, NULL},
};
