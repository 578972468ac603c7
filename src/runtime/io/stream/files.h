// The files that a path holds, whether it is a folder, an archive, or one file among its
// neighbours; or those that a caller holds in memory.
#pragma once

#include <string.h>

#include "runtime/base/locale.h"
#include "runtime/io/stream/stream.h"

typedef enum Container { IN_FOLDER, IN_ZIP, IN_TAR, IN_MEMORY } Container;

typedef struct File {
    const char *path;    // from the root, without an ending such as .gz
    const char *name;    // the path's last part
    const char *on_disk; // the file itself, or its archive; in memory, only a name
    Container container;
    int32_t entry; // its place in the archive
    bool is_used, is_packed;
    const char *link;     // in an archive: the path of the file that it stands for, or NULL
    const gnn_item *item; // of a file IN_MEMORY
} File;

typedef struct Files {
    Pool *pool;
    const char *folder; // the root, ending in a slash or empty; NULL in an archive or in memory
    File **items;       // sorted by path
    int32_t count;
    bool has_deeper;     // folders there are folders nested deeper than were searched
    File *chosen;        // the one that the path names, or NULL
    Stream *stream;      // only one is open at a time
    const File *current; // the one that a failure is about, or NULL
    const void *bytes;   // read in place of the chosen file, or NULL
    size_t byte_count;
    bool ignores_crcs; // of a zip archive
    Locale locale;
} Files;

void files_begin(Files *files, Pool *pool);
void files_close(Files *files);

// Lists the files under a path. The path may go on inside an archive, as in data.zip/cora. A zip of
// NumPy arrays is one file.
gnn_status files_list(Files *files, const char *path);
gnn_status files_choose(Files *files, const char *path); // one file, whatever it holds
gnn_status files_borrow(Files *files, const gnn_item *items, int64_t count);

// The file at `path` from the folder of `beside`, packed or not; or NULL.
gnn_status files_find(Files *files, const File *beside, const char *path, File **found);
gnn_status files_require(Files *files, const File *beside, const char *path, File **found);

// Lists one more folder, at `path` from the folder of `beside`, if it is on the disk.
gnn_status files_add_folder(Files *files, const File *beside, const char *path);

// These make `file` the current file, and give it a stream that lasts until the next is opened.
gnn_status file_open(Files *files, File *file);
gnn_status file_open_zip(Files *files, File *file, int64_t *packed_bytes);

typedef enum FileKind { FILE_TEXT, FILE_ZIP, FILE_NPY, FILE_PICKLE, FILE_MATRIX_MARKET } FileKind;

// Opens the file, and tells its kind from its first bytes.
gnn_status file_kind(Files *files, File *file, FileKind *kind);

bool ends_with(const char *text, const char *ending); // in either case

// ---- For listing.c ----

// Leaves the stream before an archive's first entry, or at the start of a plain file.
gnn_status open_container(Files *files, const char *path, Container container);
void close_stream(Files *files);

void follow_links(Files *files); // once they are sorted

static inline int by_path(const void *left, const void *right) {
    return strcmp((*(File *const *)left)->path, (*(File *const *)right)->path);
}
