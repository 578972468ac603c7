// Writes Lua modules and pages of the manual as a C array: embed OUTPUT.c FILE...
// A module's name is its path after the last "lua/", with dots for slashes. A page's is its file's.
// Modules are compiled, since parsing them would take longer than loading a model does.
#include <lauxlib.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static bool is_module(const char *path) {
    return strcmp(strrchr(path, '.'), ".lua") == 0;
}

static void write_name(FILE *out, const char *path) {
    if (!is_module(path)) {
        fputs(strrchr(path, '/') + 1, out);
        return;
    }
    for (const char *at = path; (at = strstr(at, "/lua/")); at++) path = at + strlen("/lua/");
    for (size_t i = 0; i + strlen(".lua") < strlen(path); i++) {
        fputc(path[i] == '/' ? '.' : path[i], out);
    }
}

static int write_bytes(lua_State *L, const void *bytes, size_t count, void *out) {
    (void)L;
    for (size_t i = 0; i < count; i++)
        fprintf(out, "'\\x%02x',%s", ((const unsigned char *)bytes)[i], i % 16 ? "" : "\n");
    return 0;
}

static bool write_module(FILE *out, const char *path) {
    lua_State *L = luaL_newstate();
    bool is_compiled = L && luaL_loadfilex(L, path, "t") == LUA_OK;
    if (is_compiled) lua_dump(L, write_bytes, out, true);
    if (L && !is_compiled) fprintf(stderr, "%s\n", lua_tostring(L, -1));
    if (L) lua_close(L);
    return is_compiled;
}

// help() reads only the tables, so other lines are left empty.
static bool write_page(FILE *out, const char *path) {
    FILE *in = fopen(path, "rb");
    if (!in) return false;
    bool is_row = false;
    for (int c, before = '\n'; (c = getc(in)) != EOF; before = c) {
        if (before == '\n') is_row = c == '|';
        if (is_row || c == '\n') write_bytes(NULL, &(char){(char)c}, 1, out);
    }
    return fclose(in) == 0;
}

int main(int argc, char **argv) {
    FILE *out = argc > 1 ? fopen(argv[1], "w") : NULL;
    if (!out) return 1;
    fputs("#include \"lua_bindings/native/native.h\"\n", out);
    for (int i = 2; i < argc; i++) {
        fprintf(out, "static const char text%d[] = {", i);
        bool is_written = (is_module(argv[i]) ? write_module : write_page)(out, argv[i]);
        fputs("};\n", out);
        if (is_written) continue;
        fprintf(stderr, "embed: cannot read %s\n", argv[i]);
        fclose(out);
        return 1;
    }
    fputs("const EmbeddedFile EMBEDDED_FILES[] = {\n", out);
    for (int i = 2; i < argc; i++) {
        fputs("{\"", out);
        write_name(out, argv[i]);
        fprintf(out, "\", text%d, sizeof text%d},\n", i, i);
    }
    fputs("{NULL, NULL, 0}};\n", out);
    return fclose(out) != 0;
}
