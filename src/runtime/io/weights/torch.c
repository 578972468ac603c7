// A pickle names each tensor's storage, whose bytes are a member of the zip or follow the pickle.
#include "runtime/io/weights/torch.h"

#include <string.h>

#include "runtime/base/text.h"
#include "runtime/io/arrays/pickle.h"

typedef struct Storage {
    const char *key, *bytes;
    int64_t size;
} Storage;

typedef struct Reader {
    Pool *pool, *scratch;
    DType dtype;
    Storage *storages;
    int32_t storage_count;
    bool big_endian;
    int64_t
        values_left; // tensors may share a storage, but a small file must not ask for much memory
} Reader;

enum { MOST_SHARERS = 64, FREE_VALUES = 1 << 24 };

static gnn_status add_storage(Reader *reader, Storage storage) {
    TRY_RESERVE(reader->scratch, reader->storages, reader->storage_count + 1);
    reader->storages[reader->storage_count++] = storage;
    reader->values_left += storage.size * MOST_SHARERS;
    return GNN_OK;
}

static gnn_status copy_text(Pool *pool, const Pickled *value, const char **text) {
    char *copy;
    int64_t length = is_kind(value, PICKLED_STRING) ? value->count : 0;
    TRY_ZEROS(pool, copy, length + 1);
    if (length) make_printable(memcpy(copy, value->bytes, (size_t)length));
    *text = copy;
    return GNN_OK;
}

static gnn_status damaged(const Reader *reader, const char *what) {
    return FAIL(reader->pool->error, GNN_ERROR_DATA, "it is damaged or cut short (%s)", what);
}

// Where a tensor's values lie. Offsets count values.
typedef struct View {
    const Storage *storage;
    NumberType type;
    int64_t offset, strides[MAX_ARRAY_RANK];
    bool is_negated;
} View;

// The arguments are the storage, the offset, the shape and the strides; later, the dtype is
// seventh. Flags may come last.
static bool read_view(const Reader *reader, const Pickled *value, NamedTensor *tensor, View *view) {
    const Pickled *id = item_at(item_at(value, 0), 0), *offset = item_at(value, 1);
    const Pickled *type =
        is_made(item_at(value, 6), MAKES_TORCH_TYPE) ? item_at(value, 6) : item_at(id, 1);
    int stride_count;
    *view = (View){0};
    for (int32_t s = 0; s < reader->storage_count; s++) {
        if (is_string(item_at(id, 2), reader->storages[s].key))
            view->storage = &reader->storages[s];
    }
    if (!view->storage || !is_made(type, MAKES_TORCH_TYPE) || !is_kind(offset, PICKLED_INTEGER) ||
        offset->integer < 0 || !read_sizes(item_at(value, 2), tensor->shape, &tensor->rank) ||
        !read_sizes(item_at(value, 3), view->strides, &stride_count) ||
        stride_count != tensor->rank) {
        return false;
    }
    view->type = type->known->type;
    view->type.big_endian = reader->big_endian;
    const Pickled *negated = value_for(item_at(value, value->count - 1), "neg");
    view->is_negated = is_kind(negated, PICKLED_INTEGER) && negated->integer;
    // In old files, a storage may itself be a view, which starts inside the one that is stored.
    const Pickled *start = item_at(item_at(id, 5), 1);
    int64_t skipped = is_kind(start, PICKLED_INTEGER) ? start->integer : 0;
    if (skipped < 0 || __builtin_add_overflow(offset->integer, skipped, &view->offset))
        return false;
    int64_t last = view->offset, reach;
    tensor->count = 1;
    for (int axis = 0; axis < tensor->rank; axis++) {
        if (__builtin_mul_overflow(tensor->count, tensor->shape[axis], &tensor->count) ||
            __builtin_mul_overflow(tensor->shape[axis] - 1, view->strides[axis], &reach) ||
            __builtin_add_overflow(last, reach, &last)) {
            return false;
        }
    }
    return !tensor->count || last < view->storage->size / view->type.bytes;
}

