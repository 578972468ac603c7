#include "cli/collections.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "cli/cache.h"
#include "cli/command_line.h"

static const char PLANETOID[] = "https://github.com/kimiyoung/planetoid/raw/master/data";
static const char BENCHMARK[] = "https://github.com/shchur/gnn-benchmark/raw/master/data/npz";
static const char TU[] = "https://www.chrsmrrs.com/graphkerneldatasets";
static const char OGB[] = "http://snap.stanford.edu/ogb/data/nodeproppred";
static const char MOLECULES[] = "http://snap.stanford.edu/ogb/data/graphproppred/csv_mol_download";
static const char HETEROPHILOUS[] =
    "https://github.com/yandex-research/heterophilous-graphs/raw/main/data";

static const char *const PLANETOID_PARTS[] = {"x",  "tx",   "allx",  "y",
                                              "ty", "ally", "graph", "test.index"};

typedef struct Published {
    const char *name, *address;
    const char *file; // NULL for Planetoid's parts
    int nodes;        // which tells it from other datasets; or 0
} Published;

enum { SHIPPED = 2 }; // the first ones also ship under their bare names

// And tu/NAME, for any of its hundreds.
static const Published PUBLISHED[] = {
    {"planetoid/cora", PLANETOID, NULL, 2708},
    {"planetoid/citeseer", PLANETOID, NULL, 3327},
    {"planetoid/pubmed", PLANETOID, NULL, 19717},
    {"amazon/computers", BENCHMARK, "amazon_electronics_computers.npz", 13752},
    {"amazon/photo", BENCHMARK, "amazon_electronics_photo.npz", 7650},
    {"coauthor/cs", BENCHMARK, "ms_academic_cs.npz", 18333},
    {"coauthor/physics", BENCHMARK, "ms_academic_phy.npz", 34493},
    {"ogb/ogbn-arxiv", OGB, "arxiv.zip", 169343},
    {"ogb/ogbg-molbace", MOLECULES, "bace.zip", 51577},
    {"ogb/ogbg-molesol", MOLECULES, "esol.zip", 14991},
    {"heterophilous/minesweeper", HETEROPHILOUS, "minesweeper.npz", 10000},
    {"heterophilous/squirrel-filtered", HETEROPHILOUS, "squirrel_filtered.npz", 2223},
};

static const struct {
    const char *file, *sha256;
} CHECKSUMS[] = {
    {"ind.cora.x", "23cfa55d91c6f624233f5eb7b6e3f141f1bd2b2ae39608a63cf5d084bb27baab"},
    {"ind.cora.tx", "b9afbaa4a400df991f6f02ef677e1e44da55ffc04801fd02f9e673987829226a"},
    {"ind.cora.allx", "9419ba2f26f5c35243db64aba110e0f35a04851609e0dc5433450676ca6b8543"},
    {"ind.cora.y", "94465c14eb53e04ca262198dcbb2521ee8af60fb3f3d546cd6ca24a511b0e7d1"},
    {"ind.cora.ty", "41f5ac76596a1699cc33f53084a2419e92961c42bb75f36fc38e616d348532ad"},
    {"ind.cora.ally", "2b998f5cc7fedc86e7f97ca2498f47a1ffc1462c29e2d578b23bf3f62b6e7d71"},
    {"ind.cora.graph", "58f13302f39dde8852dad6fe6d15b89b077b6d7f837626bce671ef80344b383d"},
    {"ind.cora.test.index", "297ce89af2b51a6a194181c7dbe1796c6a1cf9cd9349a88383b1b1e227867875"},
    {"ind.citeseer.x", "d20de19150741e555de0ed037195630fc194114ebc7fd72ced62810148aa22f6"},
    {"ind.citeseer.tx", "539a8906a2da97628d212f2fdd668c109a8b3f0d36574b59e5d3fd5b5303da21"},
    {"ind.citeseer.allx", "2ac30345d95c9ec933a817ee0bdd6a5f077f8c184a20e696910192d534414668"},
    {"ind.citeseer.y", "8ba87e515d8e3ee3cf52f6d2c5b86aa73f11ecad825a808455209ec26cd54924"},
    {"ind.citeseer.ty", "55e5bd1ba1e733a04598753ad1a8d57957f4b8f89e74519f41f4f4938767e4ce"},
    {"ind.citeseer.ally", "f704b2d986dde6c2669934de1f3ae5696a6cf9455c0f6b2646a2d135ea0a1c95"},
    {"ind.citeseer.graph", "d79a4ef9d3e7169aee8946145f6b7306e35bc79bffad26346cfb94e10e9912a7"},
    {"ind.citeseer.test.index", "2af990671580b6b2df5d158d1038f8292e30c9cd821b5453f399659b25b723d4"},
};

