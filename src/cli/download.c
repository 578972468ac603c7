#include "cli/download.h"

#include <curl/curl.h>
#include <errno.h>
#include <limits.h>
#include <nettle/base16.h>
#include <nettle/sha2.h>
#include <nettle/version.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BAR_WIDTH = 30, PATIENCE_SECONDS = 30, HTTP_OK = 200, HTTP_OK_FROM_PROXY = 203 };

typedef struct Transfer {
    FILE *file;
    const char *name;
    struct sha256_ctx hash;
    size_t bytes;
    char first;
    bool shows_bar;
} Transfer;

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

static size_t receive(char *bytes, size_t size, size_t count, void *state) {
    Transfer *transfer = state;
    if (!transfer->bytes && count) transfer->first = *bytes;
    transfer->bytes += size * count;
    sha256_update(&transfer->hash, size * count, (const uint8_t *)bytes);
    return fwrite(bytes, size, count, transfer->file);
}

static int show_progress(void *state, curl_off_t total, curl_off_t done, curl_off_t to_send,
                         curl_off_t sent) {
    (void)to_send, (void)sent;
    const Transfer *transfer = state;
    if (transfer->shows_bar) {
        char bar[BAR_WIDTH + 1] = "";
        memset(bar, '=', total > 0 && done <= total ? (size_t)(BAR_WIDTH * done / total) : 0);
        fprintf(stderr, "\r%.30s [%-*s] %.1f", transfer->name, BAR_WIDTH, bar, (double)done / 1e6);
        if (total > 0) fprintf(stderr, " of %.1f", (double)total / 1e6);
        fputs(" MB\033[K", stderr);
    }
    return interruption != 0;
}

// libcurl takes its proxies from the environment.
static bool transfer_from(const char *address, Transfer *transfer, char cause[CAUSE_BYTES]) {
    CURL *curl = curl_easy_init();
    if (!curl) {
        snprintf(cause, CAUSE_BYTES, "libcurl cannot start");
        return false;
    }
    curl_easy_setopt(curl, CURLOPT_URL, address);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "gnnrun/" GNNRUN_VERSION);
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, 10L);
    curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)PATIENCE_SECONDS);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)PATIENCE_SECONDS);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, cause);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, show_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, transfer);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    CURLcode code = curl_easy_perform(curl);
    // libcurl fails only from 400 on. It takes a part of a file, or a redirection to nowhere.
    long version = 0, status = 0;
    curl_easy_getinfo(curl, CURLINFO_HTTP_VERSION, &version);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    if (!code && version && status != HTTP_OK && status != HTTP_OK_FROM_PROXY) {
        snprintf(cause, CAUSE_BYTES, "the server answered %ld, and not with the file", status);
        code = CURLE_HTTP_RETURNED_ERROR;
    }
    curl_easy_cleanup(curl);
    if (transfer->shows_bar) fputc('\n', stderr);
    if (code && !*cause) snprintf(cause, CAUSE_BYTES, "%s", curl_easy_strerror(code));
    return code == CURLE_OK;
}

static bool is_genuine(Transfer *transfer, const char *sha256, char cause[CAUSE_BYTES]) {
    uint8_t digest[SHA256_DIGEST_SIZE];
    char found[2 * sizeof digest + 1] = "";
#if NETTLE_VERSION_MAJOR >= 4
    sha256_digest(&transfer->hash, digest);
#else
    sha256_digest(&transfer->hash, sizeof digest, digest);
#endif
    base16_encode_update(found, sizeof digest, digest);
    if (sha256 && strcmp(found, sha256) != 0)
        snprintf(cause, CAUSE_BYTES, "its SHA-256 is %s, but the publisher's is %s", found, sha256);
    if (!sha256 && (!transfer->bytes || strchr("<\r\n ", transfer->first)))
        snprintf(cause, CAUSE_BYTES, "the server sent a web page or nothing, and not the file");
    return !*cause;
}

static bool fill(const char *address, const char *sha256, Transfer *transfer,
                 char cause[CAUSE_BYTES]) {
    mode_t mask = umask(0);
    umask(mask);
    sha256_init(&transfer->hash);
    if (!transfer_from(address, transfer, cause)) return false;
    *cause = '\0'; // it may tell of a redirection that went well
    int descriptor = fileno(transfer->file);
    return is_genuine(transfer, sha256, cause) && fflush(transfer->file) == 0 &&
           fchmod(descriptor, 0666 & ~mask) == 0 && fsync(descriptor) == 0;
}

bool gnnrun_download(const char *address, const char *path, const char *sha256, bool is_quiet,
                     char cause[CAUSE_BYTES]) {
    interruption = 0;
    char temporary[PATH_MAX + 32];
    snprintf(temporary, sizeof temporary, "%s.XXXXXX.partial", path);
    // Ctrl-C waits until the partial file is gone.
    struct sigaction on_interrupt, on_terminate;
    defer_signal(SIGINT, &on_interrupt);
    defer_signal(SIGTERM, &on_terminate);
    int descriptor = mkstemps(temporary, (int)strlen(".partial"));
    Transfer transfer = {descriptor < 0 ? NULL : fdopen(descriptor, "wb"), strrchr(path, '/') + 1,
                         .shows_bar = !is_quiet && isatty(STDERR_FILENO)};
    *cause = '\0';
    bool is_done =
        transfer.file && fill(address, sha256, &transfer, cause) && rename(temporary, path) == 0;
    if (!is_done && !*cause) snprintf(cause, CAUSE_BYTES, "cannot write it: %s", strerror(errno));
    if (transfer.file) fclose(transfer.file);
    if (!is_done && descriptor >= 0) remove(temporary);
    sigaction(SIGINT, &on_interrupt, NULL);
    sigaction(SIGTERM, &on_terminate, NULL);
    if (interruption) raise(interruption);
    return is_done;
}