static gnn_status read_tensor(Reader *reader, const Pickled *value, NamedTensor *tensor) {
    View view;
    if (!read_view(reader, value, tensor, &view) || tensor->count > reader->values_left)
        return damaged(reader, phrase("%s does not fit its storage", tensor->name).text);
    reader->values_left -= tensor->count;
    tensor->values.dtype = reader->dtype;
    TRY_POOL(tensor->values.data,
             pool_array(reader->pool, tensor->count, dtype_bytes(reader->dtype)));
    enum { RUN = 256 };
    int last = tensor->rank - 1;
    int64_t at = view.offset, place[MAX_ARRAY_RANK] = {0};
    for (int64_t i = 0, run; i < tensor->count; i += run) {
        double numbers[RUN];
        run = last >= 0 && view.strides[last] == 1 ? tensor->shape[last] - place[last] : 1;
        if (run > RUN) run = RUN;
        decode_numbers(view.type, (const unsigned char *)view.storage->bytes + at * view.type.bytes,
                       (size_t)run, numbers);
        for (int64_t k = 0; view.is_negated && k < run; k++) numbers[k] = -numbers[k];
        copy_numbers(numbers_from(tensor->values, i), (Numbers){numbers, DTYPE_F64}, run);
        for (int64_t axis = last, steps = run; axis >= 0; axis--, steps = 1) {
            at += steps * view.strides[axis];
            place[axis] += steps;
            if (place[axis] < tensor->shape[axis]) break;
            at -= place[axis] * view.strides[axis];
            place[axis] = 0;
        }
    }
    return GNN_OK;
}

static bool is_state_dict(const Pickled *value) {
    if (!is_kind(value, PICKLED_DICT)) return false;
    for (int64_t i = 0; i < value->count; i += 2) {
        if (!is_kind(value->items[i], PICKLED_STRING) ||
            !is_made(value->items[i + 1], MAKES_TENSOR))
            return false;
    }
    return true;
}

// A checkpoint holds the state dict beside the optimizer's state, the epoch and the like.
static gnn_status find_state_dict(Reader *reader, const Pickled **dict, TensorSet *set) {
    static const char *const usual[] = {"state_dict", "model_state_dict", "model_state", "model"};
    const Pickled *root = *dict;
    if (is_kind(root, PICKLED_LIST)) *dict = item_at(root, 0); // as in (weights, optimizer)
    if (is_state_dict(*dict)) return GNN_OK;
    for (size_t i = 0; i < COUNT(usual); i++) {
        set->key = usual[i];
        *dict = value_for(root, usual[i]);
        if (is_state_dict(*dict)) return GNN_OK;
    }
    Text keys = {.pool = reader->scratch};
    int found = 0;
    for (int64_t i = 0; is_kind(root, PICKLED_DICT) && i < root->count && found < 16; i += 2) {
        if (!is_state_dict(root->items[i + 1]) || !root->items[i + 1]->count) continue;
        *dict = root->items[i + 1];
        TRY(copy_text(reader->pool, root->items[i], &set->key));
        text_list(&keys, set->key);
        found++;
    }
    if (found == 1) return GNN_OK;
    return FAIL(reader->pool->error, GNN_ERROR_DATA,
                "it holds %s%s; write one with torch.save(model.state_dict(), path)",
                found ? "several state dicts, under " : "no state dict", text_string(&keys));
}

static gnn_status read_state_dict(Reader *reader, const Pickled *dict, TensorSet *set) {
    TRY(find_state_dict(reader, &dict, set));
    TRY_ZEROS(reader->pool, set->tensors, dict->count / 2);
    for (int64_t i = 0; i < dict->count; i += 2) {
        NamedTensor *tensor = &set->tensors[set->count++];
        reader->values_left -= dict->items[i]->count; // a pickle can share a name too
        if (reader->values_left < 0) return damaged(reader, "it repeats long names");
        TRY(copy_text(reader->pool, dict->items[i], &tensor->name));
        TRY(read_tensor(reader, dict->items[i + 1], tensor));
    }
    return GNN_OK;
}

static gnn_status unpickle_weights(Reader *reader, const char **at, const char *end,
                                   Unpickled *result) {
    gnn_error *error = reader->scratch->error;
    gnn_status status = unpickle(reader->scratch, at, end, result);
    if (status != GNN_ERROR_DATA || !strstr(error->message, "names")) return status;
    gnn_error cause = *error;
    return FAIL(error, status, "%s; write the weights with torch.save(model.state_dict(), path)",
                cause.message);
}