static gnn_status fetch(Published published, const CommandLine *line, char path[PATH_MAX],
                        gnn_error *error) {
    const char *own_name = strchr(published.name, '/') + 1;
    Wanted wanted = {published.name, published.address, .nodes = published.nodes,
                     .own_name = published.address == TU ? own_name : NULL};
    snprintf(wanted.folder, sizeof wanted.folder, "%s", published.name);
    if (published.file) {
        in_data_folder(published.name, path);
        if (exists(path)) return GNN_OK; // the user has unpacked it under its own name
        *strchr(wanted.folder, '/') = '\0';
        snprintf(wanted.files[wanted.file_count++], NAME_MAX, "%s", published.file);
    }
    for (size_t part = 0; !published.file && part < COUNT(PLANETOID_PARTS); part++) {
        char *file = wanted.files[wanted.file_count++];
        snprintf(file, NAME_MAX, "ind.%s.%s", own_name, PLANETOID_PARTS[part]);
        for (size_t i = 0; i < COUNT(CHECKSUMS); i++) {
            if (strcmp(file, CHECKSUMS[i].file) == 0) wanted.checksums[part] = CHECKSUMS[i].sha256;
        }
    }
    return cache_dataset(&wanted, line, path, error);
}

static bool is_tu_name(const char *name) {
    if (strncasecmp(name, "tu/", 3) != 0 || !name[3] || strlen(name) > 100) return false;
    for (name += 3; isalnum((unsigned char)*name) || *name == '-' || *name == '_';) name++;
    return !*name;
}

static bool is_same_name(const char *typed, const char *known) {
    for (; *known && (tolower((unsigned char)*typed) == *known || (*typed == '_' && *known == '-'));
         known++)
        typed++;
    return !*typed && !*known;
}

static gnn_status not_published(const char *name, gnn_error *error) {
    fail(error, GNN_ERROR_FILE, "%s: there is no such dataset to download; there are tu/NAME",
         name);
    for (size_t i = 0, length; i < COUNT(PUBLISHED); i++) {
        length = strlen(error->message);
        snprintf(error->message + length, sizeof error->message - length, ", %s",
                 PUBLISHED[i].name);
    }
    return error->status;
}

gnn_status find_dataset(const char *name, bool must_be_published, const CommandLine *line,
                        char path[PATH_MAX], gnn_error *error) {
    if (strlen(name) >= PATH_MAX / 2)
        return fail(error, GNN_ERROR_FILE, "the dataset's name is too long");
    bool is_own = exists(name) || !strchr(name, '/') || strchr("./", *name);
    for (size_t i = SHIPPED; i < COUNT(PUBLISHED) && !exists(name); i++) {
        if (is_same_name(name, strchr(PUBLISHED[i].name, '/') + 1))
            return fail(error, GNN_ERROR_FILE,
                        "%s: there is no such file; %s is the one to download", name,
                        PUBLISHED[i].name);
    }
    if (is_own && !must_be_published) {
        snprintf(path, PATH_MAX, "%s", name);
        return GNN_OK;
    }
    in_data_folder(name, path);
    if (strchr(name, '_') && !is_own && exists(path)) return GNN_OK; // as OGB itself names folders
    bool is_of_collection = false;
    for (size_t i = 0; i < COUNT(PUBLISHED); i++) {
        if (is_same_name(name, PUBLISHED[i].name)) return fetch(PUBLISHED[i], line, path, error);
        is_of_collection |=
            strncasecmp(name, PUBLISHED[i].name, strcspn(PUBLISHED[i].name, "/") + 1) == 0;
    }
    if (is_tu_name(name)) {
        char own[NAME_MAX], file[NAME_MAX];
        snprintf(own, sizeof own, "tu/%s", name + 3);
        snprintf(file, sizeof file, "%s.zip", name + 3);
        return fetch((Published){own, TU, file, 0}, line, path, error);
    }
    in_data_folder(name, path);
    if (!is_own && exists(path)) return GNN_OK;
    if (must_be_published || (is_of_collection && !strchr(name, '.')))
        return not_published(name, error);
    snprintf(path, PATH_MAX, "%s", name);
    return GNN_OK;
}

void tell_how_to_replace(const char *name, const char *path, gnn_error *error) {
    bool is_downloaded = is_tu_name(name);
    for (size_t i = 0; i < COUNT(PUBLISHED); i++)
        is_downloaded |= is_same_name(name, PUBLISHED[i].name);
    size_t length = strlen(error->message);
    if (is_downloaded && !exists(name))
        snprintf(error->message + length, sizeof error->message - length,
                 "\nIf %s is damaged, delete it, and it is downloaded again", path);
}
