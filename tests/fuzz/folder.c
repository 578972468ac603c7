#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for memmem and nftw
#include "folder.h"

#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "runtime/base/text.h"
#include "runtime/io/arrays/npy.h"
#include "runtime/io/stream/files.h"

static const char NPY_START[] = "{'descr': '";
enum { NAME_BYTES = 128, MOST_FILES = 64, MOST_ARRAY_BYTES = 1 << 12 };

// ---- The working folder ----

static char root[] = "/dev/shm/gnnrun-fuzz-XXXXXX";

const char *own_path(const char *name) {
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, name);
    return path;
}

const char *input_path(const char *name) {
    return own_path(phrase("in/%s", strstr(name, "..") ? "" : name).text);
}

static int remove_inner(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts, (void)kind;
    return place->level ? remove(path) : 0;
}

static void empty_root(void) {
    REQUIRE(nftw(root, remove_inner, NAME_BYTES, FTW_DEPTH | FTW_PHYS) == 0, strerror(errno));
}

static void remove_root(void) {
    empty_root();
    remove(root);
}

static bool is_inside_root(const char *path) {
    size_t length = strlen(root);
    if (strncmp(path, root, length) != 0 || path[length] != '/') return false;
    int depth = 0;
    for (path += length; depth >= 0 && *(path += strspn(path, "/")); path += length) {
        length = strcspn(path, "/");
        if (strncmp(path, "..", length) != 0) {
            depth++;
        } else if (length == 2) {
            depth--;
        }
    }
    return depth >= 0;
}

// A manifest may name any path, and the readers look before they open. So this, which the linker
// puts in the place of stat, keeps them from the machine's own files.
// NOLINTBEGIN(bugprone-reserved-identifier)
int __real_stat64(const char *path, struct stat *facts);
int __wrap_stat64(const char *path, struct stat *facts);

int __wrap_stat64(const char *path, struct stat *facts) {
    if (is_inside_root(path)) return __real_stat64(path, facts);
    errno = ENOENT;
    return -1;
}
// NOLINTEND(bugprone-reserved-identifier)

// NULL for a name that cannot be a file's.
static FILE *create(const char *name) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", input_path(name));
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    return fopen(path, "wb");
}

// ---- Writing ----

typedef struct Piece {
    char file[NAME_BYTES];
    const char *member; // or NULL
    Bytes content;
    long offset; // in its zip
} Piece;

static void put(FILE *file, uint64_t number, int bytes) {
    for (int i = 0; i < bytes; i++) fputc_unlocked((int)(number >> 8 * i & 0xff), file);
}

// What a member's own header and its entry in the zip's list share.
static void describe_member(FILE *zip, const Piece *piece) {
    put(zip, 20, 2); // the version
    put(zip, 0, 8);  // no flags, no compression, no time
    put(zip, crc32_z(0, (const Bytef *)piece->content.data, piece->content.count), 4);
    put(zip, piece->content.count, 4);
    put(zip, piece->content.count, 4);
    put(zip, strlen(piece->member), 4); // and no extra field
}

static void write_zip(FILE *zip, Piece *pieces, int count) {
    for (Piece *piece = pieces; piece < pieces + count; piece++) {
        piece->offset = ftell(zip);
        fputs("PK\3\4", zip);
        describe_member(zip, piece);
        fputs(piece->member, zip);
        fwrite(piece->content.data, 1, piece->content.count, zip);
    }
    long list = ftell(zip);
    for (const Piece *piece = pieces; piece < pieces + count; piece++) {
        fputs("PK\1\2", zip);
        put(zip, 20, 2);
        describe_member(zip, piece);
        put(zip, 0, 6); // no comment, one disk, and no attributes
        put(zip, 0, 4);
        put(zip, (uint64_t)piece->offset, 4);
        fputs(piece->member, zip);
    }
    long end = ftell(zip);
    fputs("PK\5\6", zip);
    put(zip, 0, 4);
    put(zip, (uint64_t)count, 2);
    put(zip, (uint64_t)count, 2);
    put(zip, (uint64_t)(end - list), 4);
    put(zip, (uint64_t)list, 6); // and no comment
}

