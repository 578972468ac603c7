// A dataset of XYZ files, in which each frame is a graph without edges.
#include <math.h>
#include <strings.h>

#include "runtime/base/limits.h"
#include "runtime/base/random.h"
#include "runtime/base/words.h"
#include "runtime/data/classes.h"
#include "runtime/io/reading/reading.h"
#include "runtime/io/text/xyz.h"

// The arrays are in the dataset's pool.
typedef struct Frames {
    Reading *reading;
    int32_t count, atoms, unlabelled;
    uint8_t *elements, *roles;
    int32_t *frame_of_atom;
    double *positions, *forces, *energies, *stresses;
    Lattice *lattices;
    Phrase stress_key; // of the first frame that has one, or empty
    // The first frame with an energy and several atoms, whose keys the others must have.
    Frame model;
    const File *model_file;
} Frames;

static bool is_xyz(const File *file) {
    return is_xyz_name(file->name);
}

bool holds_xyz(const Files *files) {
    bool has_frames = false, has_edges = false;
    if (files->chosen) return is_xyz(files->chosen);
    for (int32_t i = 0; i < files->count; i++) {
        has_frames |= is_xyz(files->items[i]);
        has_edges |= name_mentions(files->items[i]->name, MEANS_EDGES);
    }
    return has_frames && !has_edges;
}

static uint8_t role_of(const File *file) {
    for (int part = 2; part >= 0; part--) {
        if (name_mentions(file->name, MEANS_TRAIN + part)) return (uint8_t)(ROLE_TRAIN << part);
    }
    return 0;
}

static gnn_status refuse_key(const Frames *all, const Frame *frame, const char *noun,
                             const char *own, const char *usual) {
    return REFUSE(all->reading,
                  "line %lld: this frame has %s %s, but that on line %lld of %s has %s",
                  (long long)frame->line + 1, *own ? "the key" : "no",
                  *own ? shown_phrase(own).text : noun, (long long)all->model.line + 1,
                  all->model_file->path, *usual ? shown_phrase(usual).text : "none");
}

// A lone atom feels no force, and files often leave its zeros out.
static gnn_status check_keys(Frames *all, const File *file, const Frame *frame) {
    const Frame *model = &all->model;
    if (!*frame->energy_key) return GNN_OK;
    if (!all->model_file ||
        (model->count == 1 && strcasecmp(frame->energy_key, model->energy_key) == 0))
        all->model = *frame, all->model_file = file;
    if (strcasecmp(frame->energy_key, model->energy_key) != 0)
        return refuse_key(all, frame, "energy", frame->energy_key, model->energy_key);
    if (strcasecmp(frame->forces_key, model->forces_key) != 0 && frame->count > 1)
        return refuse_key(all, frame, "forces", frame->forces_key, model->forces_key);
    return GNN_OK;
}

static gnn_status add_frame(Frames *all, const Frame *frame, uint8_t role) {
    Pool *pool = &all->reading->dataset->pool;
    int64_t first = all->atoms, atoms = first + frame->count, number = all->count;
    if (atoms > MAX_NODES)
        return REFUSE(all->reading, "its atoms are over the limit of %d", MAX_NODES);
    TRY_RESERVE(pool, all->elements, atoms);
    TRY_RESERVE(pool, all->frame_of_atom, atoms);
    TRY_RESERVE(pool, all->positions, 3 * atoms);
    TRY_RESERVE(pool, all->forces, 3 * atoms);
    TRY_RESERVE(pool, all->roles, number + 1);
    TRY_RESERVE(pool, all->energies, number + 1);
    TRY_RESERVE(pool, all->stresses, 9 * (number + 1));
    TRY_RESERVE(pool, all->lattices, number + 1);
    memcpy(all->elements + first, frame->elements, (size_t)frame->count);
    memcpy(all->positions + 3 * first, frame->positions, (size_t)frame->count * sizeof(double[3]));
    memcpy(all->forces + 3 * first, frame->forces, (size_t)frame->count * sizeof(double[3]));
    memcpy(all->stresses + 9 * number, frame->stress, sizeof frame->stress);
    for (int64_t atom = first; atom < atoms; atom++) all->frame_of_atom[atom] = all->count;
    all->roles[number] = isnan(frame->energy) ? 0 : role;
    all->energies[number] = frame->energy;
    all->lattices[number] = frame->lattice;
    if (!*all->stress_key.text) all->stress_key = shown_phrase(frame->stress_key);
    all->unlabelled += isnan(frame->energy) != 0;
    all->atoms = (int32_t)atoms, all->count++;
    return GNN_OK;
}

// All of a file's frames have an energy, or none has.
static gnn_status read_file(Frames *all, File *file, uint8_t role) {
    Reading *reading = all->reading;
    XyzOptions options = {reading->options.of[OPTION_LABEL], reading->options.of[OPTION_DROP],
                          reading->leaves_out_targets, &reading->matched[OPTION_DROP]};
    Frame frame = {0};
    Lines lines;
    int32_t first = all->count;
    TRY(lines_open(&lines, &reading->files, file));
    lines.ignores_quotes = true;
    for (;;) {
        TRY(read_frame(&lines, options, &frame));
        if (frame.count < 0)
            return all->count > first ? GNN_OK : REFUSE(reading, "it has no frames");
        if (all->count > first && !isnan(frame.energy) != !isnan(all->energies[first]))
            return REFUSE(reading, "line %lld: this frame has %s energy, unlike the file's first",
                          (long long)frame.line + 1, isnan(frame.energy) ? "no" : "an");
        TRY(check_keys(all, file, &frame));
        TRY(add_frame(all, &frame, role));
    }
}

