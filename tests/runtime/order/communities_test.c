#include "support.h"

enum { NODES = 40000, SIZE = 200, DEGREE = 8 };

// `inside` of ten edges stay within a planted community. Node i has the id ids[i].
static NodeOrder order_of(Pool *pool, int inside, bool shuffled) {
    Random random = random_stream(0, "communities", 0);
    int32_t *ids = must_have(pool_array(pool, NODES, sizeof *ids));
    int32_t *senders = must_have(pool_array(pool, (int64_t)NODES * DEGREE, sizeof *senders));
    int32_t *receivers = must_have(pool_array(pool, (int64_t)NODES * DEGREE, sizeof *receivers));
    for (int32_t i = 0; i < NODES; i++) ids[i] = i;
    if (shuffled) random_shuffle(&random, ids, NODES);
    for (int32_t e = 0; e < NODES * DEGREE; e += 2) {
        int32_t a = e / DEGREE, b = random_below(&random, NODES);
        if (random_below(&random, 10) < inside) b = a / SIZE * SIZE + b % SIZE;
        senders[e] = receivers[e + 1] = ids[a];
        receivers[e] = senders[e + 1] = ids[b];
    }
    Csr edges;
    NodeOrder order;
    must(csr_group(pool, receivers, senders, NODES * DEGREE, NODES, &edges));
    must(choose_order(pool, &edges, (OrderRequest){.for_cache = true, .tiles.tiling = TILING_OFF},
                      &order));
    return order;
}

static bool is_permutation(Pool *pool, const int32_t *nodes) {
    bool *seen = must_have(pool_zeros(pool, NODES, sizeof *seen));
    for (int32_t i = 0; i < NODES; i++) {
        if (nodes[i] < 0 || nodes[i] >= NODES || seen[nodes[i]]) return false;
        seen[nodes[i]] = true;
    }
    return true;
}

int main(void) {
    Pool pool = test_pool();
    NodeOrder order = order_of(&pool, 8, true);
    check(order.nodes && is_permutation(&pool, order.nodes), "the order lists every node once");
    check(order.before.near < 0.25 && order.after.near > 0.75,
          "shuffled communities are found: near edges go from %.2f to %.2f", order.before.near,
          order.after.near);
    check(!order_of(&pool, 8, false).nodes, "an order that is good already is kept");
    pool_clear(&pool);
    return finish_tests();
}
