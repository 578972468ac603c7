#include "cli/predict.h"

#include "cli/console.h"
#include "cli/model_info.h"
#include "cli/results.h"

gnn_status prepare_to_predict(CommandLine *line, gnn_error *error) {
    cJSON *summary;
    if (read_model_summary(line, line->model, &summary, error)) return error->status;
    if (!line->compute.dtype && cJSON_IsTrue(field(field(summary, "schema"), "float64")))
        line->compute.dtype = line->data.dtype = "f64";
    line->data.for_predicting = 1;
    cJSON_Delete(summary);
    return GNN_OK;
}

gnn_status predict(const CommandLine *line, const gnn_dataset *dataset, gnn_error *error) {
    Console console;
    gnn_host host = line->host;
    host.write_text = console_open(&console, line, false).write_text;
    host.user = &console;
    gnn_predict_options options = {
        sizeof options, line->destination,      line->top,  &line->compute,
        &host,          line->run.output_layer, line->pairs};
    gnn_predict_result result = {.size = sizeof result};
    if (gnn_predict(line->model, dataset, &options, &result, error)) return error->status;
    const Figure figures[] = {{"rows", (double)result.rows}, {"new_ids", (double)result.new_ids}};
    if (line->json) return print_json(json_of(figures, COUNT(figures)), error);
    printf("%s has %lld row%s\n", line->destination, (long long)result.rows,
           result.rows == 1 ? "" : "s");
    return GNN_OK;
}
