// Finds what a dataset's name stands for, and which format that has.
#include "runtime/io/datasets/open.h"
#include "runtime/io/stream/shipped.h"

#include <ctype.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>

#include "runtime/base/words.h"
#include "runtime/data/classes.h"
#include "runtime/io/reading/reading.h"
#include "runtime/io/stream/staged_file.h"

enum { MOST_NAMES_SHOWN = 8 };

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

// A name that ships means that dataset even beside a folder of that name, which is ./name.
static gnn_status find_path(Reading *reading, const char *name, const char *shipped_folder) {
    reading->path = name;
    if (strpbrk(name, "/.") || is_file(name)) return GNN_OK;
    if (!shipped_folder) TRY(find_shipped_datasets(&reading->scratch, &shipped_folder));
    if (!shipped_folder) return GNN_OK;
    char *path;
    struct stat facts;
    TRY_POOL(path, pool_format(&reading->scratch, "%s/%s.npz", shipped_folder, name));
    for (char *c = strrchr(path, '/'); *c; c++) *c = (char)tolower((unsigned char)*c);
    bool has_folder = stat(name, &facts) == 0;
    if (!is_file(path))
        return has_folder ? GNN_OK : unknown_name(&reading->scratch, shipped_folder);
    reading->path = path;
    if (has_folder)
        dataset_note(reading->dataset, "this is the %s that ships; the folder here is ./%s", name,
                     name);
    return GNN_OK;
}

// Leaves `*found` NULL where no file is of the format.
static gnn_status find_claimed(Reading *reading, const Format *format, File **found) {
    const Files *files = &reading->files;
    Text paths = {.pool = &reading->scratch};
    int count = 0;
    *found = NULL;
    for (int32_t i = 0; i < files->count; i++) {
        File *file = files->items[i];
        if ((files->chosen && file != files->chosen) || !format->claims(file)) continue;
        *found = file;
        if (++count <= MOST_NAMES_SHOWN) text_list(&paths, file->path);
    }
    if (count <= 1) return GNN_OK;
    return REFUSE(reading, "it holds %d datasets; add one of these to the path: %s%s", count,
                  text_string(&paths), count > MOST_NAMES_SHOWN ? ", ..." : "");
}

// The one file that is not a README or the like, or NULL.
static File *only_file(const Files *files) {
    File *only = NULL;
    for (int32_t i = 0; i < files->count; i++) {
        if (files->count > 1 && is_prose(files->items[i]->name)) continue;
        if (only) return NULL;
        only = files->items[i];
    }
    return only;
}

// One file of a format that has several stands for the one that the format is known by.
static gnn_status choose_leader(Reading *reading) {
    static const char *const endings[][2] = {{".cites", ".content"},
                                             {"_A.txt", "_graph_indicator.txt"},
                                             {".x", ".graph"},
                                             {".allx", ".graph"},
                                             {"edge.csv", "num-node-list.csv"}};
    Files *files = &reading->files;
    for (size_t i = 0; i < COUNT(endings); i++) {
        const char *own = files->chosen->name;
        char *name;
        File *leader;
        if (!ends_with(own, endings[i][0])) continue;
        TRY_POOL(name, pool_format(&reading->scratch, "%.*s%s",
                                   (int)(strlen(own) - strlen(endings[i][0])), own, endings[i][1]));
        TRY(files_find(files, files->chosen, name, &leader));
        if (leader) files->chosen = leader;
    }
    return GNN_OK;
}

static bool is_zip(Reading *reading, File *file) {
    FileKind kind;
    return !file_kind(&reading->files, file, &kind) && kind == FILE_ZIP;
}

static gnn_status list_files(Reading *reading, const char *name, const char *shipped_folder) {
    Files *files = &reading->files;
    Items items = reading->dataset->items;
    reading->path = name;
    if (items.count) return files_borrow(files, items.each, items.count);
    TRY(find_path(reading, name, shipped_folder));
    const char *foreign =
        is_file(reading->path) ? foreign_format(&(File){.name = reading->path}) : NULL;
    TRY(files_list(files, reading->path));
    if (foreign && !(files->chosen && is_zip(reading, files->chosen))) {
        return REFUSE_FILE(reading, NULL,
                           "gnnrun does not read graphs from %s files; save its arrays with "
                           "numpy.savez, or its edges as CSV",
                           foreign);
    }
    return files->count ? GNN_OK : REFUSE(reading, "it holds no files");
}

