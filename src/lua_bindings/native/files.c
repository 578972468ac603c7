// The scripts that a run reads, and the outputs and reports that it writes.
#include <errno.h>
#include <string.h>

#include "lua_bindings/native/native.h"
#include "runtime/io/datasets/open.h"
#include "runtime/io/stream/staged_file.h"
#include "runtime/io/stream/stream.h"
#include "runtime/train/results.h"

static int protect_file(lua_State *L) {
    raise_on_failure(L, protect_input(luaL_optstring(L, 1, NULL), luaL_optstring(L, 2, NULL),
                                      &host_of(L)->error));
    return 0;
}

static int check_files(lua_State *L) {
    static const char *const keys[] = {"save", "output", "report", "log", "checkpoint"};
    Host *host = host_of(L);
    const char *paths[DESTINATIONS];
    for (int i = 0; i < DESTINATIONS; i++) {
        paths[i] = string_field(L, 1, keys[i]);
        raise_on_failure(L, protect_dataset(host->dataset, paths[i], &host->error));
    }
    raise_on_failure(L,
                     protect_dataset(host->dataset, string_field(L, 1, "implied"), &host->error));
    if (is_first_rank(host->ranks)) raise_on_failure(L, check_destinations(&host->pool, paths));
    return 0;
}

// Gives nothing for what is not a file that can be read twice.
static int read_text(lua_State *L) {
    Stream *stream;
    char *text = NULL;
    size_t length = 0;
    gnn_status status = stream_file(scratch_of(L), luaL_checkstring(L, 1), &stream);
    if (!status)
        status = stream_read_rest(stream, (size_t)limit_of(&host_of(L)->pool, LIMIT_SCRIPT_MEMORY),
                                  &text, &length);
    stream_close(stream);
    if (!status) lua_pushlstring(L, text, length);
    host_of(L)->error.status = GNN_OK;
    return !status;
}

static gnn_status read_to_the_end(FILE *file, const char *path, Pool *pool, Text *text) {
    enum { PIECE = 1 << 16 };
    while (!feof(file)) {
        if ((int64_t)text->length > limit_of(pool, LIMIT_SCRIPT_MEMORY))
            return FAIL(pool->error, GNN_ERROR_MEMORY, "%s is over the limit 'script-memory'",
                        path);
        TRY_RESERVE(pool, text->characters, (int64_t)text->length + PIECE);
        text->length += fread(text->characters + text->length, 1, PIECE, file);
        if (ferror(file))
            return FAIL(pool->error, GNN_ERROR_FILE, "cannot read %s: %s", path, strerror(errno));
    }
    return GNN_OK;
}

// A script may come through a pipe too.
static int read_script(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    Pool *scratch = scratch_of(L);
    Text text = {0};
    FILE *file = fopen(path, "rbe");
    gnn_status status =
        file ? read_to_the_end(file, path, scratch, &text)
             : FAIL(scratch->error, GNN_ERROR_FILE, "cannot open %s: %s", path, strerror(errno));
    if (file) fclose(file);
    raise_on_failure(L, status);
    lua_pushlstring(L, text.characters, text.length);
    return 1;
}

static int save_text(lua_State *L) {
    const char *path = luaL_checkstring(L, 1), *text = luaL_checkstring(L, 2);
    if (is_first_rank(host_of(L)->ranks))
        raise_on_failure(L, write_text_file(text, path, scratch_of(L)));
    return 0;
}

const luaL_Reg FILE_FUNCTIONS[] = {{"read_text", read_text},       {"read_script", read_script},
                                   {"protect_file", protect_file}, {"check_files", check_files},
                                   {"write_text", save_text},      {NULL, NULL}};

static int save_output(lua_State *L) {
    Trainer *trainer = check_trainer(L);
    const char *path = luaL_checkstring(L, 2);
    Pool *scratch = scratch_of(L);
    Locale locale = enter_utf8(); // which a guest has not
    int64_t rows = 0;
    gnn_status status = write_output(trainer, path, scratch, &rows);
    leave_locale(locale);
    raise_on_failure(L, status);
    lua_pushinteger(L, rows);
    return 1;
}

static int save_predictions(lua_State *L) {
    int64_t rows = 0;
    LinkRequest links = {(int32_t)luaL_checkinteger(L, 3), luaL_optstring(L, 4, NULL)};
    if (links.pairs)
        raise_on_failure(L, protect_input(luaL_checkstring(L, 2), links.pairs, &host_of(L)->error));
    raise_on_failure(L, write_named_output(check_trainer(L), links, luaL_checkstring(L, 2),
                                           scratch_of(L), &rows));
    lua_pushinteger(L, rows);
    return 1;
}

const luaL_Reg FILE_METHODS[] = {
    {"write_output", save_output}, {"write_predictions", save_predictions}, {NULL, NULL}};