// Lone atoms stay in training, since their energies are what fixes their elements'.
static gnn_status hold_out_for_validation(Frames *all) {
    enum { ONE_IN = 20 };
    int32_t *training, count = 0;
    const int32_t *start = all->reading->dataset->members.start;
    Random random = random_stream(0, "frames", 0);
    TRY_ARRAY(&all->reading->scratch, training, all->count);
    for (int32_t f = 0; f < all->count; f++) {
        if (all->roles[f] == ROLE_TRAIN && start[f + 1] - start[f] > 1) training[count++] = f;
    }
    random_shuffle(&random, training, count);
    int32_t held = count < ONE_IN ? count > 1 : count / ONE_IN;
    for (int32_t i = 0; i < held; i++) all->roles[training[i]] = ROLE_VAL;
    return GNN_OK;
}

// A file may hold several methods' results, so any choice among them is shown.
static void note_key(const Frames *all, const char *usual, const char *key) {
    if (*key && (strcasecmp(key, usual) != 0 || strcasecmp(all->model.energy_key, "energy") != 0))
        dataset_note(all->reading->dataset, "the key for the %s is %s", usual, key);
}

static gnn_status take_labels(Frames *all, uint8_t named_roles) {
    Dataset *dataset = all->reading->dataset;
    InputColumn column = {.width = 1};
    uint8_t *roles;
    TRY_POOL(column.name, pool_string(&dataset->pool, all->model.energy_key));
    TRY(header_add(&dataset->pool, &dataset->target_header, column));
    TRY(dataset_set_targets(dataset, OF_GRAPHS, all->energies, 1, false));
    TRY(take_as_amounts(dataset));
    if (*all->model.forces_key) dataset->atoms.forces = all->forces;
    if (*all->stress_key.text) dataset->atoms.stresses = all->stresses;
    note_key(all, "forces", shown_phrase(all->model.forces_key).text);
    note_key(all, "stress", all->stress_key.text);
    if (all->unlabelled)
        dataset_note(dataset, "%d frames have no energy, and are not scored", all->unlabelled);
    if (!named_roles) return GNN_OK;
    bool holds_out = (named_roles & (ROLE_TRAIN | ROLE_VAL)) == ROLE_TRAIN;
    if (holds_out) TRY(hold_out_for_validation(all));
    dataset->split_note =
        holds_out ? "as the files have it, with 5% of the training frames to validate on"
                  : "as the files have it";
    TRY(dataset_split(dataset, "0", &roles));
    memcpy(roles, all->roles, (size_t)all->count);
    return GNN_OK;
}

static gnn_status take_frames(Frames *all) {
    Dataset *dataset = all->reading->dataset;
    Edges none = {0};
    Numbers x = {NULL, dataset->dtype};
    TRY(dataset_add_nodes(dataset, NULL, all->atoms));
    TRY(dataset_take_edges(dataset, &none, 1));
    TRY(dataset_set_graphs(dataset, all->frame_of_atom));
    TRY_POOL(x.data, pool_array(&dataset->pool, all->atoms, dtype_bytes(x.dtype)));
    for (int32_t atom = 0; atom < all->atoms; atom++) set_number(x, atom, all->elements[atom]);
    dataset->types->positions = all->positions, dataset->types->dimensions = 3;
    dataset->atoms = (Atoms){all->elements, .lattices = all->lattices};
    return dataset_set_dense_features(dataset, 0, x.data, 1);
}

static gnn_status check_dropped(Reading *reading) {
    const char *list = reading->options.of[OPTION_DROP];
    TRY(reading->matched[OPTION_DROP].status);
    for (Phrase name; next_listed(&list, &name);) {
        if (!find_listed(reading->matched[OPTION_DROP].characters, name.text, false))
            return REFUSE(reading, "no frame has the key '%s' for --drop",
                          shown_phrase(name.text).text);
    }
    return GNN_OK;
}

// Files have parts beside one that is named for training. A saved model needs none to be tested.
gnn_status read_xyz(Reading *reading) {
    const Files *files = &reading->files;
    Frames all = {reading, .count = 0};
    uint8_t named_roles = 0;
    for (TableOption o = 0; o < TABLE_OPTIONS; o++) {
        if (reading->options.of[o] && o != OPTION_LABEL && o != OPTION_DROP && !reading->expected)
            return FAIL(reading->scratch.error, GNN_ERROR_USAGE,
                        "--%s is for tables, and not for XYZ", TABLE_OPTION_NAMES[o]);
    }
    for (int32_t i = 0; !files->chosen && i < files->count; i++)
        named_roles |= is_xyz(files->items[i]) ? role_of(files->items[i]) : 0;
    if (!(named_roles & ROLE_TRAIN)) named_roles = 0;
    if (files->chosen && reading->expected && role_of(files->chosen) == ROLE_TEST)
        named_roles = ROLE_TEST;
    for (int32_t i = 0; i < files->count; i++) {
        File *file = files->items[i];
        bool is_taken =
            files->chosen ? file == files->chosen : is_xyz(file) && (!named_roles || role_of(file));
        if (is_taken) TRY(read_file(&all, file, role_of(file)));
    }
    reading->files.current = NULL;
    if (!reading->expected) TRY(check_dropped(reading));
    reading->has_tables = true; // so that a script may name the keys too
    TRY(take_frames(&all));
    return all.model_file ? take_labels(&all, named_roles) : GNN_OK;
}