static gnn_status read_files(Reading *reading) {
    static const Format *const formats[] = {&PARTITION, &MANIFEST,  &DGL_CSV, &PLANETOID, &TU,
                                            &OGB,       &OGB_TYPED, &LINQS,   NULL};
    Files *files = &reading->files;
    if (reading->dataset->items.count && reading->dataset->items.each->type)
        return read_npz(reading, NULL);
    if (files->chosen) TRY(choose_leader(reading));
    for (size_t i = 0; formats[i]; i++) {
        File *file;
        TRY(find_claimed(reading, formats[i], &file));
        if (file) return formats[i]->read(reading, file);
    }
    if (holds_xyz(files)) return read_xyz(reading);
    File *single = files->chosen ? files->chosen : only_file(files);
    if (single && ends_with(single->name, ".json")) return read_manifest(reading, single);
    if (!single)
        return is_unzipped_npz(files) ? read_npz(reading, NULL) : read_loose_files(reading);
    FileKind kind;
    TRY(file_kind(files, single, &kind));
    if (kind == FILE_ZIP) return read_npz(reading, single);
    if (ends_with(single->name, ".npz"))
        return REFUSE(reading, "it is not a .npz archive, or it is damaged or cut short");
    files->chosen = single;
    return read_loose_files(reading);
}

static gnn_status record_files(Reading *reading) {
    Dataset *dataset = reading->dataset;
    const Files *files = &reading->files;
    int unused = 0;
    TRY_ARRAY(&dataset->pool, dataset->files, files->count);
    for (int32_t i = 0; i < files->count; i++) {
        const File *file = files->items[i];
        if (file->is_used && file->item) continue;
        if (file->is_used) {
            TRY_POOL(dataset->files[dataset->file_count++],
                     pool_string(&dataset->pool, file->on_disk));
        } else if (!files->chosen && !is_prose(file->name) && ++unused <= MOST_NAMES_SHOWN) {
            text_list(&reading->unused, shown_phrase(file->path).text);
        }
    }
    if (unused > MOST_NAMES_SHOWN)
        text_add(&reading->unused, " and %d more files", unused - MOST_NAMES_SHOWN);
    dataset->unused = keep(reading, reading->unused.characters);
    TRY(reading->unused.status);
    return dataset->notes.status;
}

static gnn_status find_and_read(Reading *reading, const char *name, OpenOptions options) {
    TRY_POOL(reading->dataset->name, pool_string(&reading->dataset->pool, options.shown_name));
    TRY(list_files(reading, name, options.shipped_folder));
    TRY(read_files(reading));
    reading->files.current = NULL;
    if (options.wants_attributes && reading->wants_attributes && !options.expected) {
        return FAIL(reading->scratch.error, GNN_ERROR_USAGE,
                    "the features 'attributes' are those of a TU dataset, and it has none");
    }
    for (TableOption o = 0; !reading->has_tables && !options.expected && o < TABLE_OPTIONS; o++) {
        if (options.tables.of[o])
            return FAIL(reading->scratch.error, GNN_ERROR_USAGE,
                        "--%s is for tables of nodes and edges, and it has none",
                        TABLE_OPTION_NAMES[o]);
    }
    if (reading->positive && !options.expected)
        TRY(choose_positive_class(reading->dataset, reading->positive));
    return record_files(reading);
}

gnn_status dataset_open(Dataset *dataset, const char *name, OpenOptions options) {
    Reading reading = {dataset,
                       .wants_attributes = options.wants_attributes,
                       .ranks = options.ranks,
                       .expected = options.expected,
                       .leaves_out_targets = options.leaves_out_targets,
                       .is_plain = options.is_plain,
                       .options = options.tables,
                       .scratch = pool_like(&dataset->pool)};
    for (TableOption o = 0; o < OPTION_UNKNOWN; o++) reading.matched[o].pool = &reading.scratch;
    reading.unused.pool = &reading.scratch;
    dataset->notes.pool = &dataset->pool;
    if (!options.shown_name) options.shown_name = name;
    files_begin(&reading.files, &reading.scratch);
    gnn_status status = find_and_read(&reading, name, options);
    const File *file = reading.files.current;
    bool is_the_path =
        file && file->container == IN_FOLDER && strcmp(file->on_disk, reading.path) == 0;
    bool is_named = options.ranks && options.ranks->failure.status; // by the rank that failed
    if (status && !file && !is_named && reading.files.has_deeper) {
        gnn_error plain = *dataset->pool.error;
        set_error(dataset->pool.error, status,
                  "%s; folders past the limit 'nesting' were not searched", plain.message);
    }
    if (status && file && !is_the_path && !is_named) name_subject(dataset->pool.error, file->path);
    if (status && !is_named) name_subject(dataset->pool.error, options.shown_name);
    dataset->table_options = reading.options;
    dataset->has_tables = reading.has_tables;
    dataset->has_columns = reading.has_columns;
    if (reading.table.lines.pool) table_close(&reading.table);
    files_close(&reading.files);
    pool_clear(&reading.scratch);
    return status;
}

gnn_status protect_dataset(const Dataset *dataset, const char *destination, gnn_error *error) {
    for (int32_t i = 0; i < dataset->file_count; i++)
        TRY(protect_input(destination, dataset->files[i], error));
    return GNN_OK;
}
