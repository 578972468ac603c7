#include "runtime/io/staged_file.h"

#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static gnn_status cannot_write(const StagedFile *file, const char *cause) {
    return FAIL(file->error, GNN_ERROR_FILE, "%s: cannot write it: %s", file->name, cause);
}

gnn_status staged_open(StagedFile *file, Pool *pool, const char *path) {
    *file = (StagedFile){.name = path, .error = pool->error};
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (!*path || (exists && !S_ISREG(old.st_mode))) {
        return cannot_write(file, "it is not the name of a regular file");
    }
    char resolved[PATH_MAX]; // so that a link stays a link
    TRY_POOL(file->destination, pool_string(pool, realpath(path, resolved) ? resolved : path));
    for (int attempt = 0; !file->stream; attempt++) {
        Text name = {.pool = pool};
        text_add(&name, "%s.%ld-%d.partial", file->destination, (long)getpid(), attempt);
        TRY(name.status);
        file->stream = fopen(name.characters, "wbxe");
        if (!file->stream && errno != EEXIST) return cannot_write(file, strerror(errno));
        if (file->stream) file->temporary = name.characters;
    }
    if (exists) fchmod(fileno(file->stream), old.st_mode & 0777);
    return GNN_OK;
}

gnn_status staged_finish(StagedFile *file) {
    FILE *stream = file->stream;
    if (fflush(stream) != 0 || ferror(stream) || fsync(fileno(stream)) != 0) {
        return cannot_write(file, strerror(errno));
    }
    file->stream = NULL;
    return fclose(stream) == 0 ? GNN_OK : cannot_write(file, strerror(errno));
}

gnn_status staged_commit(StagedFile *file) {
    if (rename(file->temporary, file->destination) != 0) return cannot_write(file, strerror(errno));
    file->temporary = NULL;
    return GNN_OK;
}

void staged_discard(StagedFile *file) {
    if (file->stream) fclose(file->stream);
    if (file->temporary) remove(file->temporary);
    *file = (StagedFile){0};
}

gnn_status protect_input(const char *destination, const char *input, gnn_error *error) {
    struct stat to, from;
    if (!destination || !input || stat(destination, &to) != 0 || stat(input, &from) != 0 ||
        to.st_dev != from.st_dev || to.st_ino != from.st_ino) {
        return GNN_OK;
    }
    return FAIL(error, GNN_ERROR_USAGE, "%s is an input of this run, and would be lost",
                destination);
}
