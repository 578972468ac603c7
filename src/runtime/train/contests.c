#include "runtime/train/contests.h"

#include <math.h>
#include <omp.h>

#include "runtime/train/sampled.h"

enum {
    BLOCK_QUESTIONS = 192, // whose tile of scores stays in a core's cache
    ROUND_QUESTIONS = 32 * BLOCK_QUESTIONS,
    PAIRS_AT_ONCE = 1 << 16,
};

Question question_of(const Questions *all, int32_t asker, int32_t relation) {
    return (Question){asker, relation, find_answer(all, asker, answer_of(relation, 0, false, 0)),
                      find_answer(all, asker, answer_of(relation + 1, 0, false, 0)),
                      .entrants = NULL};
}

// The place of the first node that is not below this one.
static int32_t place_among(const int32_t *nodes, int32_t count, int32_t node) {
    return count && node > *nodes ? (int32_t)row_of_entry(nodes, count, node - 1) + 1 : 0;
}

static void mark(Tile tile, int32_t node, bool *is_known) {
    if (node < *tile.nodes || node > tile.nodes[tile.count - 1]) return;
    int32_t place = place_among(tile.nodes, tile.count, node);
    is_known[place] |= tile.nodes[place] == node;
}

void mark_known(const Contest *contest, Question *q, Tile tile, bool is_known[TILE_CANDIDATES]) {
    memset(is_known, 0, TILE_CANDIDATES);
    if (!contest->links->relations) mark(tile, q->asker, is_known);
    for (; q->known < q->known_end && node_in(*q->known) <= tile.nodes[tile.count - 1];
         q->known++) {
        if (is_of_parts(*q->known, contest->known_parts)) mark(tile, node_in(*q->known), is_known);
    }
}

// NaN counts as high, so that it cannot help a model.
bool has_score_of_at_least(Tile tile, double least) {
    int below = 0;
    if (tile.scores.dtype == DTYPE_F32) {
        const float *scores = tile.scores.data, bound = (float)least;
#pragma omp simd reduction(+ : below)
        for (int32_t i = 0; i < tile.count; i++) below += scores[i] < bound;
    } else {
        for (int32_t i = 0; i < tile.count; i++) below += number_at(tile.scores, i) < least;
    }
    return below < tile.count;
}

// Some questions, which have the same candidates.
typedef struct Heat {
    const Contest *contest;
    const int32_t *numbers; // of the questions
    int32_t count;
    const int32_t *nodes;
    int32_t node_count;
} Heat;

static Question *question_at(const Heat *heat, int32_t i) {
    return &heat->contest->questions[heat->numbers[i]];
}

static Heat heat_of(const Contest *contest, const int32_t *numbers, int32_t count) {
    const Questions *all = contest->links->questions;
    const int32_t *start =
        all->candidates.start + all->group_of[contest->questions[*numbers].asker];
    return (Heat){contest, numbers, count, all->candidates.index + start[0], start[1] - start[0]};
}

static Tile tile_at(const Heat *heat, Numbers scores, int32_t first) {
    int32_t left = heat->node_count - first;
    return (Tile){scores, heat->nodes + first, left < TILE_CANDIDATES ? left : TILE_CANDIDATES};
}

static void judge_row(const Heat *heat, Question *q, Numbers scores) {
    for (Entrant *e = q->entrants; e < q->entrants + q->entrant_count; e++)
        e->score = number_at(scores, place_among(heat->nodes, heat->node_count, e->node));
    for (int32_t first = 0; first < heat->node_count; first += TILE_CANDIDATES)
        heat->contest->judge(heat->contest, q, tile_at(heat, numbers_from(scores, first), first));
}

// ---- By a decoder of any form, one pair at a time ----

