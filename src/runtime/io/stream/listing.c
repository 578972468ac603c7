// Lists the files under a path, and finds one among them.
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "runtime/base/limits.h"
#include "runtime/base/text.h"
#include "runtime/io/stream/files.h"

static const char *const PACKED_ENDINGS[] = {"", ".gz", ".bz2", ".xz", ".zst"};

// Drops empty parts and dots, as in ./MUTAG//A.txt, and takes Windows' separators.
static void tidy(char *path) {
    char *out = path, *rest = path;
    for (char *part; (part = strsep(&rest, "/\\"));) {
        size_t length = strlen(part);
        if (!length || strcmp(part, ".") == 0) continue;
        if (out != path) *out++ = '/';
        out = (char *)memmove(out, part, length) + length;
    }
    *out = '\0';
    make_printable(path);
}

static void drop_packed_ending(char *path) {
    for (size_t i = 1; i < COUNT(PACKED_ENDINGS); i++) {
        if (ends_with(path, PACKED_ENDINGS[i])) *strrchr(path, '.') = '\0';
    }
}

// What editors and file managers leave behind.
static bool is_litter(const char *path) {
    return *path == '.' || strstr(path, "/.") || strstr(path, "__MACOSX") || ends_with(path, "~") ||
           ends_with(path, ".partial");
}

static gnn_status add_file(Files *files, const char *path, File file) {
    if (files->count >= limit_of(files->pool, LIMIT_FILES)) {
        return FAIL(
            files->pool->error, GNN_ERROR_DATA,
            "it holds over %d files, which is the limit 'files'; name the dataset's own folder",
            (int)files->count);
    }
    char *own;
    TRY_POOL(own, pool_string(files->pool, path));
    bool is_archived = file.container == IN_ZIP || file.container == IN_TAR;
    if (is_archived) tidy(own);
    if (is_archived && is_litter(own)) return GNN_OK;
    size_t length = strlen(own);
    drop_packed_ending(own);
    file.is_packed = strlen(own) < length;
    file.path = own;
    file.name = strrchr(own, '/') ? strrchr(own, '/') + 1 : own;
    TRY_POOL(files->items,
             pool_reserve(files->pool, files->items, files->count + 1, sizeof(File *)));
    TRY_ARRAY(files->pool, files->items[files->count], 1);
    *files->items[files->count++] = file;
    return GNN_OK;
}

static gnn_status list_folder(Files *files, const char *folder, int depth);

static gnn_status list_entry(Files *files, const char *folder, const char *name, int depth) {
    if (is_litter(name)) return GNN_OK;
    char *path;
    struct stat facts;
    TRY_POOL(path, pool_format(files->pool, "%s%s/", folder, name));
    if (stat(path, &facts) == 0) {
        if (depth < limit_of(files->pool, LIMIT_NESTING))
            return list_folder(files, path, depth + 1);
        files->has_deeper = true;
        return GNN_OK;
    }
    path[strlen(path) - 1] = '\0';
    return add_file(files, path + strlen(files->folder), (File){.on_disk = path});
}

static gnn_status list_folder(Files *files, const char *folder, int depth) {
    DIR *listing = opendir(folder);
    if (!listing) {
        return FAIL(files->pool->error, GNN_ERROR_FILE, "cannot read %s: %s", folder,
                    strerror(errno));
    }
    gnn_status status = GNN_OK;
    for (const struct dirent *entry; !status && (entry = readdir(listing));)
        status = list_entry(files, folder, entry->d_name, depth);
    closedir(listing);
    return status;
}

// Unpacking x.gz beside itself leaves two files with one path, and the plain one is read. A file
// that was added to an archive again replaces the earlier one.
static void sort_files(Files *files) {
    if (files->count) qsort(files->items, (size_t)files->count, sizeof(File *), by_path);
    int32_t kept = 0;
    for (int32_t i = 0; i < files->count; i++) {
        File *file = files->items[i], *last = kept ? files->items[kept - 1] : NULL;
        if (!last || strcmp(last->path, file->path) != 0) {
            files->items[kept++] = file;
        } else if (file->is_packed != last->is_packed ? last->is_packed
                   : files->folder ? strlen(file->on_disk) < strlen(last->on_disk)
                                   : file->entry > last->entry) {
            files->items[kept - 1] = file;
        }
    }
    files->count = kept;
}

