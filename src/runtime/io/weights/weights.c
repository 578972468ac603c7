#include "runtime/io/weights/weights.h"

#include <string.h>

#include "runtime/io/weights/safetensors.h"
#include "runtime/io/weights/torch.h"

static gnn_status read_file(Pool *pool, Files *files, const char *path, DType dtype,
                            TensorSet *set) {
    const char *head;
    TRY(files_choose(files, path));
    TRY(file_open(files, files->chosen));
    TRY(stream_peek(files->stream, &head));
    if (memcmp(head, "PK\3\4", 4) == 0) {
        gnn_status status = torch_read_zip(pool, files, dtype, set);
        // torch.save can be told to write 0 for every CRC.
        files->ignores_crcs =
            status == GNN_ERROR_DATA && strstr(pool->error->message, "should be 0x0");
        if (!files->ignores_crcs) return status;
        pool->error->status = GNN_OK;
        return torch_read_zip(pool, files, dtype, set);
    }
    // A safetensors file starts with a length, which may look like a pickle's first bytes.
    if (*head == '\x80' && head[8] != '{') return torch_read_old(pool, files, dtype, set);
    return safetensors_read(pool, files->stream, dtype, set);
}

gnn_status weights_read(Pool *pool, const char *path, DType dtype, TensorSet *set) {
    return weights_parse(pool, path, NULL, 0, dtype, set);
}

gnn_status weights_parse(Pool *pool, const char *path, const void *bytes, size_t count, DType dtype,
                         TensorSet *set) {
    Pool scratch = pool_like(pool);
    Files files;
    *set = (TensorSet){0};
    files_begin(&files, &scratch);
    files.bytes = bytes;
    files.byte_count = count;
    gnn_status status = read_file(pool, &files, path, dtype, set);
    files_close(&files);
    pool_clear(&scratch);
    if (status) name_subject(pool->error, path);
    return status;
}

static const Alias ALIASES[] = {
    // PyG 1.7's GCNConv, and DGL's GraphConv.
    {"lin.weight", "weight", true},
    // PyG's GATConv before 2.5, which stores its one weight twice.
    {"lin.weight", "lin_l.weight", false},
    {"lin.weight", "lin_r.weight", false},
    {"lin.weight", "lin_src.weight", false},
    {"lin.weight", "lin_dst.weight", false},
    {"lin_src", "lin_l", false},
    {"lin_dst", "lin_r", false},
    {"att_src", "att_l", false},
    {"att_dst", "att_r", false},
    // DGL's GATConv and SGConv.
    {"lin", "fc", false},
    {"lin_src", "fc_src", false},
    {"lin_dst", "fc_dst", false},
    {"att_src", "attn_l", false},
    {"att_dst", "attn_r", false},
    // DGL's GATv2Conv.
    {"lin_l", "fc_src", false},
    {"lin_r", "fc_dst", false},
    {"att", "attn", false},
    // DGL's SAGEConv, whose bias has stood in two places.
    {"lin_l.weight", "fc_neigh.weight", false},
    {"lin_r.weight", "fc_self.weight", false},
    {"lin_l.bias", "fc_self.bias", false},
    {"lin_l.bias", "bias", false},
    // DGL's GINConv and RelGraphConv.
    {"nn", "apply_func", false},
    {"weight", "linear_r.W", false},
    {"comp", "linear_r.coeff", false},
    {"root", "loop_weight", false},
    {"bias", "h_bias", false},
};

// Moves past any parts that only wrap a module: DataParallel's, torch.compile's, and that of PyG's
// BatchNorm.
static const char *unwrap(const char *name) {
    static const char *const wrappers[] = {"module.", "_orig_mod."};
    for (size_t i = 0; i < COUNT(wrappers); i++) {
        if (strncmp(name, wrappers[i], strlen(wrappers[i])) == 0)
            return unwrap(name + strlen(wrappers[i]));
    }
    return name;
}

static bool starts_with_parts(const char *name, const char *parts) {
    size_t length = strlen(parts);
    return strncmp(name, parts, length) == 0 && (!name[length] || name[length] == '.');
}

// A relation's layer is convs.<a___writes___p> to HeteroConv, convs.a__writes__p to its older
// versions, and a__writes__p to to_hetero, which also writes _ for a space, a dash or a colon.
static bool skip_shared_relation(const char **own, const char **stored) {
    static const char start[] = "convs.<";
    if (strncmp(*own, start, strlen(start)) != 0) return false;
    const char *a = *own + strlen(start), *b = *stored;
    if (starts_with_parts(b, "convs") && b[strlen("convs")]) b += strlen("convs.");
    for (; *a && *a != '>'; a++, b++) {
        if (strncmp(a, "___", 3) == 0 && strncmp(b, "__", 2) == 0) a += 2, b++;
        if (*a != *b && !(*b == '_' && strchr(" -:", *a))) return false;
    }
    if (strncmp(a, ">.", 2) != 0 || *b != '.') return false;
    *own = unwrap(a + 2), *stored = unwrap(b + 1);
    return true;
}

// Moves both names past a first part that they share.
static bool skip_shared_part(const char **own, const char **stored) {
    if (skip_shared_relation(own, stored)) return true;
    size_t length = strcspn(*own, ".");
    if (!(*own)[length] || strncmp(*own, *stored, length + 1) != 0) return false;
    *own = unwrap(*own + length + 1);
    *stored = unwrap(*stored + length + 1);
    return true;
}

bool is_same_tensor(const char *own, const char *stored) {
    own = unwrap(own), stored = unwrap(stored);
    while (skip_shared_part(&own, &stored)) continue;
    return strcmp(own, stored) == 0;
}

const Alias *find_alias(const char *own, const char *stored) {
    static const Alias unwrapped = {"", "", false};
    own = unwrap(own);
    stored = unwrap(stored);
    if (is_same_tensor(own, stored)) return &unwrapped;
    while (skip_shared_part(&own, &stored)) continue;
    for (const Alias *alias = ALIASES; alias < ALIASES + COUNT(ALIASES); alias++) {
        if (starts_with_parts(own, alias->own) && starts_with_parts(stored, alias->stored) &&
            is_same_tensor(own + strlen(alias->own), stored + strlen(alias->stored))) {
            return alias;
        }
    }
    return NULL;
}
