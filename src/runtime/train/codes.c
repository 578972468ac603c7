#include "runtime/train/codes.h"

#include <math.h>

#include "runtime/data/encoding.h"
#include "runtime/data/share.h"

static void note_code(CodeSurvey *survey, double code) {
    if (code < 0 || code != floor(code)) survey->improper = code;
    survey->largest = fmax(survey->largest, code);
}

gnn_status survey_codes(const Program *program, Value codes, Pool *scratch, CodeSurvey *survey) {
    const Dataset *dataset = program->dataset;
    Node node = node_of(program, codes);
    *survey = (CodeSurvey){.largest = -1};
    for (; node.op == OP_SLICE; node = node_of(program, node.in[0]))
        survey->column += (int32_t)node.attributes.first_column;
    double *row;
    TRY_ARRAY(scratch, row, node.type.width);
    while (node.op == OP_GATHER || node.op == OP_DENSIFY) node = node_of(program, node.in[0]);
    if (node.op != OP_INPUT) return GNN_OK;
    MatrixRef matrix = node.link.matrix;
    if (node.attributes.input_kind == INPUT_FEATURES) {
        const int32_t *ids = own_ids(dataset, matrix.receivers);
        for (int32_t r = 0; r < own_count(dataset, matrix.receivers); r++) {
            copy_node_features(dataset, matrix.receivers, ids ? ids[r] : r,
                               (Numbers){row, DTYPE_F64});
            note_code(survey, row[survey->column]);
        }
    } else if (node.attributes.input_kind == INPUT_EDGE_FEATURES) {
        const EdgeSet *set = edge_set_of(dataset, matrix.relation);
        for (int32_t id = 0; (set->attr.data || set->encoder) && id < set->count; id++) {
            copy_edge_features(set, id, (Numbers){row, DTYPE_F64});
            note_code(survey, row[survey->column]);
        }
    } else {
        return GNN_OK;
    }
    survey->is_stored = true;
    return ranks_reduce(dataset->share.ranks, &survey->largest, 1, UNIT_F64, REDUCE_MAX,
                        scratch->error);
}
