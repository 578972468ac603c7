// Divides a dataset's nodes into parts that have few edges between them.
#pragma once

#include "runtime/data/dataset.h"

// The parts have about equal shares of the nodes, of the edges that those receive, and of the
// training examples. A set's graphs stay whole. The same dataset always gives the same parts.
gnn_status choose_parts(const Dataset *dataset, int32_t parts, const Pool *like,
                        int32_t *part_of_node);

// Describes the parts as the JSON object that `gnnrun partition` prints. `members` has each part's
// nodes.
gnn_status describe_parts(const Dataset *dataset, const int32_t *part_of_node, const Csr *members,
                          Text *json);
