// The session's methods that compile and run its program.
#include <string.h>

#include "lua_bindings/native/native.h"
#include "runtime/base/free_memory.h"
#include "runtime/exec/agreement.h"
#include "runtime/exec/profile.h"
#include "runtime/train/column_scale.h"
#include "runtime/train/sampled.h"

static Session *check_session(lua_State *L) {
    return &check_trainer(L)->session;
}

// Small plans are not measured, so a script that keeps more and more of them is stopped here.
enum { UNCHECKED_STEPS = 64 };

int new_session(lua_State *L) {
    Host *host = host_of(L);
    const Trainer *lender = lua_isnoneornil(L, 1) ? NULL : check_trainer(L);
    lua_Integer number = luaL_optinteger(L, 2, 0);
    if (number >= UNCHECKED_STEPS)
        raise_on_failure(L,
                         require_spare_memory(host->pool.allocator, "so many steps", &host->error));
    Trainer *trainer = memset(lua_newuserdatauv(L, sizeof *trainer, 2), 0, sizeof *trainer);
    luaL_setmetatable(L, SESSION_TYPE);
    push_dataset_in_use(L);
    lua_setiuservalue(L, -2, 2); // which keeps it alive
    Compute compute = host->compute;
    if (host->loading) compute.accelerator.device = NULL; // each context opens its own
    raise_on_failure(L, session_init(&trainer->session, host->dataset, compute, &host->pool));
    if (!lender) return 1;
    lua_pushvalue(L, 1);
    lua_setiuservalue(L, -2, 1);
    trainer->loss = lender->loss;
    trainer->roles = lender->roles;
    trainer->positive = lender->positive;
    session_borrow(&trainer->session, &lender->session, number);
    return 1;
}

static int free_session(lua_State *L) {
    Session *session = check_session(L);
    Host *host = host_of(L);
    // A model does not hear when the datasets that it has trained on are closed.
    if (!host->model.session) session_bequeath(session, &host->spare);
    trainer_free(check_trainer(L));
    *check_trainer(L) = (Trainer){0}; // it may be closed before it is collected
    return 0;
}

// It stays on the stack.
static const Value *values_field(lua_State *L, const char *key, int *count) {
    *count = lua_getfield(L, 2, key) ? (int)lua_rawlen(L, -1) : 0;
    Value *values = lua_newuserdatauv(L, (size_t)*count * sizeof *values, 0);
    for (int i = 0; i < *count; i++) {
        lua_rawgeti(L, -2, i + 1);
        values[i] = (Value)lua_tointeger(L, -1);
        lua_pop(L, 1);
    }
    return values;
}

static int compile(lua_State *L) {
    Trainer *trainer = check_trainer(L);
    Session *session = &trainer->session;
    Host *host = host_of(L);
    trainer->batch_size = (int32_t)number_field(L, 2, "batch_size", 0);
    PlanRequest request = {.output = (Value)number_field(L, 2, "output", NO_VALUE),
                           .loss = (Value)number_field(L, 2, "loss", NO_VALUE),
                           .optimizer = boolean_field(L, 2, "adaptive") ? OP_ADAM : OP_SGD,
                           .shares_parameters = boolean_field(L, 2, "shares_parameters"),
                           .fixed_data = !trainer->batch_size,
                           .evaluates_often = boolean_field(L, 2, "evaluates_often")};
    request.updates = values_field(L, "updates", &request.update_count);
    request.results = values_field(L, "results", &request.result_count);
    session->profiling = boolean_field(L, 2, "profiling");
    if (!session->lender) session_inherit(session, &host->spare);
    const char *settings = string_field(L, 2, "settings");
    if (lua_getfield(L, 2, "sampling")) {
        raise_on_failure(L, sampled_compile(trainer, request, settings, read_sampling(L, -1),
                                            (int32_t)number_field(L, 2, "negatives", 0),
                                            (Value)number_field(L, 2, "embeddings", NO_VALUE)));
    } else {
        raise_on_failure(L, session_compile(session, request, settings));
    }
    note_work(L);
    lua_pushinteger(L, count_weights(&session->parameters));
    return 1;
}

