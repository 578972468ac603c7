// A table's categories, dates and missing cells are read into one or two numbers each. Before a
// model takes them, they are encoded by what the training rows hold. docs/tables.md gives the
// rules.
#pragma once

#include "runtime/data/dataset.h"

enum { MOST_CATEGORIES = 256 }; // only a column's commonest categories are encoded

static inline int32_t calendar_width(const InputColumn *column) {
    return (column->has_times ? 7 : 5) + column->has_gaps;
}

// The width that features would have if all their rows were training rows.
int64_t encoded_width(const Header *header, int32_t width);

// From columns/fitting.c. Fitting learns the encodings from the training rows, and applies them.
// With `shares_layout`, all rows decide the layout, so it is the same for any split; a category
// that the training rows lack then has a place that stays 0.
bool needs_fitting(const Dataset *dataset);
gnn_status dataset_fit(Dataset *dataset, const uint8_t *standings, bool shares_layout);

// Leaves `*encoder` NULL unless each fitted column has a compatible raw column of the same name.
gnn_status make_encoder(Pool *pool, const Header *raw, const Header *fitted, Encoder **encoder);

// Adds notes on the columns, categories and missing cells that a saved model has not met.
gnn_status note_novelties(Dataset *dataset, const Encoder *encoder, const char *noun);

// These encode the features of nodes or edges, and give them the fitted header. The encoder must be
// in the dataset's pool.
gnn_status encode_nodes(Dataset *dataset, int32_t type, const Encoder *encoder);
void encode_edges(EdgeSet *set, Encoder *encoder);

// Writes the features of an edge, by its id within the set.
void copy_edge_features(const EdgeSet *set, int64_t id, Numbers row);
