// Fails one allocation after another, for faults_test.py:
//   fail_allocations DATASET [SCRIPT [OPTION FILE]]
// It opens and summarizes the dataset. It then saves that, or trains the script for an epoch and
// writes all that a run can, with --load or --resume. It prints how many allocations there are, or
// what went wrong.
//
// Each call must end in an error or in the usual results, give back all that it took, and leave
// each file either as it was or whole. Under ASan, only the host's allocator fails. Otherwise
// malloc does, so that the libraries' failures reach us too.
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for dladdr
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <glob.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "gnnrun.h"
#include "sweeps.h"

static struct {
    bool is_counting, stays_failed;
    long until_failure, live, objects;
} ledger;

static bool must_fail(void) {
    if (!ledger.is_counting) return false;
    ledger.until_failure--;
    bool fails = ledger.stays_failed ? ledger.until_failure < 0 : ledger.until_failure == -1;
    if (fails) errno = ENOMEM;
    return fails;
}

static void *counted(void *memory) {
    ledger.live += memory && ledger.is_counting;
    return memory;
}

// Thousands of runs need not wait for the disk.
int fsync(int file) {
    (void)file;
    return 0;
}

#ifdef __SANITIZE_ADDRESS__
// Here each of Lua's objects is an allocation of its own, which in other builds it is not. There
// are too many to fail them all. The core's are those on cache lines.
static void *allocate(void *user, size_t bytes, size_t alignment) {
    enum { CACHE_LINE = 64, OBJECTS_FOR_A_FAILURE = 512 };
    (void)user;
    void *memory;
    bool may_fail = alignment >= CACHE_LINE || ++ledger.objects % OBJECTS_FOR_A_FAILURE == 0 ||
                    (ledger.stays_failed && ledger.until_failure < 0);
    return (may_fail && must_fail()) || posix_memalign(&memory, alignment, bytes) ? NULL
                                                                                  : counted(memory);
}

static void release(void *user, void *memory, size_t bytes) {
    (void)user, (void)bytes;
    ledger.live--;
    free(memory);
}

static const gnn_host HOST = {sizeof HOST, .allocate = allocate, .release = release};
#else
static const gnn_host HOST = GNN_HOST_INIT;

// NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t),
    *__libc_memalign(size_t, size_t), __libc_free(void *);

// OpenMP and libarchive do not survive a failure, and newlocale leaks after one.
static bool is_fragile_caller(void) {
    void *frames[8];
    ledger.is_counting = false;
    int count = backtrace(frames, sizeof frames / sizeof *frames);
    bool is_fragile = false;
    for (Dl_info from; count-- && !is_fragile;) {
        is_fragile = dladdr(frames[count], &from) &&
                     (strstr(from.dli_fname, "libgomp") || strstr(from.dli_fname, "libarchive") ||
                      (from.dli_sname && strstr(from.dli_sname, "newlocale")));
    }
    ledger.is_counting = true;
    return is_fragile;
}

#define UNLESS_FAILING(memory) (must_fail() && !is_fragile_caller() ? NULL : (memory))

void *malloc(size_t bytes) {
    return UNLESS_FAILING(counted(__libc_malloc(bytes)));
}

void *calloc(size_t count, size_t bytes) {
    return UNLESS_FAILING(counted(__libc_calloc(count, bytes)));
}

void *realloc(void *old, size_t bytes) {
    return UNLESS_FAILING(old ? __libc_realloc(old, bytes) : counted(__libc_malloc(bytes)));
}

void *memalign(size_t alignment, size_t bytes);
void *memalign(size_t alignment, size_t bytes) {
    return UNLESS_FAILING(counted(__libc_memalign(alignment, bytes)));
}

int posix_memalign(void **memory, size_t alignment, size_t bytes) {
    *memory = UNLESS_FAILING(counted(__libc_memalign(alignment, bytes)));
    return *memory ? 0 : ENOMEM;
}

void free(void *memory) {
    ledger.live -= memory && ledger.is_counting;
    __libc_free(memory);
}
// NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
#endif

enum { WEIGHTS, OUTPUT, CHECKPOINT, DATA, REPORT, FILES };
static const char *const PATHS[FILES] = {"out.safetensors", "out.csv", "out.checkpoint", "out.npz",
                                         "out.html"};

