#include "runtime/io/npz.h"

#include <archive.h>
#include <archive_entry.h>
#include <locale.h>
#include <string.h>

typedef struct Reader {
    struct archive *archive;
    gnn_error *error;
} Reader;

static gnn_status damaged(const Reader *reader) {
    const char *cause = archive_error_string(reader->archive);
    return FAIL(reader->error, GNN_ERROR_DATA, "it is damaged or cut short (%s)",
                cause ? cause : "the data ends early");
}

static gnn_status read_bytes(void *state, void *bytes, size_t count) {
    const Reader *reader = state;
    for (size_t done = 0; done < count;) {
        la_ssize_t got = archive_read_data(reader->archive, (char *)bytes + done, count - done);
        if (got <= 0) return damaged(reader);
        done += (size_t)got;
    }
    return GNN_OK;
}

static gnn_status read_member(Reader *reader, Pool *pool, int64_t size, Element element,
                              Array *array) {
    if (array->data) return FAIL(pool->error, GNN_ERROR_DATA, "the archive holds it twice");
    TRY(npy_read(pool, (ByteSource){read_bytes, reader, size}, element, array));
    char extra; // reading past the end is what checks the CRC
    return archive_read_data(reader->archive, &extra, 1) == 0 ? GNN_OK : damaged(reader);
}

static char *array_name(Pool *pool, struct archive_entry *entry) {
    const char *path = archive_entry_pathname(entry);
    char *name = pool_string(pool, path ? path : "?"), *suffix = name ? strrchr(name, '.') : NULL;
    if (suffix && strcmp(suffix, ".npy") == 0) *suffix = '\0';
    for (char *c = name; c && *c; c++) {
        if ((unsigned char)*c < ' ') *c = '?';
    }
    return name;
}

static gnn_status read_members(Reader *reader, Pool *pool, Chooser chooser, Text *unused) {
    struct archive_entry *entry;
    int result;
    // A warning is about a name that is not UTF-8.
    while ((result = archive_read_next_header(reader->archive, &entry)) != ARCHIVE_EOF) {
        if (result < ARCHIVE_WARN) return damaged(reader);
        char *name;
        Destination to = {0};
        TRY_POOL(name, array_name(pool, entry));
        TRY(chooser.choose(chooser.state, name, &to));
        gnn_status status =
            to.array ? read_member(reader, pool, archive_entry_size(entry), to.element, to.array)
                     : GNN_OK;
        if (status) name_subject(pool->error, name);
        if (status == GNN_ERROR_DATA && to.fault) {
            TRY_POOL(*to.fault, pool_string(pool, pool->error->message));
            pool_release(pool, to.array->data);
            *to.array = (Array){0};
        } else if (status) {
            return status;
        }
        if (!to.array || status) text_add(unused, "%s%s", unused->length ? ", " : "", name);
        pool_release(pool, name);
    }
    return unused->status;
}

static gnn_status read_archive(Pool *pool, const char *path, Chooser chooser, Text *unused) {
    Reader reader = {archive_read_new(), pool->error};
    if (!reader.archive) return FAIL(pool->error, GNN_ERROR_MEMORY, "out of memory");
    archive_read_support_format_zip_seekable(reader.archive);
    gnn_status status;
    if (archive_read_open_filename(reader.archive, path, 1 << 18) == ARCHIVE_OK) {
        status = read_members(&reader, pool, chooser, unused);
    } else {
        status = FAIL(pool->error, GNN_ERROR_DATA,
                      "it is not a .npz archive, or it is damaged or cut short");
    }
    archive_read_free(reader.archive);
    return status;
}

// libarchive spells names in the thread's locale, and a node type's may be in any script.
gnn_status npz_read(Pool *pool, const char *path, Chooser chooser, Text *unused) {
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL), before = uselocale(utf8);
    gnn_status status = read_archive(pool, path, chooser, unused);
    uselocale(before);
    if (utf8) freelocale(utf8);
    return status;
}
