#include "cli/model_info.h"

#include <string.h>
#include <sys/stat.h>

#include "cli/results.h"

enum { MOST_LISTED = 40, LINE_WIDTH = 100, TITLE_WIDTH = 12 };

bool is_model_file(const char *path) {
    struct stat facts;
    char start[9] = {0}; // the header's length, and its first character
    FILE *file = stat(path, &facts) == 0 && S_ISREG(facts.st_mode) ? fopen(path, "rb") : NULL;
    bool is_read = file && fread(start, sizeof start, 1, file) == 1;
    if (file) fclose(file);
    return is_read && memcmp(start + 4, "\0\0\0\0{", 5) == 0;
}

gnn_status read_model_summary(const CommandLine *line, const char *path, cJSON **summary,
                              gnn_error *error) {
    *summary = NULL;
    if (gnn_model_summarize(path, &line->host, receive_json, summary, error)) return error->status;
    return *summary ? GNN_OK : fail(error, GNN_ERROR_MEMORY, "out of memory");
}

// The schema leaves out what is 0.
static int count_in(const cJSON *object, const char *key) {
    return field(object, key) ? field(object, key)->valueint : 0;
}

static const char *text_in(const cJSON *object, const char *key) {
    return cJSON_GetStringValue(field(object, key));
}

static void print_title(const char *title) {
    printf("%-*s", TITLE_WIDTH, title);
}

// Each item is a text, or an object with a name. A column also tells its width.
static void print_list(const char *title, const cJSON *list) {
    int shown = 0, column = TITLE_WIDTH, all = cJSON_GetArraySize(list);
    if (!all) return;
    print_title(title);
    for (const cJSON *item = list->child; item && shown < MOST_LISTED; item = item->next, shown++) {
        const char *name = cJSON_IsString(item) ? item->valuestring : text_in(item, "name");
        const char *encoding = text_in(item, "encoding");
        if (shown && column + (int)strlen(name) > LINE_WIDTH) {
            printf(",\n%*s", column = TITLE_WIDTH, "");
        } else if (shown) {
            column += printf(", ");
        }
        print_text(stdout, *name ? name : "unnamed", false);
        column += (int)strlen(name);
        if (encoding) column += printf(" (%s)", encoding);
        if (count_in(item, "width")) column += printf(" [%d]", count_in(item, "width"));
    }
    if (shown < all) printf(", and %d more", all - shown);
    putchar('\n');
}

static void print_name(const char *name) {
    if (!name) return;
    print_text(stdout, name, false);
    fputs(": ", stdout);
}

static void print_targets(const cJSON *schema) {
    const cJSON *targets = field(schema, "targets");
    const char *task = text_in(targets, "task");
    print_title("task");
    if (!task) {
        puts("none, so it gives its raw output");
    } else if (strcmp(task, "link") == 0) {
        print_name(
            text_in(cJSON_GetArrayItem(field(schema, "edges"), count_in(targets, "link_relation")),
                    "name"));
        puts("predicting links");
    } else {
        bool per_graph = cJSON_IsTrue(field(targets, "per_graph")),
             per_edge = cJSON_IsTrue(field(targets, "per_edge"));
        const cJSON *holder =
            cJSON_GetArrayItem(field(schema, per_edge ? "edges" : "nodes"),
                               count_in(targets, per_edge ? "relation" : "node_type"));
        print_name(per_graph ? NULL : text_in(holder, "name"));
        printf("%s, for each %s", task, per_graph ? "graph" : per_edge ? "edge" : "node");
        if (count_in(targets, "classes")) printf(", into %d classes", count_in(targets, "classes"));
        puts(field(targets, "means") ? ", on standardized targets" : "");
        print_list("targets", field(targets, "columns"));
        print_list("elements", field(targets, "elements"));
    }
    print_list("classes", field(targets, "class_names"));
}

static void print_inputs(const char *title, const cJSON *groups) {
    for (const cJSON *group = groups->child; group; group = group->next) {
        bool is_read = cJSON_IsTrue(field(group, "is_read"));
        print_title(title);
        print_name(text_in(group, "name"));
        is_read ? printf("%d features", count_in(group, "width")) : printf("no features are read");
        if (field(group, "embedding_ids"))
            printf("; an embedding of %d ids", count_in(group, "count"));
        puts(cJSON_IsTrue(field(group, "is_weighted")) ? "; weighted" : "");
        if (is_read) print_list("  columns", field(group, "columns"));
    }
}

static void print_schema(const cJSON *schema) {
    const cJSON *preparation = field(schema, "preparation"), *script = field(schema, "script");
    print_targets(schema);
    print_inputs("nodes", field(schema, "nodes"));
    print_inputs("edges", field(schema, "edges"));
    if (cJSON_IsTrue(field(schema, "reads_edge_types")))
        print_list("edge types", field(schema, "edge_types"));
    print_list("changes", field(preparation, "edges"));
    if (text_in(preparation, "features"))
        printf("%-*s%s\n", TITLE_WIDTH, "features", text_in(preparation, "features"));
    print_list("script", field(script, "files"));
    if (!cJSON_GetArraySize(field(script, "files")))
        printf("%-*snone, so it needs --load and a script\n", TITLE_WIDTH, "script");
    print_list("arguments", field(script, "arguments"));
}

gnn_status print_model_info(const CommandLine *line, const char *path, gnn_error *error) {
    cJSON *summary;
    if (changes_the_dataset(line))
        return fail(error, GNN_ERROR_USAGE, "%s is a model, and those options are for a dataset",
                    path);
    if (read_model_summary(line, path, &summary, error)) return error->status;
    if (line->json) return print_json(summary, error);
    const cJSON *schema = field(summary, "schema");
    printf("%-*s%s of %.0f numbers in %d tensors\n", TITLE_WIDTH, "file",
           cJSON_IsTrue(field(summary, "is_checkpoint")) ? "a checkpoint"
           : cJSON_IsObject(schema)                      ? "a saved model"
                                                         : "weights alone,",
           cJSON_GetNumberValue(field(summary, "numbers")), count_in(summary, "tensors"));
    if (cJSON_IsObject(schema)) print_schema(schema);
    cJSON_Delete(summary);
    return GNN_OK;
}