// The path from the root that a link at `name` leads to. One that leaves the archive is no file's.
static gnn_status link_path(Pool *pool, const char *name, const char *link, bool is_hard,
                            char **path) {
    char *folder;
    TRY_POOL(folder, pool_string(pool, is_hard ? "" : name));
    tidy(folder);
    for (;; link += strlen("../")) {
        *(strrchr(folder, '/') ? strrchr(folder, '/') : folder) = '\0';
        if (!*folder || strncmp(link, "../", strlen("../")) != 0) break;
    }
    TRY_POOL(*path, pool_format(pool, "%s/%s", *link == '/' && !is_hard ? ".." : folder, link));
    tidy(*path);
    drop_packed_ending(*path);
    return GNN_OK;
}

static gnn_status list_archive(Files *files, const char *path, Container container) {
    TRY(open_container(files, path, container));
    for (int32_t entry = 0;; entry++) {
        const char *name;
        TRY(stream_next_entry(files->stream, &name));
        if (!name) break;
        bool is_hard;
        const char *link = stream_link(files->stream, &is_hard);
        char *target = NULL;
        if (link) TRY(link_path(files->pool, name, link, is_hard, &target));
        int32_t place = files->count;
        TRY(add_file(
            files, name,
            (File){.on_disk = path, .container = container, .entry = entry, .link = target}));
        // tar stores a file that it is given twice as a link to itself.
        if (target && place < files->count && strcmp(files->items[place]->path, target) == 0)
            files->count--;
    }
    sort_files(files);
    follow_links(files);
    return GNN_OK;
}

static gnn_status container_of(Files *files, const char *path, Container *container) {
    const char *head;
    close_stream(files);
    TRY(stream_file(files->pool, path, &files->stream));
    TRY(stream_peek(files->stream, &head));
    bool is_zip = memcmp(head, "PK\3\4", 4) == 0 && !ends_with(path, ".npz");
    TRY(stream_unpack(&files->stream));
    TRY(stream_peek(files->stream, &head));
    *container = is_zip ? IN_ZIP : memcmp(head + 257, "ustar", 5) == 0 ? IN_TAR : IN_FOLDER;
    return GNN_OK;
}

gnn_status files_choose(Files *files, const char *path) {
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    TRY_POOL(files->folder, pool_format(files->pool, "%.*s", (int)(name - path), path));
    files->count = 0;
    TRY(add_file(files, name, (File){.on_disk = path}));
    files->chosen = files->items[0];
    return GNN_OK;
}

gnn_status files_borrow(Files *files, const gnn_item *items, int64_t count) {
    for (const gnn_item *item = items; item < items + count; item++)
        TRY(add_file(files, item->name,
                     (File){.on_disk = item->name, .container = IN_MEMORY, .item = item}));
    qsort(files->items, (size_t)files->count, sizeof(File *), by_path);
    for (int32_t i = 1; i < files->count; i++) {
        if (by_path(&files->items[i - 1], &files->items[i]) == 0)
            return FAIL(files->pool->error, GNN_ERROR_USAGE, "it has %s twice",
                        files->items[i]->path);
    }
    return GNN_OK;
}

static gnn_status list_file(Files *files, const char *path) {
    Container container;
    TRY(container_of(files, path, &container));
    if (container == IN_FOLDER) return files_choose(files, path);
    files->folder = NULL;
    files->count = 0;
    TRY(list_archive(files, path, container));
    // A .npz may have been given any name.
    bool is_npz = container == IN_ZIP && !ends_with(path, ".zip");
    for (int32_t i = 0; is_npz && i < files->count; i++)
        is_npz = ends_with(files->items[i]->path, ".npy");
    return is_npz ? files_choose(files, path) : GNN_OK;
}