static gnn_status judge_pairs(Trainer *trainer, const Heat *heat, Pool *scratch) {
    int32_t most = PAIRS_AT_ONCE / heat->node_count + 1;
    Pairs pairs = {0};
    double *scores;
    TRY(reserve_triples(scratch, &pairs, (int64_t)most * heat->node_count));
    TRY_ARRAY(scratch, scores, (int64_t)most * heat->node_count);
    for (int32_t first = 0; first < heat->count; first += most) {
        int32_t end = heat->count - first < most ? heat->count : first + most;
        pairs.count = 0;
        for (int32_t i = first; i < end; i++) {
            for (int32_t c = 0; c < heat->node_count; c++)
                append_triple(&pairs, question_at(heat, i)->asker, question_at(heat, i)->relation,
                              heat->nodes[c]);
        }
        TRY(fetch_scores(trainer, &pairs, 0,
                         &(Operand){scores, DTYPE_F64, .width = 1, .stride = 1}));
        for (int32_t i = first; i < end; i++)
            judge_row(heat, question_at(heat, i),
                      (Numbers){scores + (int64_t)(i - first) * heat->node_count, DTYPE_F64});
    }
    return GNN_OK;
}

// ---- By products ----

// Every score comes from a product of one shape, so equal candidates tie exactly.
typedef struct Multiplier {
    const Backend *backend;
    Operand queries, table; // of a round's questions, and of all the receivers' type
    int32_t first_node;     // of that type
    char *tiles;            // the heat's candidates, each tile as the backend wants it
    size_t tile_bytes, row_bytes, packed_bytes;
    char *rooms; // each thread's scores, gathered tile and workspace
    size_t score_bytes, room_bytes;
} Multiplier;

static Step product_of(const Multiplier *p, int32_t first, int32_t rows, char *tile, char *scores) {
    Step step = {OP_LINEAR, .input_count = 2, .in = {p->queries, p->table}, .out = p->queries};
    step.in[0].data = numbers_of(&p->queries, first).data;
    step.in[0].rows = step.out.rows = rows;
    step.in[1].data = tile;
    step.in[1].rows = step.out.width = TILE_CANDIDATES;
    step.out.data = scores;
    step.out.stride = p->backend->row_stride(TILE_CANDIDATES);
    return step;
}

static void multiply(const Multiplier *p, const Step *step, void *room) {
    Group group = {step, 1, .rows = step->out.rows};
    RunState state = {.threads = 1, .workspace = (char *)room + p->score_bytes + p->row_bytes};
    p->backend->run(p->backend, &group, 1, &state);
}

static void gather_candidate(const Multiplier *p, void *tile, int32_t place, int32_t node) {
    Numbers rows = {tile, p->table.dtype};
    copy_numbers(numbers_from(rows, (int64_t)place * p->table.stride),
                 numbers_of(&p->table, node - p->first_node), p->table.width);
}

static void score_entrants(const Multiplier *p, const Heat *round, int32_t first, int32_t end,
                           char *room) {
    char *tile = room + p->score_bytes;
    for (int32_t i = first, next = 0; i < end;) {
        Entrant *entrants[TILE_CANDIDATES];
        int32_t rows[TILE_CANDIDATES], count = 0;
        while (i < end && count < TILE_CANDIDATES) {
            Question *q = question_at(round, i);
            if (next == q->entrant_count) {
                i++, next = 0;
                continue;
            }
            entrants[count] = &q->entrants[next++], rows[count] = i;
            gather_candidate(p, tile, count, entrants[count]->node);
            count++;
        }
        if (!count) return;
        Step step = product_of(p, *rows, rows[count - 1] + 1 - *rows, tile, room);
        multiply(p, &step, room);
        for (int32_t c = 0; c < count; c++)
            entrants[c]->score = number_at(numbers_of(&step.out, rows[c] - *rows), c);
    }
}

static void judge_block(const Multiplier *p, const Heat *round, int32_t first, int32_t end) {
    char *room = p->rooms + (size_t)omp_get_thread_num() * p->room_bytes, *tile = p->tiles;
    score_entrants(p, round, first, end, room);
    for (int32_t c = 0; c < round->node_count; c += TILE_CANDIDATES, tile += p->tile_bytes) {
        Step step = product_of(p, first, end - first, tile, room);
        step.packed = p->packed_bytes ? tile + p->row_bytes : NULL;
        multiply(p, &step, room);
        for (int32_t i = first; i < end; i++)
            round->contest->judge(round->contest, question_at(round, i),
                                  tile_at(round, numbers_of(&step.out, i - first), c));
    }
}

static size_t with_slack(size_t bytes) {
    return (bytes + ARRAY_SLACK + 63) / 64 * 64;
}

