#include "runtime/io/weights/safetensors.h"

#include <cJSON.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "runtime/base/limits.h"
#include "runtime/base/text.h"
#include "runtime/io/stream/staged_file.h"

// Our version covers the meaning of names and shapes, and 2 adds the schema. A file without one is
// taken as PyG's.
static const char VERSION_KEY[] = "gnnrun_version";
static const char SCHEMA_KEY[] = "gnnrun_schema", IDS_KEY[] = "gnnrun_ids",
                  SEEN_KEY[] = "gnnrun_examples", CHECKSUM_KEY[] = "gnnrun_schema_crc32";
static const char PROGRESS_KEY[] = "gnnrun_checkpoint";
static const char LINKS_KEY[] = "gnnrun_links";

static const struct {
    const char *name;
    NumberType type;
} TYPES[] = {
    {"F32", {'f', 4, false}},  {"F64", {'f', 8, false}},     {"F16", {'f', 2, false}},
    {"BF16", {'B', 2, false}}, {"I64", {'i', 8, false}},     {"I32", {'i', 4, false}},
    {"I16", {'i', 2, false}},  {"I8", {'i', 1, false}},      {"U8", {'u', 1, false}},
    {"BOOL", {'b', 1, false}}, {"F8_E4M3", {'4', 1, false}}, {"F8_E5M2", {'5', 1, false}},
    {"U16", {'u', 2, false}},  {"U32", {'u', 4, false}},     {"U64", {'u', 8, false}},
};

typedef struct Span {
    int64_t begin, end;
} Span;

typedef struct Reader {
    Pool *pool;
    DType dtype;
    const unsigned char *data;
    int64_t data_bytes;
    Span *spans; // of the tensors that are not empty
    int32_t span_count;
} Reader;

static bool read_size(const cJSON *number, int64_t *size) {
    double value = cJSON_GetNumberValue(number);
    if (!(value >= 0 && value < 0x1p53) || value != floor(value)) return false;
    *size = (int64_t)value;
    return true;
}

static bool read_shape(const cJSON *shape, NamedTensor *tensor) {
    if (!cJSON_IsArray(shape) || cJSON_GetArraySize(shape) > MAX_ARRAY_RANK) return false;
    tensor->count = 1;
    for (const cJSON *item = shape->child; item; item = item->next) {
        int64_t *size = &tensor->shape[tensor->rank++];
        if (!read_size(item, size)) return false;
        if (__builtin_mul_overflow(tensor->count, *size, &tensor->count)) return false;
    }
    return true;
}

static gnn_status read_values(const Reader *reader, NumberType type, int64_t begin,
                              NamedTensor *tensor) {
    enum { PIECE = 1024 };
    double numbers[PIECE];
    tensor->values.dtype = reader->dtype;
    TRY_POOL(tensor->values.data,
             pool_array(reader->pool, tensor->count, dtype_bytes(reader->dtype)));
    for (int64_t done = 0; done < tensor->count; done += PIECE) {
        size_t piece = (size_t)(tensor->count - done < PIECE ? tensor->count - done : PIECE);
        decode_numbers(type, reader->data + begin + done * type.bytes, piece, numbers);
        copy_numbers(numbers_from(tensor->values, done), (Numbers){numbers, DTYPE_F64},
                     (int64_t)piece);
    }
    return GNN_OK;
}