static int set_optimizer(lua_State *L) {
    check_session(L)->state.optimizer = (Optimizer){
        .weight_decay = number_field(L, 2, "weight_decay", 0),
        .momentum = number_field(L, 2, "momentum", 0),
        .nesterov = boolean_field(L, 2, "nesterov"),
        .beta1 = number_field(L, 2, "beta1", 0),
        .beta2 = number_field(L, 2, "beta2", 0),
        .epsilon = number_field(L, 2, "eps", 0),
        .decoupled = boolean_field(L, 2, "decoupled"),
    };
    return 0;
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
    const Dataset *dataset = trainer->session.dataset;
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

// Argument 3 is a node type's number, or a step's session and then the number of a result.
static int fit_column_scale(lua_State *L) {
    Session *session = check_session(L);
    Pool *scratch = scratch_of(L);
    lua_getfield(L, 2, "split");
    ColumnScale scale = {session, (int32_t)number_field(L, 2, "means", 0),
                         (int32_t)number_field(L, 2, "scales", 0),
                         boolean_field(L, 2, "keeps_flags"),
                         read_standings(L, session->dataset, lua_gettop(L), scratch)};
    if (lua_isinteger(L, 3)) {
        raise_on_failure(L, fit_to_features(&scale, (int32_t)lua_tointeger(L, 3), scratch));
        return 0;
    }
    Trainer *step = luaL_checkudata(L, 3, SESSION_TYPE);
    raise_on_failure(
        L, fit_to_result(&scale, &step->session, (int)luaL_checkinteger(L, 4) - 1, scratch));
    return 0;
}

// Both sessions are of one model, on datasets of one layout.
static int take_snapshot(lua_State *L) {
    const Trainer *other = luaL_checkudata(L, 2, SESSION_TYPE);
    raise_on_failure(L, parameters_take_snapshot(&check_session(L)->parameters,
                                                 &other->session.parameters, SNAPSHOT_BEST_RUN));
    return 0;
}

static int reset(lua_State *L) {
    Trainer *trainer = check_trainer(L);
    raise_on_failure(L, session_reset(&trainer->session, (uint64_t)luaL_checkinteger(L, 2)));
    if (!trainer->batch_size) raise_on_failure(L, session_prepare(&trainer->session, STAGE_TRAIN));
    return 0;
}

static int set_seed(lua_State *L) {
    check_session(L)->state.seed = (uint64_t)luaL_checkinteger(L, 2);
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
    trainer->session.state.optimizer.rate = luaL_checknumber(L, 3);
    EpochProgress progress = {0};
    if (lua_istable(L, 4)) {
        progress =
            (EpochProgress){(int32_t)number_field(L, 4, "batches", 0),
                            {number_field(L, 4, "total", 0), number_field(L, 4, "examples", 0)}};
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
    raise_on_failure(L, session_remember(check_session(L), check_snapshot(L)));
    return 0;
}

static int recall(lua_State *L) {
    raise_on_failure(L, session_recall(check_session(L), check_snapshot(L)));
    return 0;
}

static int not_finite(lua_State *L) {
    raise_on_failure(L, session_fetch_parameters(check_session(L)));
    lua_pushstring(L, first_not_finite(&check_session(L)->parameters));
    return 1;
}

static int explain(lua_State *L) {
    Text text = {.pool = scratch_of(L)};
    if (!check_session(L)->lender) raise_on_failure(L, trainer_select_example(check_trainer(L)));
    raise_on_failure(L, report_plan(check_session(L), &text));
    const Sampled *sampled = check_trainer(L)->sampled;
    if (sampled) {
        text_add(&text,
                 "\nEvaluation\n  a few nodes at a time, in %d passes; it keeps rows of width",
                 sampled->evaluation.pass_count);
        for (int32_t i = sampled->evaluation.cut.kept_count - 1; i >= 0; i--)
            text_add(&text, " %d%s", sampled->evaluation.cut.kept[i].type.width, i ? "," : "");
    }
    lua_pushstring(L, text_string(&text));
    return 1;
}

static int profile(lua_State *L) {
    Text text = {.pool = scratch_of(L)};
    raise_on_failure(L, report_profile(check_session(L), &text));
    lua_pushstring(L, text_string(&text));
    return 1;
}

static int get_parameter(lua_State *L) {
    Session *session = check_session(L);
    const Parameters *parameters = &session->parameters;
    int32_t index = (int32_t)luaL_checkinteger(L, 2);
    raise_on_failure(L, session_fetch_parameters(session));
    Type type = parameter_type(&parameters->items[index]);
    const Table *table = push_table(L, (Table){type, type.height, {NULL, parameters->dtype}});
    parameter_get(parameters, index, parameters->values, table->numbers);
    return 1;
}

static int agree(lua_State *L) {
    raise_on_failure(L, agree_on_start(check_session(L), check_trainer(L)->roles));
    return 0;
}

const luaL_Reg TRAINING_METHODS[] = {
    {"__gc", free_session},
    {"close", free_session},
    {"compile", compile},
    {"set_optimizer", set_optimizer},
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