typedef struct Outcome {
    gnn_error error;
    uLong summary, files[FILES]; // checksums
} Outcome;

static void take_summary(void *sum, const char *json) {
    *(uLong *)sum = crc32_z(0, (const Bytef *)json, strlen(json));
}

static gnn_status train(char **words, const gnn_dataset *dataset, gnn_error *error) {
    gnn_compute_options compute = {sizeof compute, .threads = 1};
    gnn_run_result result = {.size = sizeof result};
    gnn_run_options run = {sizeof run,
                           .epochs = 2,
                           .explain = 1,
                           .profile = 1,
                           .save = PATHS[WEIGHTS],
                           .output = PATHS[OUTPUT],
                           .compute = &compute,
                           .report = PATHS[REPORT],
                           .host = &HOST};
    if (!strstr(words[0], "loop")) run.checkpoint = PATHS[CHECKPOINT];
    if (words[1]) *(strcmp(words[1], "--load") == 0 ? &run.load : &run.resume) = words[2];
    return gnn_run_script(words[0], dataset, &run, &result, error);
}

// A report has times in it, so only its end is looked at.
static uLong checksum_of(int file) {
    static Bytef bytes[1 << 20];
    FILE *stream = fopen(PATHS[file], "rb");
    size_t count = stream ? fread(bytes, 1, sizeof bytes, stream) : 0;
    size_t first = file == REPORT && count > 16 ? count - 16 : 0;
    if (stream) fclose(stream);
    return crc32_z(1, bytes + first, count - first) + !stream;
}

static Outcome attempt(char **words, long failing, bool stays_failed) {
    Outcome outcome = {0};
    gnn_dataset_options options = {sizeof options, .host = &HOST};
    gnn_dataset *dataset = NULL;
    for (int file = 0; file < FILES; file++) {
        FILE *old = fopen(PATHS[file], "w");
        if (old) fclose(old);
    }
    ledger.until_failure = failing;
    ledger.stays_failed = stays_failed;
    ledger.live = ledger.objects = 0;
    ledger.is_counting = true;
    if (!gnn_dataset_open_with(words[0], &options, &dataset, &outcome.error) &&
        !gnn_dataset_summarize(dataset, take_summary, &outcome.summary, &outcome.error)) {
        if (words[1]) train(words + 1, dataset, &outcome.error);
        if (!words[1]) gnn_dataset_save(dataset, PATHS[DATA], &outcome.error);
    }
    gnn_dataset_close(dataset);
    ledger.is_counting = false;
    for (int file = 0; file < FILES; file++) outcome.files[file] = checksum_of(file);
    return outcome;
}

static const char *fault_of(const Outcome *got, const Outcome *usual) {
    glob_t left;
    bool leaves_some = glob("*.partial", 0, NULL, &left) == 0;
    globfree(&left);
    if (leaves_some) return "a temporary file is left";
    if (ledger.live) return "memory leaks";
    if (got->summary && got->summary != usual->summary) return "the summary is wrong";
    for (int file = 0; file < FILES; file++) {
        bool is_as_it_was = got->error.status && got->files[file] == 1;
        if (!is_as_it_was && got->files[file] != usual->files[file]) return PATHS[file];
    }
    bool is_named = got->error.status == GNN_ERROR_MEMORY || strstr(got->error.message, "memory");
    return got->error.status && !is_named ? "the cause is not named" : NULL;
}

int main(int argc, char **argv) {
    enum { NEVER = 1 << 30 };
    if (argc < 2) return 2;
    attempt(argv + 1, NEVER, false); // the libraries keep some of what they first take
    Outcome usual = attempt(argv + 1, NEVER, false);
    long count = NEVER - ledger.until_failure, faults = usual.error.status != 0;
    if (faults) printf("without a failure: %s\n", usual.error.message);
    for (long n = 0; n < 2 * count && !usual.error.status; n++) {
        if (!is_in_sample(n, argv[2] ? 41 : 5)) continue; // odd, to take both ways
        Outcome got = attempt(argv + 1, n / 2, n % 2);
        const char *fault = fault_of(&got, &usual);
        if (fault)
            printf("allocation %ld%s: %s: %s\n", n / 2, n % 2 ? " on" : "", fault,
                   got.error.message);
        faults += fault != NULL;
    }
    printf("%ld allocations\n", count);
    return faults != 0;
}
