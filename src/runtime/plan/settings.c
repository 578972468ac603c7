#include "runtime/plan/settings.h"

#include <ctype.h>
#include <string.h>

#include "runtime/base/text.h"

// The threshold is where tf32 tiles overtake a good CSR kernel in FlashSparse's results.
const PlanSettings DEFAULT_SETTINGS = {.tiles = {TILING_AUTO, 8, 8, 2.5}, .order = ORDER_AUTO};

// The word's position among the choices, or -1.
static int position(const char *word, const char *const *choices) {
    for (int i = 0; choices[i]; i++) {
        if (strcmp(word, choices[i]) == 0) return i;
    }
    return -1;
}

#define CHOOSE(word, ...) position(word, (const char *[]){__VA_ARGS__, NULL})

// Digits with an optional point, or else -1. strtod would follow the host's locale.
static double decimal(const char *text) {
    double digits = 0, scale = 0;
    for (const char *c = text; *c; c++) {
        if (*c == '.' && scale == 0) {
            scale = 1;
        } else if (isdigit((unsigned char)*c)) {
            digits = 10 * digits + (*c - '0');
            scale *= 10;
        } else {
            return -1;
        }
    }
    return strpbrk(text, "0123456789") ? digits / (scale == 0 ? 1 : scale) : -1;
}

static bool read_tiling(const char *text, PlanSettings *settings) {
    static const Tiling values[] = {TILING_AUTO, TILING_ON, TILING_ON, TILING_OFF, TILING_OFF};
    int i = CHOOSE(text, "auto", "on", "true", "off", "false");
    if (i >= 0) settings->tiles.tiling = values[i];
    return i >= 0;
}

static bool read_tile(const char *text, PlanSettings *settings) {
    int i = CHOOSE(text, "8x8", "8x16", "16x8", "16x16");
    settings->tiles.height = i < 2 ? 8 : 16;
    settings->tiles.width = i % 2 ? 16 : 8;
    return i >= 0;
}

static bool read_threshold(const char *text, PlanSettings *settings) {
    settings->tiles.threshold = decimal(text);
    return settings->tiles.threshold >= 0 && settings->tiles.threshold <= BLOCK_SIDE;
}

static bool read_group_size(const char *text, PlanSettings *settings) {
    double size = decimal(text);
    bool is_size = size >= 8 && size <= 65536 && size == (int32_t)size;
    settings->group_size = is_size ? (int32_t)size : 0;
    return is_size || strcmp(text, "auto") == 0;
}

static bool read_reorder(const char *text, PlanSettings *settings) {
    static const OrderKind values[] = {ORDER_AUTO,      ORDER_DEGREE,    ORDER_COMMUNITY,
                                       ORDER_COMMUNITY, ORDER_COMMUNITY, ORDER_OWN,
                                       ORDER_OWN};
    int i = CHOOSE(text, "auto", "degree", "community", "on", "true", "off", "false");
    if (i >= 0) settings->order = values[i];
    return i >= 0;
}

static bool read_precision(const char *text, PlanSettings *settings) {
    int i = CHOOSE(text, "f32", "tf32");
    settings->tf32 = i == 1;
    return i >= 0;
}

static bool read_products(const char *text, PlanSettings *settings) {
    int i = CHOOSE(text, "auto", "own", "cublas");
    if (i >= 0) settings->products = (Products)i;
    return i >= 0;
}

static bool read_sampler(const char *text, PlanSettings *settings) {
    int i = CHOOSE(text, "auto", "host");
    settings->samples_on_host = i == 1;
    return i >= 0;
}

const Setting SETTINGS[] = {
    {"tiling", "\"auto\", \"on\" or \"off\"", read_tiling},
    {"tile", "\"8x8\", \"8x16\", \"16x8\" or \"16x16\"", read_tile},
    {"threshold", "a number from 0 to 8", read_threshold},
    {"group_size", "\"auto\" or a whole number from 8 to 65536", read_group_size},
    {"reorder", "\"auto\", \"community\", \"degree\" or \"off\"", read_reorder},
    {"precision", "\"f32\" or \"tf32\"", read_precision},
    {"products", "\"auto\", \"own\" or \"cublas\"", read_products},
    {"sampler", "\"auto\" or \"host\"", read_sampler},
    {NULL, NULL, NULL},
};

static gnn_status apply(const char *name, const char *text, PlanSettings *settings,
                        gnn_error *error) {
    Phrase known = {""};
    for (const Setting *setting = SETTINGS; setting->name; setting++) {
        if (strcmp(name, setting->name) == 0) {
            if (setting->read(text, settings)) return GNN_OK;
            return FAIL(error, GNN_ERROR_USAGE, "the plan's %s must be %s, not '%s'", name,
                        setting->expects, text);
        }
        known = phrase("%s%s%s", known.text, *known.text ? ", " : "", setting->name);
    }
    return FAIL(error, GNN_ERROR_USAGE, "a plan has no setting '%s'; choose from %s", name,
                known.text);
}

gnn_status parse_settings(const char *list, PlanSettings *settings, gnn_error *error) {
    for (Phrase name, text; next_setting(&list, &name, &text);)
        TRY(apply(name.text, text.text, settings, error));
    return GNN_OK;
}
