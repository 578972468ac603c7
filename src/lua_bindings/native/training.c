// The trainer's methods that compile and run its program.
#include <string.h>

#include "lua_bindings/native/native.h"
#include "runtime/base/free_memory.h"
#include "runtime/exec/agreement.h"
#include "runtime/exec/profile.h"
#include "runtime/train/column_scale.h"
#include "runtime/train/sampled.h"

static Instance *check_instance(lua_State *L) {
    return &check_trainer(L)->instance;
}

// What a trainer's userdata keeps alive.
enum { MODEL_VALUE = 1, DATASET_VALUE };

// Small plans are not measured, so a script that keeps more and more of them is stopped here.
enum { UNCHECKED_STEPS = 64 };

int new_trainer(lua_State *L) {
    Host *host = host_of(L);
    const Trainer *model = lua_isnoneornil(L, 1) ? NULL : check_trainer(L);
    lua_Integer number = luaL_optinteger(L, 2, 0);
    if (number >= UNCHECKED_STEPS)
        raise_on_failure(L,
                         require_spare_memory(host->pool.allocator, "so many steps", &host->error));
    Trainer *trainer = memset(lua_newuserdatauv(L, sizeof *trainer, 2), 0, sizeof *trainer);
    luaL_setmetatable(L, TRAINER_TYPE);
    push_dataset_in_use(L);
    lua_setiuservalue(L, -2, DATASET_VALUE);
    Compute compute = host->compute;
    if (host->loading) compute.accelerator.device = NULL; // each context opens its own
    raise_on_failure(L, trainer_init(trainer, host->dataset, compute, &host->pool));
    if (!model) return 1;
    lua_pushvalue(L, 1);
    lua_setiuservalue(L, -2, MODEL_VALUE);
    trainer_follow(trainer, model, number);
    return 1;
}

// For a step's trainer, that of its model; otherwise NULL.
static const Trainer *model_of(lua_State *L) {
    lua_getiuservalue(L, 1, MODEL_VALUE);
    const Trainer *model = lua_touserdata(L, -1);
    lua_pop(L, 1);
    return model;
}

static int free_trainer(lua_State *L) {
    Trainer *trainer = check_trainer(L);
    Batch *batch = &trainer->instance.batch;
    Host *host = host_of(L);
    // The next run may want the same prepared graph. But ranks prepare theirs together, and a
    // host's model does not hear when the datasets that it has trained on are closed.
    if (batch->is_ordered && !batch->is_shared && !host->model.executable)
        batch_hand_on(batch, &host->spare);
    trainer_free(trainer);
    *trainer = (Trainer){0}; // it may be closed before it is collected
    return 0;
}

// Its items stay on the stack.
static ValueList values_field(lua_State *L, const char *key) {
    int count = lua_getfield(L, 2, key) ? (int)lua_rawlen(L, -1) : 0;
    Value *values = lua_newuserdatauv(L, (size_t)count * sizeof *values, 0);
    for (int i = 0; i < count; i++) {
        lua_rawgeti(L, -2, i + 1);
        values[i] = (Value)lua_tointeger(L, -1);
        lua_pop(L, 1);
    }
    return (ValueList){values, count};
}

static Optimizer read_optimizer(lua_State *L, int index) {
    return (Optimizer){
        .rate = number_field(L, index, "lr", 0),
        .weight_decay = number_field(L, index, "weight_decay", 0),
        .momentum = number_field(L, index, "momentum", 0),
        .nesterov = boolean_field(L, index, "nesterov"),
        .beta1 = number_field(L, index, "beta1", 0),
        .beta2 = number_field(L, index, "beta2", 0),
        .epsilon = number_field(L, index, "eps", 0),
        .decoupled = boolean_field(L, index, "decoupled"),
    };
}

// Its items stay on the stack.
static const int8_t *groups_field(lua_State *L, int32_t parameters) {
    if (lua_getfield(L, 2, "groups") == LUA_TNIL) return NULL;
    int8_t *groups = lua_newuserdatauv(L, (size_t)parameters, 0);
    for (int32_t i = 0; i < parameters; i++) {
        lua_rawgeti(L, -2, i);
        lua_Integer group = lua_tointeger(L, -1);
        luaL_argcheck(L, group >= FROZEN && group < MAX_PARAMETER_GROUPS, 2, "not a group");
        groups[i] = (int8_t)group;
        lua_pop(L, 1);
    }
    return groups;
}

