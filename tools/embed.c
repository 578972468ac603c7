// Writes Lua modules and pages of the manual as a C array: embed OUTPUT.c FILE...
// A module's name is its path after the last "lua/", with dots for slashes. A page's is its file's.
#include <stdio.h>
#include <string.h>

static void write_name(FILE *out, const char *path) {
    if (strcmp(strrchr(path, '.'), ".lua") != 0) {
        fputs(strrchr(path, '/') + 1, out);
        return;
    }
    for (const char *at = path; (at = strstr(at, "/lua/")); at++) path = at + strlen("/lua/");
    for (size_t i = 0; i + strlen(".lua") < strlen(path); i++) {
        fputc(path[i] == '/' ? '.' : path[i], out);
    }
}

int main(int argc, char **argv) {
    FILE *out = argc > 1 ? fopen(argv[1], "w") : NULL;
    if (!out) return 1;
    fputs("#include \"lua_bindings/host.h\"\n", out);
    for (int i = 2; i < argc; i++) {
        FILE *in = fopen(argv[i], "rb");
        if (!in) {
            perror(argv[i]);
            fclose(out);
            return 1;
        }
        fprintf(out, "static const char text%d[] = {", i);
        for (int c; (c = fgetc(in)) != EOF;) fprintf(out, "'\\x%02x',%s", c, c == '\n' ? "\n" : "");
        fputs("};\n", out);
        fclose(in);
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