static gnn_status pack_candidates(Multiplier *p, const Heat *heat, int threads, Pool *scratch) {
    const Backend *backend = p->backend;
    Step step = product_of(p, 0, BLOCK_QUESTIONS, NULL, NULL);
    Group group = {&step, 1, .rows = BLOCK_QUESTIONS};
    int32_t tiles = (heat->node_count + TILE_CANDIDATES - 1) / TILE_CANDIDATES;
    p->row_bytes = with_slack(operand_bytes(&step.in[1]));
    p->packed_bytes = backend->pack ? backend->pack(backend, &step, NULL) : 0;
    p->tile_bytes = p->row_bytes + with_slack(p->packed_bytes);
    p->score_bytes = with_slack(operand_bytes(&step.out));
    p->room_bytes =
        p->score_bytes + p->row_bytes + with_slack(backend->workspace_bytes(backend, &group, 1));
    TRY_POOL(p->tiles, pool_zeros(scratch, tiles, p->tile_bytes));
    TRY_POOL(p->rooms, pool_zeros(scratch, threads, p->room_bytes));
    for (int32_t t = 0; t < tiles; t++) {
        char *tile = step.in[1].data = p->tiles + (size_t)t * p->tile_bytes;
        Tile own = tile_at(heat, (Numbers){0}, t * TILE_CANDIDATES);
        for (int32_t c = 0; c < own.count; c++) gather_candidate(p, tile, c, own.nodes[c]);
        if (p->packed_bytes) backend->pack(backend, &step, tile + p->row_bytes);
    }
    return GNN_OK;
}

static gnn_status judge_products(Trainer *trainer, Multiplier p, const Heat *heat, Pool *scratch) {
    int threads = trainer->compute.threads;
    int32_t most = heat->count < ROUND_QUESTIONS ? heat->count : ROUND_QUESTIONS;
    Pairs pairs = {0};
    TRY(reserve_triples(scratch, &pairs, most));
    TRY_POOL(p.queries.data,
             pool_zeros(scratch, (int64_t)most * p.queries.stride, dtype_bytes(p.queries.dtype)));
    TRY(pack_candidates(&p, heat, threads, scratch));
    for (int32_t first = 0; first < heat->count; first += most) {
        Heat round = *heat;
        round.numbers += first;
        round.count = heat->count - first < most ? heat->count - first : most;
        pairs.count = 0;
        for (int32_t i = 0; i < round.count; i++)
            append_triple(&pairs, question_at(&round, i)->asker, question_at(&round, i)->relation,
                          *heat->nodes);
        TRY(fetch_scores(trainer, &pairs, trainer->sampled->first_factor, &p.queries));
        int32_t blocks = (round.count + BLOCK_QUESTIONS - 1) / BLOCK_QUESTIONS;
        if (round.node_count > TILE_CANDIDATES) blocks = (blocks + threads - 1) / threads * threads;
#pragma omp parallel for schedule(dynamic) num_threads(threads) if (blocks > 1)
        for (int64_t b = 0; b < blocks; b++) {
            int32_t start = (int32_t)(b * round.count / blocks),
                    end = (int32_t)((b + 1) * round.count / blocks);
            if (start < end) judge_block(&p, &round, start, end);
        }
    }
    return GNN_OK;
}

static gnn_status prepare_products(Trainer *trainer, Numbers *cache, Pool *pool, Multiplier *p) {
    const Dataset *dataset = trainer->dataset;
    const EdgeSet *set = &dataset->edge_sets[dataset->links->set];
    const NodeType *to = &dataset->types[set->receivers];
    const Backend *backend = trainer->compute.backend;
    int32_t width = trainer->sampled->factor_width;
    if (trainer->instance.offload) backend = cpu_backend(backend->real, 0);
    *p = (Multiplier){
        backend,
        {NULL, backend->real, 0, width, backend->row_stride(width), true, .local = NOT_LOCAL},
        {cache->data, backend->real, to->count, width, padded_stride(width), false,
         .local = NOT_LOCAL},
        .first_node = to->first};
    if (p->table.data) return GNN_OK;
    Pairs pairs = {0};
    TRY(reserve_triples(pool, &pairs, to->count));
    for (int32_t i = 0; i < to->count; i++)
        append_triple(&pairs, dataset->types[set->senders].first, 0, to->first + i);
    TRY_POOL(p->table.data, pool_array(pool, (int64_t)operand_bytes(&p->table), 1));
    *cache = numbers_of(&p->table, 0);
    return fetch_scores(trainer, &pairs, trainer->sampled->first_factor + width, &p->table);
}