// From a list with the settings of each group of parameters.
static int set_optimizers(lua_State *L) {
    luaL_checktype(L, 2, LUA_TTABLE);
    for (int i = 0; i < MAX_PARAMETER_GROUPS && lua_rawgeti(L, 2, i + 1); i++)
        check_instance(L)->state.optimizers[i] = read_optimizer(L, lua_gettop(L)), lua_settop(L, 2);
    return 0;
}

static InstanceOptions instance_options(lua_State *L) {
    const Trainer *model = model_of(L);
    InstanceOptions options = {.prepared = model ? NULL : &host_of(L)->spare,
                               .profiles = boolean_field(L, 2, "profiling")};
    if (model)
        options.order = &model->instance.batch.order, options.seed = model->instance.state.seed;
    return options;
}

static int compile(lua_State *L) {
    Trainer *trainer = check_trainer(L);
    trainer->batch_size = (int32_t)number_field(L, 2, "batch_size", 0);
    trainer->has_forces = boolean_field(L, 2, "has_forces");
    PlanRequest request = {.minimizes = lua_getfield(L, 2, "optimizer") != LUA_TNIL,
                           .shares_parameters = boolean_field(L, 2, "shares_parameters"),
                           .fixed_data = !trainer->batch_size,
                           .evaluates_often = boolean_field(L, 2, "evaluates_often")};
    int optimizer = lua_gettop(L);
    request.optimizer = request.minimizes && lua_getfield(L, optimizer, "betas") ? OP_ADAM : OP_SGD;
    request.outputs[STAGE_TRAIN] = values_field(L, "training");
    request.outputs[STAGE_EVALUATE] = values_field(L, "evaluation");
    request.outputs[STAGE_GRADIENTS] = values_field(L, "gradients");
    request.updates = values_field(L, "updates");
    request.groups = groups_field(L, trainer->parameters->count);
    request.sparse_from = (int64_t)number_field(L, 2, "sparse_from", 0);
    request.clip = number_field(L, 2, "clip", 0);
    InstanceOptions options = instance_options(L);
    const char *settings = string_field(L, 2, "settings");
    if (lua_getfield(L, 2, "sampling")) {
        SampledOptions sampling = {
            read_sampling(L, -1), (int32_t)number_field(L, 2, "negatives", 0),
            (Value)number_field(L, 2, "embeddings", NO_VALUE), boolean_field(L, 2, "is_whole"),
            boolean_field(L, 2, "is_ranked")};
        raise_on_failure(L, sampled_start(trainer, request, settings, options, sampling));
    } else {
        raise_on_failure(L, trainer_compile(trainer, request, settings));
        // A host's model has no instance but its contexts.
        if (!host_of(L)->loading) raise_on_failure(L, trainer_start(trainer, options));
    }
    note_work(L);
    lua_pushinteger(L, count_weights(trainer->parameters));
    return 1;
}

static int split(lua_State *L) {
    Trainer *trainer = check_trainer(L);
    SplitOptions options = lua_istable(L, 2) ? read_split(L, 2) : (SplitOptions){0};
    int64_t sizes[PART_COUNT];
    raise_on_failure(L, trainer_split(trainer, lua_isnoneornil(L, 2) ? NULL : &options, sizes));
    for (int part = 0; part < PART_COUNT; part++) lua_pushinteger(L, sizes[part]);
    lua_pushinteger(L, trainer->recognized.kept);
    lua_pushinteger(L, trainer->recognized.withheld);
    return PART_COUNT + 2;
}

// Lists the classes that the test set has, and the training set has not.
static int untrained_classes(lua_State *L) {
    const Trainer *trainer = check_trainer(L);
    const Dataset *dataset = trainer->dataset;
    uint8_t *parts =
        memset(lua_newuserdatauv(L, (size_t)dataset->classes, 0), 0, (size_t)dataset->classes);
    for (int32_t i = 0; i < dataset->examples; i++) {
        if (dataset->labels[i] >= 0) parts[dataset->labels[i]] |= trainer->roles[i];
    }
    lua_newtable(L);
    for (int32_t c = 0, count = 0; c < dataset->classes; c++) {
        Phrase room;
        if (parts[c] & ROLE_TRAIN || !(parts[c] & ROLE_TEST)) continue;
        lua_pushstring(L, shown_phrase(name_at(dataset->class_names, c, &room)).text);
        lua_rawseti(L, -2, ++count);
    }
    return 1;
}

