#include "runtime/split/split.h"

#include <math.h>
#include <string.h>

#include "runtime/base/dictionary.h"
#include "runtime/base/random.h"
#include "runtime/split/seen.h"

static bool has_target(const Dataset *dataset, int64_t example, SplitOptions options) {
    if (options.by_class) return dataset->labels[example] >= 0;
    int32_t known = 0;
    for (int32_t c = 0; c < dataset->target_width; c++)
        known += !isnan(number_at(dataset->targets, example * dataset->target_width + c));
    return known > 0;
}

static gnn_status copy_stored_split(const Dataset *dataset, SplitOptions options, gnn_error *error,
                                    uint8_t *roles) {
    for (int32_t i = 0; i < dataset->examples; i++) {
        if (has_target(dataset, i, options)) {
            roles[i] = dataset->roles[i];
        } else if (dataset->roles[i] && dataset->target_kind == TARGETS_REAL &&
                   !dataset->target_header.count) {
            // In a table, a cell is left empty on purpose.
            return FAIL(error, GNN_ERROR_DATA, "%s: y is NaN in row %d, which a mask selects",
                        dataset->name, i);
        }
    }
    return GNN_OK;
}

// The edges between two nodes go into one part, since a reverse or a repeat often has the same
// target. This gives each example the first that has a target and the same ends.
static gnn_status find_leaders(const Dataset *dataset, SplitOptions options, Pool *scratch,
                               int32_t **leaders) {
    int32_t *senders, *receivers, *first_of_pair;
    Dictionary pairs = {.pool = scratch};
    TRY(dataset_edge_ends(dataset, dataset->target_set, scratch, &senders, &receivers));
    TRY_ARRAY(scratch, first_of_pair, dataset->examples);
    *leaders = senders;
    for (int32_t e = 0; e < dataset->examples; e++) {
        int64_t low = senders[e] < receivers[e] ? senders[e] : receivers[e];
        int64_t high = senders[e] < receivers[e] ? receivers[e] : senders[e];
        int32_t pair, known = pairs.count;
        (*leaders)[e] = e;
        if (!has_target(dataset, e, options)) continue;
        TRY(dictionary_add_number(&pairs, high << 32 | low, &pair));
        if (pairs.count > known) first_of_pair[pair] = e;
        (*leaders)[e] = first_of_pair[pair];
    }
    dictionary_clear(&pairs);
    return GNN_OK;
}

// An element's only frame of one atom fixes its reference energy, and no model could predict it.
// This gives each element that frame, or a negative number.
static void find_lone_atoms(const Dataset *dataset, int32_t frames[ELEMENTS]) {
    enum { NONE = -1, SEVERAL = -2 };
    const Csr *members = &dataset->members;
    for (int z = 0; z < ELEMENTS; z++) frames[z] = NONE;
    for (int32_t g = 0; dataset->atoms.is_force_field && g < members->rows; g++) {
        if (members->start[g + 1] - members->start[g] != 1) continue;
        int32_t *frame = &frames[dataset->atoms.elements[members->index[members->start[g]]]];
        *frame = *frame == NONE ? g : SEVERAL;
    }
}

// The examples class after class, in random order within each. Dealing them out in turn then
// gives every part its share of every class.
static gnn_status shuffled_by_class(const Dataset *dataset, SplitOptions options,
                                    const int32_t *leaders, Pool *scratch, Csr *deck) {
    int32_t *examples, *classes, count = 0;
    TRY_ARRAY(scratch, examples, dataset->examples);
    TRY_ZEROS(scratch, classes, dataset->examples);
    for (int32_t i = 0; i < dataset->examples; i++) {
        if (has_target(dataset, i, options) && (!leaders || leaders[i] == i)) examples[count++] = i;
    }
    Random random = random_stream(options.seed, "split", 0);
    random_shuffle(&random, examples, count);
    for (int32_t i = 0; options.by_class && i < count; i++) {
        classes[i] = dataset->labels[examples[i]];
    }
    int32_t class_count = options.by_class ? dataset->classes : 1;
    return csr_group(scratch, classes, examples, count, class_count, deck);
}

static gnn_status deal_roles(const Dataset *dataset, SplitOptions options, Pool *scratch,
                             uint8_t *roles) {
    memset(roles, 0, (size_t)dataset->examples);
    if (dataset->roles && !options.folds) {
        return copy_stored_split(dataset, options, scratch->error, roles);
    }
    Csr deck;
    int32_t *leaders = NULL;
    if (dataset->target_level == PER_EDGE) TRY(find_leaders(dataset, options, scratch, &leaders));
    TRY(shuffled_by_class(dataset, options, leaders, scratch, &deck));
    if (options.folds > csr_entries(&deck)) {
        return FAIL(scratch->error, GNN_ERROR_DATA,
                    "%s: %d folds need at least as many examples with targets, but there are %d",
                    dataset->name, options.folds, csr_entries(&deck));
    }
    static const uint8_t fifths[] = {ROLE_TRAIN, ROLE_TRAIN, ROLE_VAL, ROLE_TEST, ROLE_TRAIN};
    for (int32_t i = 0, rest = 0; i < csr_entries(&deck); i++) {
        uint8_t *role = &roles[deck.index[i]];
        if (!options.folds) {
            *role = fifths[i % 5];
        } else if (i % options.folds == options.fold) {
            *role = ROLE_TEST;
        } else {
            *role = rest++ % 10 == 5 ? ROLE_VAL : ROLE_TRAIN;
        }
    }
    int32_t lone[ELEMENTS];
    find_lone_atoms(dataset, lone);
    for (int z = 0; z < ELEMENTS; z++) {
        if (lone[z] >= 0 && roles[lone[z]]) roles[lone[z]] = ROLE_TRAIN;
    }
    for (int32_t i = 0; leaders && i < dataset->examples; i++) roles[i] = roles[leaders[i]];
    return GNN_OK;
}

gnn_status make_split(const Dataset *dataset, SplitOptions options, Pool *scratch, uint8_t *roles,
                      Recognized *recognized) {
    uint8_t *parts;
    bool is_drawn = !dataset->roles && !options.folds;
    TRY(deal_roles(dataset, options, scratch, roles));
    TRY(seen_examples(dataset, roles, scratch, &parts));
    *recognized = (Recognized){0};
    for (int32_t i = 0; parts && i < dataset->examples; i++) {
        if (!roles[i] || parts[i] == UNSEEN) continue;
        uint8_t had = (uint8_t)(ROLE_TRAIN << parts[i]), allowed = (uint8_t)(2 * had - 1);
        recognized->kept += is_drawn;
        recognized->withheld += !is_drawn && roles[i] & ~allowed;
        roles[i] = is_drawn ? had : roles[i] & allowed;
    }
    return GNN_OK;
}
