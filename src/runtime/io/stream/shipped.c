#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for dladdr1
#include "runtime/io/stream/shipped.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// From the build's folder and from each that code is installed in; the last is absolute, for a
// program that has linked the static library.
static const char *const PLACES[] = {"data", GNNRUN_DATA_PLACES};

static void find_own_folder(char folder[PATH_MAX]) {
    Dl_info unused;
    struct link_map *object = NULL;
    bool is_library =
        dladdr1(PLACES, &unused, (void **)&object, RTLD_DL_LINKMAP) && *object->l_name;
    if (!realpath(is_library ? object->l_name : "/proc/self/exe", folder)) *folder = '\0';
    char *slash = strrchr(folder, '/');
    if (slash) slash[1] = '\0';
}

gnn_status find_shipped_datasets(Pool *pool, const char **folder) {
    char own[PATH_MAX], *sample;
    find_own_folder(own);
    *folder = NULL;
    for (size_t i = 0; !*folder && i < COUNT(PLACES); i++) {
        TRY_POOL(sample,
                 pool_format(pool, "%s%s/cora.npz", *PLACES[i] == '/' ? "" : own, PLACES[i]));
        if (access(sample, F_OK) != 0) continue;
        *strrchr(sample, '/') = '\0';
        *folder = sample;
    }
    return GNN_OK;
}