gnn_status torch_read_zip(Pool *pool, Files *files, DType dtype, TensorSet *set) {
    Reader reader = {pool, files->pool, dtype, .values_left = FREE_VALUES};
    Unpickled data = {0};
    int64_t packed_bytes;
    TRY(file_open_zip(files, files->chosen, &packed_bytes));
    for (;;) {
        const char *name;
        TRY(stream_next_entry(files->stream, &name));
        if (!name) break;
        name = strchr(name, '/') ? strchr(name, '/') + 1 : "";
        if (strcmp(name, "constants.pkl") == 0 || strncmp(name, "code/", 5) == 0) {
            return FAIL(pool->error, GNN_ERROR_DATA,
                        "it is a TorchScript program; write the weights with "
                        "torch.save(model.state_dict(), path)");
        }
        bool is_pickle = strcmp(name, "data.pkl") == 0, is_storage = strncmp(name, "data/", 5) == 0;
        if (!is_pickle && !is_storage && strcmp(name, "byteorder") != 0) continue;
        char *bytes, *key;
        size_t count;
        TRY_POOL(key, pool_string(files->pool, name + 5));
        TRY(stream_read_rest(files->stream, INT64_MAX, &bytes, &count));
        if (is_storage) TRY(add_storage(&reader, (Storage){key, bytes, (int64_t)count}));
        if (is_pickle) TRY(unpickle_weights(&reader, &(const char *){bytes}, bytes + count, &data));
        if (!is_pickle && !is_storage) reader.big_endian = strcmp(bytes, "big") == 0;
    }
    if (data.root) return read_state_dict(&reader, data.root, set);
    return FAIL(pool->error, GNN_ERROR_DATA,
                "it is a zip archive, but not one of torch.save: it has no data.pkl");
}

// The size of a value in the storage of this key, which only the references to it tell.
static int value_bytes(const Pickled *references, const Pickled *key) {
    for (int64_t i = 0; i < references->count; i++) {
        const Pickled *id = item_at(references->items[i], 0), *own = item_at(id, 2);
        if (is_kind(own, PICKLED_STRING) && is_made(item_at(id, 1), MAKES_TORCH_TYPE) &&
            own->count == key->count && memcmp(own->bytes, key->bytes, (size_t)key->count) == 0) {
            return item_at(id, 1)->known->type.bytes;
        }
    }
    return 0;
}

// Five pickles: a mark, a version, the machine, the data and the storages' keys. Then each storage,
// after the number of its values.
gnn_status torch_read_old(Pool *pool, Files *files, DType dtype, TensorSet *set) {
    enum { DATA = 3, KEYS = 4 };
    Reader reader = {pool, files->pool, dtype, .values_left = FREE_VALUES};
    Unpickled pickles[KEYS + 1];
    char *bytes;
    size_t size;
    TRY(stream_read_rest(files->stream, INT64_MAX, &bytes, &size));
    const char *at = bytes, *end = bytes + size;
    for (int i = 0; i <= KEYS; i++) {
        TRY(unpickle_weights(&reader, &at, end, &pickles[i]));
        if (i == 0 && at == end)
            return FAIL(pool->error, GNN_ERROR_DATA, "it is a pickle, but not one of torch.save");
    }
    const Pickled *key;
    for (int64_t k = 0; (key = item_at(pickles[KEYS].root, k)); k++) {
        int each = is_kind(key, PICKLED_STRING) ? value_bytes(&pickles[DATA].references, key) : 0;
        int64_t count = -1;
        if (end - at >= 8) memcpy(&count, at, sizeof count), at += sizeof count;
        if (!each || count < 0 || count > (end - at) / each)
            return damaged(&reader, "a storage is not whole");
        Storage storage = {.bytes = at, .size = count * each};
        TRY(copy_text(files->pool, key, &storage.key));
        TRY(add_storage(&reader, storage));
        at += storage.size;
    }
    return read_state_dict(&reader, pickles[DATA].root, set);
}
