// Makes an archive's hard and symbolic links stand for their targets.
#include <stdlib.h>

#include "runtime/base/words.h"
#include "runtime/io/stream/files.h"

static const File *target_of(const Files *files, const File *file) {
    enum { MOST_LINKS = 8 };
    for (int i = 0; file && file->link && i < MOST_LINKS; i++) {
        const File *wanted = &(File){.path = file->link};
        File **found =
            bsearch(&wanted, files->items, (size_t)files->count, sizeof(File *), by_path);
        file = found ? *found : NULL;
    }
    return file && !file->link ? file : NULL;
}

// Otherwise it is only a second name for a dataset, as latest.npz is, and no part of one.
static bool is_beside_data(const Files *files, const File *link, const File *target) {
    ptrdiff_t folder = link->name - link->path;
    int needed = target ? 1 : 2;
    for (int32_t i = 0; needed && i < files->count; i++) {
        const File *file = files->items[i];
        needed -= !file->link && file != target && file->name - file->path == folder &&
                  strncmp(file->path, link->path, (size_t)folder) == 0 && !is_prose(file->name);
    }
    return !needed;
}

// A link without a target keeps its own entry, which refuses to be read.
void follow_links(Files *files) {
    int32_t kept = 0;
    for (int32_t i = 0; i < files->count; i++) {
        File *file = files->items[i];
        const File *target = target_of(files, file);
        if (target) file->entry = target->entry;
        if (file->link && !is_beside_data(files, file, target)) file->entry = -1;
    }
    for (int32_t i = 0; i < files->count; i++) {
        if (files->items[i]->entry >= 0) files->items[kept++] = files->items[i];
    }
    files->count = kept;
}
