// Gives one text to each parser of an option: --plan, --features, --skip-passes and --dtype.
#include <string.h>

#include "runtime/base/limits.h"
#include "runtime/data/made_features.h"
#include "runtime/exec/compute.h"
#include "runtime/planner/planner.h"
#include "targets.h"

bool fuzz_options(Bytes input, gnn_error *error) {
    char *text = strndup(input.data, input.count);
    PlanSettings settings = DEFAULT_SETTINGS;
    FeatureChoice features;
    unsigned passes = 0;
    DType dtype;
    bool is_plan = succeeded(parse_settings(text, &settings, error), error);
    bool is_features = succeeded(parse_features(text, &features, error), error);
    bool is_passes = succeeded(parse_passes(text, &passes, error), error);
    bool is_dtype = succeeded(parse_dtype(text, &dtype, error), error);
    REQUIRE(!is_plan || (settings.tiles.threshold >= 0 && settings.group_size >= 0), text);
    REQUIRE(!is_features || (features.size >= 0 && features.size <= MAX_WIDTH), text);
    free(text);
    return is_plan || is_features || is_passes || is_dtype;
}