static gnn_status read_tensor(Reader *reader, const cJSON *entry, int64_t *bytes_left,
                              NamedTensor *tensor) {
    gnn_error *error = reader->pool->error;
    make_printable(entry->string);
    TRY_POOL(tensor->name, pool_string(reader->pool, entry->string));
    const char *dtype = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(entry, "dtype"));
    const cJSON *offsets = cJSON_GetObjectItemCaseSensitive(entry, "data_offsets");
    int64_t begin, end;
    if (!dtype || !read_shape(cJSON_GetObjectItemCaseSensitive(entry, "shape"), tensor) ||
        !read_size(cJSON_GetArrayItem(offsets, 0), &begin) ||
        !read_size(cJSON_GetArrayItem(offsets, 1), &end) || end < begin) {
        return FAIL(error, GNN_ERROR_DATA, "the header's entry for %s is damaged", tensor->name);
    }
    // Tensors may not overlap, so a small file cannot ask for much memory.
    *bytes_left -= end - begin;
    if (end > reader->data_bytes || *bytes_left < 0) {
        return FAIL(error, GNN_ERROR_DATA, "it is cut short: the file ends before %s does",
                    tensor->name);
    }
    if (end > begin) reader->spans[reader->span_count++] = (Span){begin, end};
    for (size_t i = 0; i < sizeof TYPES / sizeof *TYPES; i++) {
        if (strcmp(dtype, TYPES[i].name) != 0) continue;
        NumberType type = TYPES[i].type;
        if (tensor->count != (end - begin) / type.bytes || (end - begin) % type.bytes) {
            return FAIL(error, GNN_ERROR_DATA,
                        "it is damaged: the bytes of %s do not fit its shape", tensor->name);
        }
        return read_values(reader, type, begin, tensor);
    }
    return FAIL(error, GNN_ERROR_DATA, "%s has the type %s, which gnnrun does not read",
                tensor->name, dtype);
}

static int by_begin(const void *left, const void *right) {
    int64_t a = ((const Span *)left)->begin, b = ((const Span *)right)->begin;
    return (a > b) - (a < b);
}

// The format forbids gaps too, but those change no value.
static gnn_status check_overlaps(const Reader *reader) {
    qsort(reader->spans, (size_t)reader->span_count, sizeof(Span), by_begin);
    for (int32_t i = 1; i < reader->span_count; i++) {
        if (reader->spans[i].begin < reader->spans[i - 1].end)
            return FAIL(reader->pool->error, GNN_ERROR_DATA, "it is damaged: two tensors overlap");
    }
    pool_release(reader->pool, reader->spans);
    return GNN_OK;
}

static Phrase checksum_of(SchemaText schema) {
    const char *texts[] = {schema.json, schema.ids, schema.seen};
    uLong sum = 0;
    for (size_t i = 0; i < COUNT(texts); i++) {
        if (texts[i]) sum = crc32_z(sum, (const Bytef *)texts[i], strlen(texts[i]));
    }
    return phrase("%lu", sum);
}

static const char *text_in(const cJSON *metadata, const char *key) {
    return cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(metadata, key));
}

static gnn_status copy_text(Pool *pool, const cJSON *metadata, const char *key, const char **text) {
    if (text_in(metadata, key)) TRY_POOL(*text, pool_string(pool, text_in(metadata, key)));
    return GNN_OK;
}

static gnn_status read_metadata(Pool *pool, const cJSON *metadata, TensorSet *set) {
    const char *version = text_in(metadata, VERSION_KEY), *links = text_in(metadata, LINKS_KEY),
               *checksum = text_in(metadata, CHECKSUM_KEY);
    set->version = !version                    ? 0
                   : strcmp(version, "1") == 0 ? 1
                   : strcmp(version, "2") == 0 ? 2
                                               : -1;
    if (set->version < 0) {
        return FAIL(pool->error, GNN_ERROR_DATA,
                    "it has format version %s, and this gnnrun reads versions 1 and 2",
                    shown_phrase(version).text);
    }
    TRY(copy_text(pool, metadata, PROGRESS_KEY, &set->progress));
    if (links) TRY_POOL(set->link_split, pool_string(pool, shown_phrase(links).text));
    if (set->version < 2 && !text_in(metadata, SCHEMA_KEY)) return GNN_OK;
    TRY(copy_text(pool, metadata, SCHEMA_KEY, &set->schema.json));
    TRY(copy_text(pool, metadata, IDS_KEY, &set->schema.ids));
    TRY(copy_text(pool, metadata, SEEN_KEY, &set->schema.seen));
    if (set->schema.json && checksum && strcmp(checksum, checksum_of(set->schema).text) == 0)
        return GNN_OK;
    return FAIL(pool->error, GNN_ERROR_DATA, "its schema is damaged: %s",
                set->schema.json ? "its checksum is wrong" : "it is missing");
}

