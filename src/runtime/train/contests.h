// Scores all the candidates of many questions, a tile at a time, and shows each tile to a judge.
// Nothing is stored for a question and a candidate.
#pragma once

#include "runtime/split/questions.h"
#include "runtime/train/trainer.h"

enum { TILE_CANDIDATES = 256 };

// A candidate that a judge follows.
typedef struct Entrant {
    double score;
    int32_t node;
    int32_t ahead, tied; // other candidates
} Entrant;

typedef struct Question {
    int32_t asker, relation;
    const Answer *known, *known_end; // those of the candidates still to come
    Entrant *entrants;
    int32_t entrant_count;
} Question;

// A question sees its tiles in the order of their nodes.
typedef struct Tile {
    Numbers scores;
    const int32_t *nodes;
    int32_t count;
} Tile;

typedef struct Contest Contest;
struct Contest {
    const Links *links;
    Question *questions;
    int32_t count;
    uint8_t known_parts; // a bit for each part whose links are no candidates
    int32_t places;      // that matter to the judge
    void (*judge)(const Contest *contest, Question *question, Tile tile); // on any thread
};

Question question_of(const Questions *all, int32_t asker, int32_t relation);

// Marks the tile's nodes that are no candidates of the question.
void mark_known(const Contest *contest, Question *question, Tile tile,
                bool is_known[TILE_CANDIDATES]);

bool has_score_of_at_least(Tile tile, double least);

// Gives the entrants that a question already has their scores, and then judges all tiles. The
// scores are in the order of the model's, but may be other numbers. Call layerwise_run first.
// `cache` starts as zeros, and keeps the candidates' rows in `pool` for the next contest of that
// run.
gnn_status hold_contest(Trainer *trainer, const Contest *contest, Numbers *cache, Pool *pool);

// The same, where a candidate's score is the number of training links of the relation that end at
// it.
gnn_status hold_popularity_contest(const Trainer *trainer, const Contest *contest, Pool *scratch);