// Argument 3 is a node type's number, or a step's trainer and then the number of a result.
static int fit_column_scale(lua_State *L) {
    const Trainer *trainer = check_trainer(L);
    Pool *scratch = scratch_of(L);
    lua_getfield(L, 2, "split");
    ColumnScale scale = {trainer->parameters,
                         trainer->dataset,
                         (int32_t)number_field(L, 2, "means", 0),
                         (int32_t)number_field(L, 2, "scales", -1),
                         boolean_field(L, 2, "keeps_flags"),
                         read_standings(L, trainer->dataset, lua_gettop(L), scratch)};
    if (lua_isinteger(L, 3)) {
        raise_on_failure(L, fit_to_features(&scale, (int32_t)lua_tointeger(L, 3), scratch));
        return 0;
    }
    Trainer *step = luaL_checkudata(L, 3, TRAINER_TYPE);
    raise_on_failure(
        L, fit_to_result(&scale, &step->instance, (int)luaL_checkinteger(L, 4) - 1, scratch));
    return 0;
}

// Both trainers are of one model, on datasets of one layout.
static int take_snapshot(lua_State *L) {
    const Trainer *other = luaL_checkudata(L, 2, TRAINER_TYPE);
    raise_on_failure(L, parameters_take_snapshot(check_trainer(L)->parameters, other->parameters,
                                                 SNAPSHOT_BEST_RUN));
    return 0;
}

static int reset(lua_State *L) {
    Trainer *trainer = check_trainer(L);
    raise_on_failure(L, instance_reset(&trainer->instance, (uint64_t)luaL_checkinteger(L, 2)));
    if (!trainer->batch_size)
        raise_on_failure(L, instance_prepare(&trainer->instance, STAGE_TRAIN));
    return 0;
}

static int set_seed(lua_State *L) {
    check_instance(L)->state.seed = (uint64_t)luaL_checkinteger(L, 2);
    return 0;
}

static Interruption start_interruption(lua_State *L) {
    Interruption interruption = {is_stop_wanted, host_of(L), 0};
    begin_interruptible(&interruption);
    return interruption;
}

// Raises any other failure.
static bool was_interrupted(lua_State *L, gnn_status status) {
    check_trainer(L)->interruption = NULL;
    if (status != GNN_ERROR_STOPPED) raise_on_failure(L, status);
    host_of(L)->error.status = GNN_OK;
    return status == GNN_ERROR_STOPPED;
}

static int train_epoch(lua_State *L) {
    Trainer *trainer = check_trainer(L);
    int64_t epoch = luaL_checkinteger(L, 2);
    EpochProgress progress = {0};
    if (lua_istable(L, 3)) {
        progress =
            (EpochProgress){(int32_t)number_field(L, 3, "batches", 0),
                            {number_field(L, 3, "total", 0), number_field(L, 3, "examples", 0)}};
    }
    Interruption interruption = start_interruption(L);
    trainer->interruption = &interruption;
    bool is_unfinished = was_interrupted(L, trainer_train_epoch(trainer, epoch, &progress));
    lua_pushnumber(L, progress.loss.total / progress.loss.examples);
    if (!is_unfinished) return 1;
    lua_newtable(L);
    set_integer(L, "batches", progress.batches);
    set_real(L, "total", progress.loss.total);
    set_real(L, "examples", progress.loss.examples);
    return 2;
}

static void push_evaluation(lua_State *L, Evaluation part) {
    const struct {
        const char *name;
        double value;
    } fields[] = {{"loss", part.mean.loss}, {"mean", part.mean.metric}, {"metric", part.metric}};
    lua_createtable(L, 0, 3);
    for (int i = 0; i < 3; i++) {
        lua_pushnumber(L, fields[i].value);
        lua_setfield(L, -2, fields[i].name);
    }
}

