// Finds the file that a dataset's name stands for.
#include "runtime/io/dataset_file.h"

#include <ctype.h>
#include <errno.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/base/text.h"

static bool is_file(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISREG(facts.st_mode);
}

static gnn_status unknown_name(Pool *pool, const char *shipped_folder) {
    Text pattern = {.pool = pool}, names = {.pool = pool};
    text_add(&pattern, "%s/*.npz", shipped_folder);
    glob_t found = {0};
    glob(text_string(&pattern), 0, NULL, &found); // NOLINT(concurrency-mt-unsafe): no tilde
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *file = strrchr(found.gl_pathv[i], '/') + 1;
        text_add(&names, "%s%.*s", i ? ", " : "", (int)(strlen(file) - strlen(".npz")), file);
    }
    globfree(&found);
    return FAIL(pool->error, GNN_ERROR_FILE,
                "there is no such file, and no such dataset among those that ship (%s)",
                names.length ? names.characters : "none were found");
}

static gnn_status find_and_read(Dataset *dataset, const char *name, const char *shipped_folder) {
    Pool *pool = &dataset->pool;
    TRY_POOL(dataset->name, pool_string(pool, name));
    if (shipped_folder && !strpbrk(name, "/.") && !is_file(name)) {
        Text path = {.pool = pool};
        text_add(&path, "%s/", shipped_folder);
        for (const char *c = name; *c; c++) text_add(&path, "%c", tolower((unsigned char)*c));
        text_add(&path, ".npz");
        TRY(path.status);
        if (!is_file(path.characters)) return unknown_name(pool, shipped_folder);
        name = path.characters;
    }
    if (access(name, R_OK) != 0) {
        return FAIL(pool->error, GNN_ERROR_FILE, "cannot read it: %s", strerror(errno));
    }
    if (!is_file(name)) return FAIL(pool->error, GNN_ERROR_FILE, "it is not a .npz file");
    TRY_POOL(dataset->path, pool_string(pool, name));
    return dataset_read_npz(dataset, name);
}

gnn_status dataset_open(Dataset *dataset, const char *name, const char *shipped_folder) {
    gnn_status status = find_and_read(dataset, name, shipped_folder);
    if (status) name_subject(dataset->pool.error, name);
    return status;
}
