#include "sweeps.h"

#include <stdlib.h>
#include <string.h>

static int64_t setting(const char *name, int64_t otherwise) {
    const char *text = getenv(name);
    return text ? strtoll(text, NULL, 10) : otherwise;
}

bool is_in_sample(int64_t item, int one_in) {
    const char *tier = getenv("GNNRUN_TEST_TIER");
    if (!tier || strcmp(tier, "all") == 0) return true;
    int64_t stride = one_in * setting("GNNRUN_TEST_ONE_IN", 1);
    if (strcmp(tier, "sample") == 0) stride = (stride + 2) / 3;
    return (item + setting("GNNRUN_TEST_SEED", 0)) % stride == 0;
}