// Keeps the files under `inner`, or chooses the one that it names.
static gnn_status narrow(Files *files, char *inner) {
    tidy(inner);
    drop_packed_ending(inner);
    size_t length = strlen(inner);
    int32_t kept = 0;
    for (int32_t i = 0; i < files->count; i++) {
        if (strcmp(files->items[i]->path, inner) == 0) files->chosen = files->items[i];
    }
    if (files->chosen) return GNN_OK;
    for (int32_t i = 0; i < files->count; i++) {
        const char *path = files->items[i]->path;
        if (strncmp(path, inner, length) == 0 && (!length || path[length] == '/'))
            files->items[kept++] = files->items[i];
    }
    files->count = kept;
    return kept ? GNN_OK
                : FAIL(files->pool->error, GNN_ERROR_FILE, "the archive holds no %s", inner);
}

static gnn_status list_inside(Files *files, const char *path) {
    char *outer, *inner;
    struct stat facts;
    TRY_POOL(outer, pool_string(files->pool, path));
    while (stat(outer, &facts) != 0 && strrchr(outer, '/')) *strrchr(outer, '/') = '\0';
    TRY(list_file(files, outer));
    if (files->folder) {
        return FAIL(files->pool->error, GNN_ERROR_FILE, "%s is not a folder or an archive", outer);
    }
    TRY_POOL(inner, pool_string(files->pool, path + strlen(outer)));
    return narrow(files, inner);
}

gnn_status files_list(Files *files, const char *path) {
    struct stat facts;
    if (stat(path, &facts) != 0) {
        if (errno != ENOTDIR)
            return FAIL(files->pool->error, GNN_ERROR_FILE, "cannot read it: %s", strerror(errno));
        TRY(list_inside(files, path));
    } else if (S_ISDIR(facts.st_mode)) {
        TRY_POOL(files->folder,
                 pool_format(files->pool, "%s%s", path, ends_with(path, "/") ? "" : "/"));
        TRY(list_folder(files, files->folder, 0));
        Container container = IN_FOLDER;
        if (files->count == 1) TRY(container_of(files, files->items[0]->on_disk, &container));
        if (container != IN_FOLDER) TRY(list_file(files, files->items[0]->on_disk));
    } else {
        TRY(list_file(files, path));
    }
    sort_files(files);
    return GNN_OK;
}

gnn_status files_find(Files *files, const File *beside, const char *path, File **found) {
    char *wanted, *unpacked;
    int folder_length = *path == '/' ? 0 : (int)(beside->name - beside->path);
    TRY_POOL(wanted, pool_format(files->pool, "%.*s%s", folder_length, beside->path, path));
    if (*wanted != '/') tidy(wanted);
    TRY_POOL(unpacked, pool_string(files->pool, wanted));
    drop_packed_ending(unpacked);
    for (int32_t i = 0; i < files->count; i++) {
        *found = files->items[i];
        if (strcmp((*found)->path, unpacked) == 0) return GNN_OK;
    }
    *found = NULL;
    for (size_t i = 0; files->folder && !*found && i < COUNT(PACKED_ENDINGS); i++) {
        char *on_disk;
        struct stat facts;
        TRY_POOL(on_disk, pool_format(files->pool, "%s%s%s", *wanted == '/' ? "" : files->folder,
                                      wanted, PACKED_ENDINGS[i]));
        if (stat(on_disk, &facts) != 0) continue;
        TRY(add_file(files, wanted, (File){.on_disk = on_disk}));
        *found = files->items[files->count - 1];
    }
    return GNN_OK;
}

gnn_status files_require(Files *files, const File *beside, const char *path, File **found) {
    TRY(files_find(files, beside, path, found));
    if (*found) return GNN_OK;
    files->current = NULL;
    return FAIL(files->pool->error, GNN_ERROR_FILE, "%s needs the file %s, which is not there",
                beside->path, path);
}

gnn_status files_add_folder(Files *files, const File *beside, const char *path) {
    char *folder;
    struct stat facts;
    if (!files->folder) return GNN_OK;
    TRY_POOL(folder, pool_format(files->pool, "%s%.*s%s/", files->folder,
                                 (int)(beside->name - beside->path), beside->path, path));
    int32_t first = files->count;
    if (stat(folder, &facts) == 0) TRY(list_folder(files, folder, 0));
    qsort(files->items + first, (size_t)(files->count - first), sizeof(File *), by_path);
    return GNN_OK;
}
