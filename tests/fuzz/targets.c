// libFuzzer's entry points. --target=NAME chooses what gets the inputs. --must-accept makes a
// refusal a fault, since a seed that is refused reaches little.
#include "targets.h"

#include <string.h>

#include "runtime/base/pool.h"

int LLVMFuzzerInitialize(const int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t count);

typedef bool Fuzz(Bytes input, gnn_error *error);

// A dataset's format is known by its files, so those targets differ only in their seeds.
static const struct {
    const char *option;
    Fuzz *fuzz;
} TARGETS[] = {
    {"--target=edges", fuzz_dataset},         {"--target=matrices", fuzz_dataset},
    {"--target=tables", fuzz_dataset},        {"--target=columns", fuzz_dataset},
    {"--target=manifests", fuzz_dataset},     {"--target=published", fuzz_dataset},
    {"--target=planetoid", fuzz_dataset},     {"--target=npz", fuzz_dataset},
    {"--target=partition", fuzz_dataset},     {"--target=weights", fuzz_weights},
    {"--target=checkpoint", fuzz_checkpoint}, {"--target=schema", fuzz_schema},
    {"--target=options", fuzz_options},       {"--target=pairs", fuzz_pairs},
    {"--target=xyz", fuzz_dataset},
};

static Fuzz *chosen;
static bool must_accept;

int LLVMFuzzerInitialize(const int *count, char ***arguments) {
    for (int i = 1; i < *count; i++) {
        must_accept |= strcmp((*arguments)[i], "--must-accept") == 0;
        for (size_t t = 0; t < COUNT(TARGETS); t++) {
            if (strcmp((*arguments)[i], TARGETS[t].option) == 0) chosen = TARGETS[t].fuzz;
        }
    }
    REQUIRE(chosen, "give --target=NAME");
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t count) {
    gnn_error error = {0};
    REQUIRE(chosen((Bytes){(const char *)data, count}, &error) || !must_accept, error.message);
    return 0;
}