static void write_plain(FILE *file, const Piece *piece) {
    Bytes rest = piece->content;
    size_t header = strnlen(rest.data, rest.count);
    if (ends_with(piece->file, ".safetensors") && header < rest.count) {
        put(file, header, 8);
        fwrite(rest.data, 1, header, file);
        rest = (Bytes){rest.data + header + 1, rest.count - header - 1};
    }
    fwrite(rest.data, 1, rest.count, file);
}

// ---- The input ----

static Bytes take_until(Bytes *text, const char *mark) {
    size_t mark_bytes = strlen(mark);
    const char *found = memmem(text->data, text->count, mark, mark_bytes);
    Bytes taken = {text->data, found ? (size_t)(found - text->data) : text->count};
    size_t used = taken.count + (found ? mark_bytes : 0);
    *text = (Bytes){text->data + used, text->count - used};
    return taken;
}

void take_line(Bytes *text, char *line, size_t capacity) {
    Bytes taken = take_until(text, "\n");
    size_t count = taken.count < capacity ? taken.count : capacity - 1;
    memcpy(line, taken.data, count);
    line[count] = '\0';
}

// What the header promises, as far as that is easy to tell.
static double promised_bytes(const char *header) {
    const char *type = header + strlen(NPY_START), *shape = strchr(header, '(');
    if (strlen(type) < 2 || !shape) return -1;
    double bytes = strtod(type + 2, NULL) * (type[1] == 'U' ? 4 : 1);
    for (char *end;; shape = end) {
        shape += strspn(shape, "(, ");
        double size = (double)strtoll(shape, &end, 10);
        if (end == shape) return bytes;
        bytes *= size;
    }
}

// Makes a whole .npy file in `room`, with its data aligned as NumPy would have it.
static Bytes complete_array(Bytes given, char *room) {
    enum { LEAD = 10 };
    char header[NPY_HEADER_BYTES - LEAD] = "";
    if (given.count < strlen(NPY_START) || memcmp(given.data, NPY_START, strlen(NPY_START)) != 0)
        return given;
    take_line(&given, header, sizeof header);
    double bytes = promised_bytes(header);
    size_t count = bytes >= 0 && bytes <= MOST_ARRAY_BYTES ? (size_t)bytes : 0;
    snprintf(room, NPY_HEADER_BYTES + 1, "\x93NUMPY\1%c%c%c%-*s", 0, (int)sizeof header, 0,
             (int)sizeof header, header);
    for (size_t i = 0; i < count; i++)
        room[NPY_HEADER_BYTES + i] = (char)(given.count ? given.data[i % given.count] : 0);
    return (Bytes){room, NPY_HEADER_BYTES + count};
}

static bool share_a_zip(const Piece *first, const Piece *other) {
    return first->member && other->member && strcmp(first->file, other->file) == 0;
}

Bytes unpack_folder(Bytes input) {
    static bool has_root;
    if (!has_root) REQUIRE(mkdtemp(root) && atexit(remove_root) == 0, strerror(errno));
    has_root = true;
    empty_root();
    Bytes heading = take_until(&input, FILE_MARK);
    static char arrays[MOST_FILES][NPY_HEADER_BYTES + MOST_ARRAY_BYTES];
    Piece pieces[MOST_FILES];
    int count = 0;
    for (; input.count && count < MOST_FILES; count++) {
        Piece *piece = &pieces[count];
        piece->content = take_until(&input, FILE_MARK);
        take_line(&piece->content, piece->file, sizeof piece->file);
        piece->content = complete_array(piece->content, arrays[count]);
        char *bar = strchr(piece->file, '|');
        if (bar) *bar = '\0';
        piece->member = bar ? bar + 1 : NULL;
    }
    for (int first = 0, end = 1; first < count; first = end++) {
        while (end < count && share_a_zip(&pieces[first], &pieces[end])) end++;
        FILE *file = create(pieces[first].file);
        if (!file) continue;
        if (pieces[first].member) {
            write_zip(file, pieces + first, end - first);
        } else {
            write_plain(file, &pieces[first]);
        }
        fclose(file);
    }
    return heading;
}