static int evaluate(lua_State *L) {
    uint8_t roles = lua_toboolean(L, 2) ? ROLE_VAL | ROLE_TEST : ROLE_VAL;
    Evaluation parts[PART_COUNT];
    int32_t nan_example;
    Interruption interruption = start_interruption(L);
    check_trainer(L)->interruption = lua_toboolean(L, 3) ? &interruption : NULL;
    if (was_interrupted(L, trainer_evaluate(check_trainer(L), roles, parts, &nan_example)))
        return 0;
    note_work(L);
    push_evaluation(L, parts[PART_VAL]);
    push_evaluation(L, parts[PART_TEST]);
    if (nan_example < 0) return 2;
    lua_pushinteger(L, nan_example);
    return 3;
}

static int baselines(lua_State *L) {
    for (int part = PART_VAL; part <= PART_TEST; part++) {
        Evaluation baseline;
        raise_on_failure(L, trainer_baseline(check_trainer(L), part, scratch_of(L), &baseline));
        push_evaluation(L, baseline);
    }
    return 2;
}

static Snapshot check_snapshot(lua_State *L) {
    static const char *const names[] = {"epoch", "run", NULL};
    return (Snapshot)luaL_checkoption(L, 2, NULL, names);
}

static int remember(lua_State *L) {
    raise_on_failure(L, parameters_remember(check_trainer(L)->parameters, check_snapshot(L)));
    return 0;
}

static int recall(lua_State *L) {
    raise_on_failure(L, parameters_recall(check_trainer(L)->parameters, check_snapshot(L)));
    return 0;
}

static int not_finite(lua_State *L) {
    raise_on_failure(L, parameters_fetch(check_trainer(L)->parameters));
    lua_pushstring(L, first_not_finite(check_trainer(L)->parameters));
    return 1;
}

static int explain(lua_State *L) {
    Text text = {.pool = scratch_of(L)};
    if (!model_of(L)) raise_on_failure(L, trainer_select_example(check_trainer(L)));
    raise_on_failure(L, report_plan(check_instance(L), &text));
    const Sampled *sampled = check_trainer(L)->sampled;
    if (sampled && sampled->evaluation.cut.is_whole) sampled = NULL;
    if (sampled && check_instance(L)->offload) {
        text_add(&text, "\nSamples\n  drawn on the %s%s",
                 sampled->why_on_host ? "host, since " : "GPU",
                 sampled->why_on_host ? sampled->why_on_host : "");
    }
    if (sampled) {
        text_add(&text,
                 "\nEvaluation\n  a few nodes at a time, in %d passes; it keeps rows of width",
                 sampled->evaluation.pass_count);
        for (int32_t i = sampled->evaluation.cut.kept_count - 1; i >= 0; i--)
            text_add(&text, " %d%s",
                     i ? sampled->evaluation.cut.kept[i].type.width
                       : sampled->evaluation.output.width,
                     i ? "," : "");
    }
    lua_pushstring(L, text_string(&text));
    return 1;
}

static int profile(lua_State *L) {
    Text text = {.pool = scratch_of(L)};
    raise_on_failure(L, report_profile(check_instance(L), &text));
    lua_pushstring(L, text_string(&text));
    return 1;
}

static int get_parameter(lua_State *L) {
    const Parameters *parameters = check_trainer(L)->parameters;
    int32_t index = (int32_t)luaL_checkinteger(L, 2);
    raise_on_failure(L, parameters_fetch(parameters));
    Type type = parameter_type(&parameters->items[index]);
    const RowTable *table = push_table(L, (RowTable){type, type.height, {NULL, parameters->dtype}});
    parameter_get(parameters, index, parameters->values, table->numbers);
    return 1;
}

static int agree(lua_State *L) {
    raise_on_failure(L, agree_on_start(check_instance(L), check_trainer(L)->roles));
    return 0;
}

const luaL_Reg TRAINING_METHODS[] = {
    {"__gc", free_trainer},
    {"close", free_trainer},
    {"compile", compile},
    {"set_optimizers", set_optimizers},
    {"split", split},
    {"untrained_classes", untrained_classes},
    {"fit_column_scale", fit_column_scale},
    {"take_snapshot", take_snapshot},
    {"baselines", baselines},
    {"reset", reset},
    {"agree", agree},
    {"set_seed", set_seed},
    {"train_epoch", train_epoch},
    {"evaluate", evaluate},
    {"remember", remember},
    {"recall", recall},
    {"not_finite", not_finite},
    {"explain", explain},
    {"profile", profile},
    {"get_parameter", get_parameter},
    {NULL, NULL},
};
