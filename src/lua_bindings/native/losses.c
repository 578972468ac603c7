// The trainer's methods that add targets and losses to its program.
#include "lua_bindings/native/native.h"
#include "runtime/ir/build.h"
#include "runtime/train/class_weights.h"
#include "runtime/train/target_scale.h"

static int examples(lua_State *L) {
    static const char *const names[] = {
        "targets",          "known", "classes", "roles", "focus", "training_targets",
        "training_classes", NULL};
    InputKind kind = (InputKind)(INPUT_TARGETS + luaL_checkoption(L, 2, NULL, names));
    return push_built(L, formula_examples(check_program(L), kind));
}

static int of_atoms(lua_State *L) {
    static const char *const names[] = {"forces", "stresses", "vectors", NULL};
    MatrixRef edges = matrix_for(MATRIX_EDGES, 0);
    const struct {
        LinkRef link;
        Type type;
    } inputs[] = {{{.hops = 0}, row_type(node_rows(0), 3)},
                  {{.hops = 0}, row_type(all_rows(ROWS_GRAPHS), 10)},
                  {link_between(edges, SIDE_ROWS, SIDE_COLUMNS), row_type(entries_of(edges), 3)}};
    int which = luaL_checkoption(L, 2, NULL, names);
    return push_built(L, ir_input(check_program(L), (InputKind)(INPUT_FORCES + which),
                                  inputs[which].link, inputs[which].type));
}

static int set_loss(lua_State *L) {
    static const char *const names[] = {"cross_entropy",        "mse", "mae", "huber",
                                        "binary_cross_entropy", "bpr", NULL};
    static const char *const metrics[] = {"mean",
                                          "roc_auc",
                                          "f1",
                                          "macro_f1",
                                          "average_precision",
                                          "rmse",
                                          "r2",
                                          "force_mae",
                                          "hits",
                                          "mrr",
                                          "recall",
                                          "ndcg",
                                          "filtered_hits",
                                          "filtered_mrr",
                                          NULL};
    Trainer *trainer = check_trainer(L);
    trainer->loss = (Loss)luaL_checkoption(L, 2, NULL, names);
    trainer->metric = (Metric)luaL_checkoption(L, 3, NULL, metrics);
    trainer->hits_at = (int32_t)luaL_optinteger(L, 4, 0);
    trainer->smoothing = luaL_optnumber(L, 5, 0);
    return 0;
}

// Without a list of them, they balance the classes.
static int add_class_weights(lua_State *L) {
    Trainer *trainer = check_trainer(L);
    int32_t classes = (int32_t)luaL_checkinteger(L, 2);
    trainer->balances_classes = lua_isnoneornil(L, 3);
    const double *weights = trainer->balances_classes ? NULL : push_numbers(L, 3);
    luaL_argcheck(L, !weights || (int32_t)lua_rawlen(L, 3) == classes, 3, "one for each class");
    raise_on_failure(L, declare_class_weights(trainer->parameters, weights, classes));
    return 0;
}

static int push_loss(lua_State *L, Value (*formula)(Program *, LossFormula, Value)) {
    Value own = lua_isnoneornil(L, 3) ? NO_VALUE : check_value(L, 3);
    LossFormula loss = trainer_loss(check_trainer(L), own);
    if (lua_istable(L, 4)) {
        loss.links = (int32_t)number_field(L, 4, "links", 0);
        loss.has_negatives = number_field(L, 4, "negatives", 0) > 0;
        loss.is_whole = boolean_field(L, 4, "is_whole");
    }
    return push_built(L, formula(check_program(L), loss, check_value(L, 2)));
}

static int loss(lua_State *L) {
    return push_loss(L, formula_mean_loss);
}

static int example_losses(lua_State *L) {
    return push_loss(L, formula_example_losses);
}

static int to_target_units(lua_State *L) {
    return push_built(
        L, in_target_units(check_program(L), check_trainer(L)->parameters, check_value(L, 2)));
}

static int is_free(lua_State *L) {
    bool answer = false;
    raise_on_failure(L,
                     is_freely_learnt(check_program(L), check_value(L, 2), scratch_of(L), &answer));
    lua_pushboolean(L, answer);
    return 1;
}

const luaL_Reg LOSS_METHODS[] = {
    {"examples", examples},
    {"of_atoms", of_atoms},
    {"set_loss", set_loss},
    {"add_class_weights", add_class_weights},
    {"loss", loss},
    {"example_losses", example_losses},
    {"in_target_units", to_target_units},
    {"is_freely_learnt", is_free},
    {NULL, NULL},
};
