// Figures on standard output, as lines or as JSON.
#pragma once

#include <cJSON.h>

#include "cli/command_line.h"

typedef struct Figure {
    const char *name;
    double value; // NaN becomes null
} Figure;

cJSON *json_of(const Figure *figures, size_t count);
cJSON *json_of_result(const CommandLine *line, const gnn_run_result *result);

static inline const cJSON *field(const cJSON *object, const char *key) {
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

// For the library's summaries. It sets a `cJSON *`, to NULL without memory.
void receive_json(void *parsed, const char *json);

// Without the control characters that a terminal would obey.
void print_text(FILE *stream, const char *text, bool may_have_lines);

// It frees the object.
gnn_status print_json(cJSON *object, gnn_error *error);

gnn_status print_result(const CommandLine *line, const gnn_run_result *result, gnn_error *error);

static inline const char *device_of(const CommandLine *line) {
    return line->compute.device ? line->compute.device : "cpu";
}

bool is_share(const char *metric); // which is shown as a percentage
bool is_error(const char *metric); // of which less is better

typedef struct Cell {
    char text[40];
} Cell;

// "81.50%", with the spread unless that is NaN; or "-".
Cell metric_cell(const char *metric, double value, double spread);
