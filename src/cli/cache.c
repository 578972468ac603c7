#include "cli/cache.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/download.h"
#include "cli/results.h"

bool exists(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0;
}

static const char *setting(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

void in_data_folder(const char *name, char path[PATH_MAX]) {
    const char *own = setting("GNNRUN_DATA"), *cache = setting("XDG_CACHE_HOME"),
               *home = setting("HOME");
    snprintf(path, PATH_MAX, "%s%s/%s",
             own     ? own
             : cache ? cache
             : home  ? home
                     : ".",
             own     ? ""
             : cache ? "/gnnrun"
                     : "/.cache/gnnrun",
             name);
}

static void make_folders(char *file) {
    for (char *slash = file; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(file, 0777); // a failure shows when the file is written
        *slash = '/';
    }
}

static volatile sig_atomic_t interruption;

static void interrupt(int number) {
    interruption = number;
}

// One that is ignored, as in a shell's background job, stays so.
static void defer_signal(int number, struct sigaction *before) {
    sigaction(number, NULL, before);
    if (before->sa_handler != SIG_IGN)
        sigaction(number, &(struct sigaction){.sa_handler = interrupt, .sa_flags = SA_RESTART},
                  NULL);
}

typedef struct Path {
    char text[2 * PATH_MAX];
} Path;

static Path join(const char *folder, const char *file) {
    Path path;
    snprintf(path.text, sizeof path.text, "%s%s%s", folder,
             folder[strlen(folder) - 1] == '/' ? "" : "/", file);
    return path;
}

// Its files arrive in a folder of their own, beside links to those that are in the cache already.
typedef struct Arrival {
    const Wanted *wanted;
    const CommandLine *line;
    char cache[PATH_MAX];
    Path staging, source; // of the file that is at fault
    bool is_new[MOST_FILES];
    char cause[CAUSE_BYTES];
} Arrival;

static bool refuse(Arrival *arrival, const char *what, const char *why) {
    snprintf(arrival->cause, CAUSE_BYTES, "%s: %.400s", what, why);
    return false;
}

static bool download_file(Arrival *arrival, int i) {
    const char *file = arrival->wanted->files[i];
    void *module = dlopen("libgnnrun-download.so", RTLD_NOW);
    Download *download = module ? (Download *)dlsym(module, "gnnrun_download") : NULL;
    if (!download) return refuse(arrival, "its module is missing", dlerror());
    if (!arrival->line->quiet) fprintf(stderr, "downloading %s\n", arrival->source.text);
    Path staged = join(arrival->staging.text, file);
    DownloadRequest request = {arrival->source.text, staged.text, arrival->wanted->checksums[i],
                               arrival->line->quiet, &interruption};
    return download(&request, arrival->cause);
}

static void name_source(Arrival *arrival, int i) {
    const Wanted *wanted = arrival->wanted;
    const char *mirror = setting("GNNRUN_MIRROR");
    arrival->source =
        join(mirror ? join(mirror, wanted->folder).text : wanted->address, wanted->files[i]);
}

static bool is_as_wanted(Arrival *arrival, const cJSON *summary) {
    const Wanted *wanted = arrival->wanted;
    const char *own_name = cJSON_GetStringValue(field(summary, "own_name"));
    double nodes = cJSON_GetNumberValue(field(summary, "nodes"));
    if (wanted->own_name && (!own_name || strcasecmp(own_name, wanted->own_name) != 0))
        return refuse(arrival, "it holds another dataset",
                      own_name ? own_name : "one without a name");
    if (!wanted->nodes || nodes == wanted->nodes) return true;
    snprintf(arrival->cause, CAUSE_BYTES,
             "it holds another dataset: one of %.0f nodes, and not %.0f", nodes, wanted->nodes);
    return false;
}

static bool opens_as_wanted(Arrival *arrival) {
    const Wanted *wanted = arrival->wanted;
    gnn_dataset_options options = GNN_DATASET_OPTIONS_INIT;
    gnn_dataset *dataset = NULL;
    cJSON *summary = NULL;
    gnn_error error;
    Path path =
        wanted->file_count > 1 ? arrival->staging : join(arrival->staging.text, *wanted->files);
    options.shown_name = wanted->name;
    options.host = &arrival->line->host;
    gnn_status status = gnn_dataset_open_with(path.text, &options, &dataset, &error);
    if (!status) status = gnn_dataset_summarize(dataset, receive_json, &summary, &error);
    bool is_good = status ? refuse(arrival, "what came does not open", error.message)
                          : is_as_wanted(arrival, summary);
    cJSON_Delete(summary);
    gnn_dataset_close(dataset);
    return is_good;
}

static bool bring_in(Arrival *arrival) {
    const Wanted *wanted = arrival->wanted;
    for (int i = 0; i < wanted->file_count; i++) {
        const char *file = wanted->files[i];
        if (arrival->is_new[i]) name_source(arrival, i);
        if (arrival->is_new[i] && !download_file(arrival, i)) return false;
        if (!arrival->is_new[i] &&
            symlink(join("..", file).text, join(arrival->staging.text, file).text))
            return refuse(arrival, "cannot write it", strerror(errno));
    }
    if (!opens_as_wanted(arrival)) return false;
    for (int i = 0; i < wanted->file_count; i++) {
        const char *file = wanted->files[i];
        if (arrival->is_new[i] &&
            rename(join(arrival->staging.text, file).text, join(arrival->cache, file).text))
            return refuse(arrival, "cannot write it", strerror(errno));
    }
    return true;
}

// Ctrl-C waits until the staging folder is gone.
static bool stage_and_bring_in(Arrival *arrival) {
    struct sigaction on_interrupt, on_terminate;
    arrival->staging = join(arrival->cache, ".partial-XXXXXX");
    make_folders(arrival->staging.text);
    interruption = 0;
    defer_signal(SIGINT, &on_interrupt);
    defer_signal(SIGTERM, &on_terminate);
    bool is_done = mkdtemp(arrival->staging.text)
                       ? bring_in(arrival)
                       : refuse(arrival, "cannot write it", strerror(errno));
    for (int i = 0; i < arrival->wanted->file_count; i++)
        remove(join(arrival->staging.text, arrival->wanted->files[i]).text);
    rmdir(arrival->staging.text);
    sigaction(SIGINT, &on_interrupt, NULL);
    sigaction(SIGTERM, &on_terminate, NULL);
    if (interruption) raise(interruption);
    return is_done;
}

gnn_status cache_dataset(const Wanted *wanted, const CommandLine *line, char path[PATH_MAX],
                         gnn_error *error) {
    Arrival arrival = {wanted, line, .cause = ""};
    int missing = -1;
    in_data_folder(wanted->folder, arrival.cache);
    for (int i = wanted->file_count - 1; i >= 0; i--) {
        arrival.is_new[i] = !exists(join(arrival.cache, wanted->files[i]).text);
        if (arrival.is_new[i]) name_source(&arrival, missing = i);
    }
    in_data_folder(
        wanted->file_count > 1 ? wanted->folder : join(wanted->folder, *wanted->files).text, path);
    if (line->offline) snprintf(arrival.cause, sizeof arrival.cause, "--offline forbids it");
    if (missing < 0 || (!line->offline && stage_and_bring_in(&arrival))) return GNN_OK;
    bool are_several = wanted->file_count > 1;
    return fail(error, GNN_ERROR_FILE,
                "%s: cannot download %s: %s\nOr get %s%s/%s elsewhere, and put %s in %s",
                wanted->name, arrival.source.text, arrival.cause,
                are_several ? "the files with the endings x, tx, allx, y, ty, ally, graph and "
                              "test.index, such as "
                            : "",
                wanted->address, wanted->files[missing], are_several ? "them" : "it",
                arrival.cache);
}
