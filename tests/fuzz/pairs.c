// Reads a file of pairs or triples for a small dataset. The heading's letters choose what it holds.
#include <string.h>

#include "folder.h"
#include "runtime/io/tables/pair_file.h"

bool fuzz_pairs(Bytes input, gnn_error *error) {
    static const char *const texts[] = {"ann", "bo", "=c"};
    static const int64_t numbers[] = {-4, 7, 1000};
    char letters[8];
    Bytes heading = unpack_folder(input);
    take_line(&heading, letters, sizeof letters);
    NodeType types[] = {{"a", 0, 3, .ids.texts = texts}, {"b", 3, 3, .ids.numbers = numbers}};
    EdgeSet set = {.receivers = strchr(letters, 'b') != NULL, .header.keys[KEY_SENDER] = "user"};
    Dataset dataset = {.name = "the data", .nodes = 6, .types = types, .edge_sets = &set};
    int32_t relations = strchr(letters, 't') && !set.receivers ? 2 : 0;
    Pool pool = new_pool(&guarded_allocator, error);
    Pairs pairs;
    bool is_read = succeeded(read_pair_file(&dataset, 0, relations, input_path("pairs.csv"),
                                            strchr(letters, 'q'), &pool, &pairs),
                             error);
    for (int32_t i = 0; is_read && i < pairs.count; i++) {
        REQUIRE(is_of_type(types, pairs.senders[i]) && (uint32_t)pairs.receivers[i] < 6 &&
                    (uint32_t)relation_of(&pairs, i) <= (relations ? 3 : 0),
                "an id is out of range");
    }
    pool_clear(&pool);
    return is_read;
}