// Without the data, it reads only the metadata.
static gnn_status read_tensors(Reader *reader, const cJSON *header, TensorSet *set) {
    const cJSON *metadata = cJSON_GetObjectItemCaseSensitive(header, "__metadata__");
    TRY(read_metadata(reader->pool, metadata, set));
    if (!reader->data) return GNN_OK;
    TRY_ZEROS(reader->pool, set->tensors, cJSON_GetArraySize(header));
    TRY_ARRAY(reader->pool, reader->spans, cJSON_GetArraySize(header));
    int64_t bytes_left = reader->data_bytes;
    for (const cJSON *entry = header->child; entry; entry = entry->next) {
        if (entry == metadata) continue;
        TRY(read_tensor(reader, entry, &bytes_left, &set->tensors[set->count++]));
    }
    return check_overlaps(reader);
}

static gnn_status read_header(Reader reader, const char *text, size_t length, TensorSet *set) {
    gnn_error *error = reader.pool->error;
    errno = 0; // cJSON tells no cause
    cJSON *header = cJSON_ParseWithLength(text, length);
    if (!header && errno == ENOMEM) return FAIL(error, GNN_ERROR_MEMORY, "out of memory");
    gnn_status status = header && cJSON_IsObject(header)
                            ? read_tensors(&reader, header, set)
                            : FAIL(error, GNN_ERROR_DATA, "it is damaged: its header is not JSON");
    cJSON_Delete(header);
    return status;
}

static gnn_status not_safetensors(gnn_error *error) {
    return FAIL(error, GNN_ERROR_DATA,
                "it is not a safetensors file or one of torch.save, or it is cut short");
}

static gnn_status read_length(Stream *stream, uint64_t *length, gnn_error *error) {
    size_t count;
    const char *head;
    TRY(stream_read(stream, length, sizeof *length, &count));
    if (count == sizeof *length && *length <= MAX_SAFETENSORS_HEADER_BYTES) return GNN_OK;
    TRY(stream_peek(stream, &head));
    if (count < sizeof *length || *length > UINT32_MAX || strncmp(head, "{\"", 2) != 0)
        return not_safetensors(error);
    return FAIL(error, GNN_ERROR_DATA, "its header takes %s, over the limit of %s",
                bytes_phrase((double)*length).text,
                bytes_phrase(MAX_SAFETENSORS_HEADER_BYTES).text);
}

gnn_status safetensors_read(Pool *pool, Stream *stream, DType dtype, TensorSet *set) {
    uint64_t length = 0;
    size_t count = 0;
    char *bytes = NULL;
    TRY(read_length(stream, &length, pool->error));
    TRY(stream_read_rest(stream, INT64_MAX, &bytes, &count));
    if (length > count) return not_safetensors(pool->error);
    Reader reader = {pool, dtype, (unsigned char *)bytes + length,
                     .data_bytes = (int64_t)(count - length)};
    return read_header(reader, bytes, length, set);
}

static gnn_status read_only_header(Pool *pool, Stream *stream, TensorSet *set) {
    uint64_t length = 0;
    char *text;
    TRY(read_length(stream, &length, pool->error));
    if ((int64_t)length > stream_left(stream)) return not_safetensors(pool->error);
    TRY_ARRAY(pool, text, (int64_t)length);
    TRY(stream_read_exactly(stream, text, length));
    TRY(read_header((Reader){.pool = pool}, text, length, set));
    pool_release(pool, text);
    return GNN_OK;
}

gnn_status safetensors_read_metadata(Pool *pool, const char *path, TensorSet *set) {
    struct stat facts;
    Stream *stream = NULL;
    *set = (TensorSet){0};
    if (stat(path, &facts) != 0 || !S_ISREG(facts.st_mode)) return not_safetensors(pool->error);
    gnn_status status = stream_file(pool, path, &stream);
    if (!status) status = read_only_header(pool, stream, set);
    stream_close(stream);
    return status;
}

