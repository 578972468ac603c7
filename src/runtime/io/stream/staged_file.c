#include "runtime/io/stream/staged_file.h"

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

// So that a link stays a link, even one to a file that is yet to be written.
static gnn_status follow_links(Pool *pool, const char *path, char **destination) {
    enum { MOST_LINKS = 40 }; // as Linux follows
    char target[PATH_MAX];
    TRY_POOL(*destination, pool_string(pool, path));
    for (int links = 0; links < MOST_LINKS; links++) {
        int length = (int)readlink(*destination, target, sizeof target);
        if (length <= 0) break;
        const char *slash = *target == '/' ? NULL : strrchr(*destination, '/');
        TRY_POOL(*destination,
                 pool_format(pool, "%.*s%.*s", slash ? (int)(slash + 1 - *destination) : 0,
                             *destination, length, target));
    }
    return GNN_OK;
}

gnn_status staged_open(StagedFile *file, Pool *pool, const char *path) {
    *file = (StagedFile){.name = path, .error = pool->error};
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (!*path || (exists && !S_ISREG(old.st_mode))) {
        return cannot_write(file, "it is not the name of a regular file");
    }
    TRY(follow_links(pool, path, &file->destination));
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

gnn_status staged_close(StagedFile *file, gnn_status status) {
    if (!status) status = staged_finish(file);
    if (!status) status = staged_commit(file);
    staged_discard(file);
    return status;
}

static bool are_one_file(const char *path, const char *other_path) {
    struct stat one, other;
    return stat(path, &one) == 0 && stat(other_path, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

// The file system decides, since only it knows which spellings are one name: a's temporary file is
// looked for beside b's destination.
bool have_one_destination(const StagedFile *a, const StagedFile *b) {
    char twin[PATH_MAX];
    snprintf(twin, sizeof twin, "%s%s", b->destination, a->temporary + strlen(a->destination));
    return are_one_file(a->temporary, twin);
}

void staged_discard(StagedFile *file) {
    if (file->stream) fclose(file->stream);
    if (file->temporary) remove(file->temporary);
    *file = (StagedFile){0};
}

gnn_status protect_input(const char *destination, const char *input, gnn_error *error) {
    if (!destination || !input || !are_one_file(destination, input)) return GNN_OK;
    return FAIL(error, GNN_ERROR_USAGE, "%s is an input of this run, and would be lost",
                destination);
}