// ---- All ----

static gnn_status group_questions(const Contest *contest, const int32_t *order, Pool *pool,
                                  Csr *groups) {
    const Questions *all = contest->links->questions;
    int32_t *keys;
    TRY_ARRAY(pool, keys, contest->count);
    for (int32_t i = 0; i < contest->count; i++)
        keys[i] = all->group_of[contest->questions[order ? order[i] : i].asker];
    return csr_group(pool, keys, order, contest->count, all->candidates.rows, groups);
}

static gnn_status hold_heats(Trainer *trainer, const Contest *contest, const Multiplier *products,
                             Pool *scratch, Pool *for_heat) {
    Csr groups;
    TRY(group_questions(contest, NULL, scratch, &groups));
    for (const int32_t *start = groups.start; start < groups.start + groups.rows; start++) {
        if (start[0] == start[1]) continue;
        Heat heat = heat_of(contest, groups.index + start[0], start[1] - start[0]);
        if (!heat.node_count) continue;
        TRY(products->backend ? judge_products(trainer, *products, &heat, for_heat)
                              : judge_pairs(trainer, &heat, for_heat));
        pool_clear(for_heat);
    }
    return GNN_OK;
}

gnn_status hold_contest(Trainer *trainer, const Contest *contest, Numbers *cache, Pool *pool) {
    Multiplier products = {0};
    if (trainer->sampled->factor_width && contest->count)
        TRY(prepare_products(trainer, cache, pool, &products));
    Pool scratch = pool_like(pool), for_heat = pool_like(pool);
    gnn_status status = hold_heats(trainer, contest, &products, &scratch, &for_heat);
    pool_clear(&for_heat);
    pool_clear(&scratch);
    return status;
}

static float count_training_links(const Links *links, int32_t node, int32_t relation) {
    int32_t back = links->relations ? (relation + links->relations) % (2 * links->relations) : 0;
    Question own = question_of(links->questions, node, back);
    int32_t count = 0;
    // A pair that is only asked from its other end has this node as its receiver.
    for (const Answer *answer = own.known; answer < own.known_end; answer++)
        count += is_of_parts(*answer, 1) &&
                 is_asked_in(*answer, 0) == (links->relations || links->is_symmetric);
    return (float)count;
}

gnn_status hold_popularity_contest(const Trainer *trainer, const Contest *contest, Pool *scratch) {
    const Links *links = contest->links;
    const Question *questions = contest->questions;
    Csr by_relation, groups;
    int32_t *relations;
    float *counts;
    TRY_ARRAY(scratch, relations, contest->count);
    TRY_ARRAY(scratch, counts, trainer->dataset->nodes);
    for (int32_t i = 0; i < contest->count; i++) relations[i] = questions[i].relation;
    TRY(csr_group(scratch, relations, NULL, contest->count, 2 * links->relations + 1,
                  &by_relation));
    TRY(group_questions(contest, by_relation.index, scratch, &groups));
    for (int32_t first = 0, end = 0; first < contest->count; first = end) {
        const Question *leader = &questions[groups.index[first]];
        int32_t last = groups.start[links->questions->group_of[leader->asker] + 1];
        while (end < last && questions[groups.index[end]].relation == leader->relation) end++;
        Heat heat = heat_of(contest, groups.index + first, end - first);
#pragma omp parallel num_threads(trainer->compute.threads) if (heat.node_count > TILE_CANDIDATES)
        {
#pragma omp for
            for (int32_t c = 0; c < heat.node_count; c++)
                counts[c] = count_training_links(links, heat.nodes[c], leader->relation);
#pragma omp for
            for (int32_t i = 0; i < heat.count; i++)
                judge_row(&heat, question_at(&heat, i), (Numbers){counts, DTYPE_F32});
        }
    }
    return GNN_OK;
}
