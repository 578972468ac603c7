// Link prediction's data: a dataset's edges, split into those that train and those that are held
// out. A link is an unordered pair of different nodes, or else a triple of a sender, a relation and
// a receiver.
#pragma once

#include "runtime/data/dataset.h"

typedef enum Flank { FLANK_NONE, FLANK_FIRST, FLANK_SECOND } Flank;

// How a part was chosen.
typedef enum LinkSource { LINKS_DRAWN, LINKS_STORED, LINKS_LATEST } LinkSource;

typedef struct Questions Questions;

struct Links {
    int32_t set; // of the edges to predict
    // Of triples, or else 0. Read from its receiver, a triple has the relation r + `relations`.
    int32_t relations;
    bool is_symmetric;    // every link has its reverse, and is listed only one way
    const char *text;     // a description that identifies this split
    int64_t recognized;   // links that stay in the part in which a saved model had them
    int64_t withheld;     // stored or late links that are not scored, as that model has seen them
    const uint8_t *sides; // each node's side, if the links are bipartite; or NULL
    bool is_one_way;      // every link leads from the first side to the second
    bool keeps_senders;   // a negative has its link's sender and relation
    Pairs parts[3];       // train, val and test. The last two have their negatives.
    LinkSource sources[3];
    const Questions *questions; // or NULL
};

typedef struct LinkSplit {
    int32_t set;
    double val_share, test_share; // where the dataset stores no such links
    uint64_t seed;
    const char *time; // the column by which the latest links are held out, or NULL
    bool has_triples, keeps_senders;
    bool is_ranked;     // so that it needs its questions
    bool only_predicts; // nothing is held out, and the stored held-out links are unknown
} LinkSplit;

// Gives the dataset its links, and takes away the edges of those that are held out: of a pair,
// every edge between its nodes.
gnn_status dataset_split_links(Dataset *dataset, LinkSplit split);

// A triple trains once from each end.
static inline int32_t count_training_examples(const Links *links) {
    return links->parts[0].count * (links->relations ? 2 : 1);
}

// The fraction of the edges that are within `hops` of the ends of some `count` training links and
// as many other nodes.
gnn_status measure_reach(const Dataset *dataset, int32_t count, int hops, Pool *scratch,
                         double *fraction);
