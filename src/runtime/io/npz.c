#include "runtime/io/npz.h"

#include <archive.h>
#include <archive_entry.h>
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

static Phrase array_name(struct archive_entry *entry) {
    const char *path = archive_entry_pathname(entry);
    Phrase name = phrase("%s", path ? path : "?");
    char *suffix = strrchr(name.text, '.');
    if (suffix && strcmp(suffix, ".npy") == 0) *suffix = '\0';
    for (char *c = name.text; *c; c++) {
        if ((unsigned char)*c < ' ') *c = '?';
    }
    return name;
}

static gnn_status read_members(Reader *reader, Pool *pool, const Member *members, int count,
                               Array *arrays, Text *unused) {
    struct archive_entry *entry;
    int result;
    // A warning is about a name that this locale cannot spell, which is none of ours.
    while ((result = archive_read_next_header(reader->archive, &entry)) != ARCHIVE_EOF) {
        if (result < ARCHIVE_WARN) return damaged(reader);
        Phrase name = array_name(entry);
        int i = 0;
        while (i < count && strcmp(members[i].name, name.text) != 0) i++;
        gnn_status status = i == count ? GNN_OK
                                       : read_member(reader, pool, archive_entry_size(entry),
                                                     members[i].element, &arrays[i]);
        if (status == GNN_ERROR_DATA && members[i].is_dispensable) {
            pool_release(pool, arrays[i].data);
            arrays[i] = (Array){0};
        } else if (status) {
            name_subject(pool->error, name.text);
            return status;
        }
        if (i == count || status) text_add(unused, "%s%s", unused->length ? ", " : "", name.text);
    }
    return unused->status;
}

gnn_status npz_read(Pool *pool, const char *path, const Member *members, int count, Array *arrays,
                    Text *unused) {
    Reader reader = {archive_read_new(), pool->error};
    if (!reader.archive) return FAIL(pool->error, GNN_ERROR_MEMORY, "out of memory");
    archive_read_support_format_zip_seekable(reader.archive);
    gnn_status status;
    if (archive_read_open_filename(reader.archive, path, 1 << 18) == ARCHIVE_OK) {
        status = read_members(&reader, pool, members, count, arrays, unused);
    } else {
        status = FAIL(pool->error, GNN_ERROR_DATA,
                      "it is not a .npz archive, or it is damaged or cut short");
    }
    archive_read_free(reader.archive);
    return status;
}