// ---- Writing ----

static bool add_sizes(cJSON *entry, const char *key, const int64_t *sizes, int count) {
    cJSON *array = cJSON_AddArrayToObject(entry, key);
    bool added = array != NULL;
    for (int i = 0; added && i < count; i++) {
        added = cJSON_AddItemToArray(array, cJSON_CreateNumber((double)sizes[i]));
    }
    return added;
}

// Counters come first, so that every tensor is aligned to its type.
static const NamedTensor *in_file_order(const TensorSet *set, int turn) {
    const NamedTensor *tensor = &set->tensors[turn % set->count];
    return tensor->is_counter == (turn < set->count) ? tensor : NULL;
}

static char *header_text(const TensorSet *set) {
    cJSON *header = cJSON_CreateObject();
    cJSON *metadata = cJSON_AddObjectToObject(header, "__metadata__");
    Phrase checksum = checksum_of(set->schema);
    const char *texts[][2] = {{"format", "pt"},
                              {VERSION_KEY, set->schema.json ? "2" : "1"},
                              {LINKS_KEY, set->link_split},
                              {PROGRESS_KEY, set->progress},
                              {SCHEMA_KEY, set->schema.json},
                              {CHECKSUM_KEY, set->schema.json ? checksum.text : NULL},
                              {IDS_KEY, set->schema.ids},
                              {SEEN_KEY, set->schema.seen}};
    bool whole = true;
    for (size_t i = 0; whole && i < COUNT(texts); i++)
        whole = !texts[i][1] || cJSON_AddStringToObject(metadata, texts[i][0], texts[i][1]);
    int64_t offsets[2] = {0, 0};
    for (int turn = 0; whole && turn < 2 * set->count; turn++) {
        const NamedTensor *tensor = in_file_order(set, turn);
        if (!tensor) continue;
        bool is_double = tensor->values.dtype == DTYPE_F64;
        offsets[0] = offsets[1];
        offsets[1] += tensor->count * (tensor->is_counter || is_double ? 8 : 4);
        cJSON *entry = cJSON_AddObjectToObject(header, tensor->name);
        whole = cJSON_AddStringToObject(entry, "dtype",
                                        tensor->is_counter ? "I64"
                                        : is_double        ? "F64"
                                                           : "F32") &&
                add_sizes(entry, "shape", tensor->shape, tensor->rank) &&
                add_sizes(entry, "data_offsets", offsets, 2);
    }
    char *text = whole ? cJSON_PrintUnformatted(header) : NULL;
    cJSON_Delete(header);
    return text;
}

static gnn_status write_set(FILE *file, const TensorSet *set, gnn_error *error) {
    char *header = header_text(set);
    if (!header) return FAIL(error, GNN_ERROR_MEMORY, "out of memory");
    uint64_t length = (strlen(header) + 7) / 8 * 8;
    fwrite(&length, sizeof length, 1, file);
    fprintf(file, "%-*s", (int)length, header);
    cJSON_free(header);
    for (int turn = 0; turn < 2 * set->count; turn++) {
        const NamedTensor *tensor = in_file_order(set, turn);
        if (!tensor) continue;
        if (!tensor->is_counter)
            fwrite(tensor->values.data, dtype_bytes(tensor->values.dtype), (size_t)tensor->count,
                   file);
        for (int64_t i = 0; tensor->is_counter && i < tensor->count; i++) {
            int64_t number = llround(number_at(tensor->values, i));
            fwrite(&number, sizeof number, 1, file);
        }
    }
    return GNN_OK;
}

gnn_status safetensors_save(Pool *pool, const TensorSet *set, const char *path) {
    StagedFile file;
    gnn_status status = staged_open(&file, pool, path);
    return staged_close(&file, status ? status : write_set(file.stream, set, pool->error));
}
