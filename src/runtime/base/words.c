#include "runtime/base/words.h"

#include <ctype.h>
#include <string.h>

#include "runtime/base/text.h"

static const char *const VOCABULARY[MEANING_COUNT] = {
    [MEANS_SENDER] = " source src from sender head u start origin citing row node1 id1 ",
    [MEANS_RECEIVER] =
        " target dst dest destination tgt to receiver tail v end cited col node2 id2 ",
    [MEANS_WEIGHT] = " weight weights w edgeweight edgeweights ",
    [MEANS_EDGE_TYPE] = " edgetype edgetypes etype relation rel relationtype predicate ",
    [MEANS_ID] = " id ids node vertex nid ",
    [MEANS_GRAPH] = " graph batch ",
    [MEANS_SPLIT] = " split splits set subset partition ",
    [MEANS_COORDINATE] = " x y z ",
    [MEANS_LABEL] = " label labels class classes category target targets y ",
    [MEANS_CLASS] = " label labels class classes category ",
    [MEANS_FEATURE] = " feat feats feature features x attr attrs attributes embedding embeddings ",
    [MEANS_TRAIN] = " train training trainset trainingset ",
    [MEANS_VAL] = " val valid validation dev valset validset validationset ",
    [MEANS_TEST] = " test testing testset ",
    [MEANS_MASK] = " mask masks is ",
    [MEANS_EDGES] = " edge edges edgelist el links adj adjacency cites ",
    [MEANS_NODES] = " node nodes vertices ",
    [MEANS_TARGET] = " label labels target targets ",
    [MEANS_CATEGORY] = " category ",
    [MEANS_FROM] = " source src from sender orig origin payer ",
    [MEANS_TO] = " target dst dest destination to receiver recipient payee ",
    [MEANS_KEY] = " id ids uuid guid key ",
    [MEANS_SERIAL] = " idx index no number num row ",
    [MEANS_CODE] = " code zip zipcode postcode ",
    [MEANS_PRODUCT] = " item itemid iid product productid movie movieid ",
    [MEANS_USER] = " user username customer buyer shopper reader listener viewer visitor ",
    [MEANS_PROSE] = " readme license licence releasev1 citation changelog ",
    [MEANS_NOT_DATA] = " md pdf html png jpg py lua ipynb safetensors ",
};

const char *const TRIPLE_NAMES[TRIPLE_NAMINGS][3] = {{"h", "r", "t"},
                                                     {"s", "p", "o"},
                                                     {"s", "r", "o"},
                                                     {"subject", "predicate", "object"},
                                                     {"subject", "relation", "object"}};

enum { LONGEST = 32 };

// `word` has a space before it, and room for another after its `length` letters.
static bool is_listed(char *word, size_t length, Meaning meaning) {
    word[length + 1] = ' ';
    word[length + 2] = '\0';
    return length && strstr(VOCABULARY[meaning], word);
}

bool name_means(const char *name, Meaning meaning) {
    static const char *const endings[] = {"", "id", "idx", "index", "node", "nodeid"};
    char letters[LONGEST + 3] = " ";
    size_t length = 0;
    for (; *name && *name != '('; name++) {
        if (length == LONGEST || *name & 0x80) return false;
        if (isalnum(*name)) letters[++length] = (char)tolower(*name);
    }
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        char word[sizeof letters];
        size_t tail = strlen(endings[i]);
        if (tail > length || strcmp(letters + 1 + length - tail, endings[i]) != 0) continue;
        if (is_listed(memcpy(word, letters, sizeof word), length - tail, meaning)) return true;
    }
    return false;
}

// Steps to the next word, and gives it as is_listed takes it. Returns its length, or 0 at the end.
static size_t next_word(const char **name, char word[LONGEST + 3]) {
    const unsigned char *at = (const unsigned char *)*name;
    size_t length = 0;
    while (*at && *at != '(' && !isalpha(*at)) at++;
    for (*word = ' '; isalpha(*at) && !(length && isupper(*at) && islower(at[-1])); at++) {
        if (length < LONGEST) word[++length] = (char)tolower(*at);
    }
    *name = (const char *)at;
    return length;
}

bool name_mentions(const char *name, Meaning meaning) {
    char word[LONGEST + 3];
    for (size_t length; (length = next_word(&name, word));) {
        if (is_listed(word, length, meaning)) return true;
    }
    return false;
}

// Where the last word starts if it has the meaning, and otherwise NULL.
static const char *last_word(const char *name, Meaning meaning) {
    char word[LONGEST + 3];
    const char *found = NULL;
    for (size_t length; (length = next_word(&name, word));)
        found = is_listed(word, length, meaning) ? name - length : NULL;
    return found;
}

bool name_ends_with(const char *name, Meaning meaning) {
    return last_word(name, meaning) != NULL;
}

size_t length_without_id(const char *name) {
    const char *end = last_word(name, MEANS_KEY);
    if (!end) return strlen(name);
    while (end > name && strchr("_-.: ", end[-1])) end--;
    return (size_t)(end - name);
}

bool is_known_name(const char *name) {
    for (Meaning meaning = 0; meaning <= MEANS_FEATURE; meaning++) {
        if (name_means(name, meaning)) return true;
    }
    size_t stem = length_without_id(name);
    return stem < strlen(name) && !strpbrk(name, "0123456789");
}

bool is_prose(const char *file_name) {
    const char *ending = strrchr(file_name, '.');
    return name_means(phrase("%.*s", (int)strcspn(file_name, "."), file_name).text, MEANS_PROSE) ||
           (ending && name_means(ending, MEANS_NOT_DATA));
}
