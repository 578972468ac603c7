#include "runtime/plan/plan.h"

#include "runtime/ir/build.h"

Value storage_of(const Program *program, Value value) {
    while (class_of_op(program->nodes[value].op) == CLASS_VIEW &&
           program->nodes[value].op != OP_ARGMAX)
        value = program->nodes[value].in[0];
    return value;
}

Value argmax_of(const Plan *plan, Value value) {
    Node node = node_of(plan->program, value);
    if (node.op != OP_AGGREGATE_MAX && node.op != OP_AGGREGATE_MIN) return NO_VALUE;
    Value argmax = program_find(plan->program, argmax_node(plan->program, value));
    return argmax != NO_VALUE && plan->facts[argmax].stages ? argmax : NO_VALUE;
}

DType dtype_of(const Plan *plan, Value value) {
    if (type_of(plan->program, value).content == CONTENT_IDS) return DTYPE_I32;
    return plan->facts[storage_of(plan->program, value)].is_bf16 ? DTYPE_BF16
                                                                 : plan->request.backend->real;
}
