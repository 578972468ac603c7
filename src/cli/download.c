#include "cli/download.h"

#include <curl/curl.h>
#include <errno.h>
#include <nettle/base16.h>
#include <nettle/sha2.h>
#include <nettle/version.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { BAR_WIDTH = 30, PATIENCE_SECONDS = 30, MOST_ATTEMPTS = 3, MOST_REDIRECTIONS = 10 };
enum { HTTP_OK = 200, HTTP_OK_FROM_PROXY = 203 };

typedef struct Transfer {
    const DownloadRequest *request;
    CURL *curl;
    FILE *file;
    struct sha256_ctx hash;
    size_t bytes;
    char first;
    bool shows_bar;
    char *cause;
} Transfer;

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
        fprintf(stderr, "\r%.30s [%-*s] %.1f", strrchr(transfer->request->path, '/') + 1, BAR_WIDTH,
                bar, (double)done / 1e6);
        if (total > 0) fprintf(stderr, " of %.1f", (double)total / 1e6);
        fputs(" MB\033[K", stderr);
    }
    return *transfer->request->interruption != 0;
}

// libcurl takes its proxies from the environment.
static void configure(Transfer *transfer) {
    CURL *curl = transfer->curl;
    const char *authorities = getenv("SSL_CERT_FILE");
    if (authorities && *authorities) curl_easy_setopt(curl, CURLOPT_CAINFO, authorities);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "gnnrun/" GNNRUN_VERSION);
    curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)PATIENCE_SECONDS);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)PATIENCE_SECONDS);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, transfer->cause);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, show_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, transfer);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
}

static CURLcode ask(Transfer *transfer, const char *address) {
    rewind(transfer->file);
    if (ftruncate(fileno(transfer->file), 0) != 0) return CURLE_WRITE_ERROR;
    sha256_init(&transfer->hash);
    transfer->bytes = 0;
    curl_easy_setopt(transfer->curl, CURLOPT_URL, address);
    return curl_easy_perform(transfer->curl);
}

static bool has_scheme(const char *address, const char *scheme) {
    return strncasecmp(address, scheme, strlen(scheme)) == 0;
}

// libcurl cannot be told to leave https only for https, so each redirection is looked at here.
static CURLcode follow(Transfer *transfer) {
    CURLcode code = ask(transfer, transfer->request->address);
    bool is_secure = has_scheme(transfer->request->address, "https:");
    for (int redirections = 0; !code; redirections++) {
        char *next = NULL;
        curl_easy_getinfo(transfer->curl, CURLINFO_REDIRECT_URL, &next);
        if (!next) break;
        if (redirections == MOST_REDIRECTIONS) return CURLE_TOO_MANY_REDIRECTS;
        if (!has_scheme(next, "https:") && (is_secure || !has_scheme(next, "http:"))) {
            snprintf(transfer->cause, CAUSE_BYTES, "it redirects to %.300s, which is not https",
                     next);
            return CURLE_UNSUPPORTED_PROTOCOL;
        }
        is_secure = has_scheme(next, "https:");
        code = ask(transfer, next); // which copies the address before it drops it
    }
    return code;
}

static bool may_pass(CURLcode code, long status) {
    if (code == CURLE_HTTP_RETURNED_ERROR)
        return status == 408 || status == 429 || status == 500 || (status >= 502 && status <= 504);
    return code == CURLE_PARTIAL_FILE || code == CURLE_GOT_NOTHING || code == CURLE_RECV_ERROR ||
           code == CURLE_SEND_ERROR || code == CURLE_SSL_CONNECT_ERROR ||
           code == CURLE_OPERATION_TIMEDOUT || code == CURLE_HTTP2_STREAM;
}

static void wait_to_retry(const Transfer *transfer, int attempt) {
    curl_off_t asked = 0;
    curl_easy_getinfo(transfer->curl, CURLINFO_RETRY_AFTER, &asked);
    int seconds = asked > PATIENCE_SECONDS ? PATIENCE_SECONDS : asked > 0 ? (int)asked : attempt;
    if (!transfer->request->is_quiet)
        fprintf(stderr, "%s; trying again in %d s\n", transfer->cause, seconds);
    while (seconds-- && !*transfer->request->interruption) sleep(1);
}

static bool transfer_file(Transfer *transfer) {
    configure(transfer);
    for (int attempt = 1;; attempt++) {
        *transfer->cause = '\0';
        CURLcode code = follow(transfer);
        // libcurl fails only from 400 on. It takes a part of a file, or a redirection to nowhere.
        long version = 0, status = 0;
        curl_easy_getinfo(transfer->curl, CURLINFO_HTTP_VERSION, &version);
        curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &status);
        if (!code && version && status != HTTP_OK && status != HTTP_OK_FROM_PROXY) {
            snprintf(transfer->cause, CAUSE_BYTES, "the server answered %ld, and not with the file",
                     status);
            code = CURLE_HTTP_RETURNED_ERROR;
        }
        if (transfer->shows_bar) fputc('\n', stderr);
        if (!code) *transfer->cause = '\0';
        if (code && !*transfer->cause)
            snprintf(transfer->cause, CAUSE_BYTES, "%s", curl_easy_strerror(code));
        if (!may_pass(code, status) || attempt == MOST_ATTEMPTS) return code == CURLE_OK;
        wait_to_retry(transfer, attempt);
        if (*transfer->request->interruption) return false;
    }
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

bool gnnrun_download(const DownloadRequest *request, char cause[CAUSE_BYTES]) {
    Transfer transfer = {request, curl_easy_init(), fopen(request->path, "wb"),
                         .shows_bar = !request->is_quiet && isatty(STDERR_FILENO), .cause = cause};
    snprintf(cause, CAUSE_BYTES, "%s", transfer.curl ? "" : "libcurl cannot start");
    bool is_done = transfer.curl && transfer.file && transfer_file(&transfer) &&
                   is_genuine(&transfer, request->sha256, cause) && fflush(transfer.file) == 0 &&
                   fsync(fileno(transfer.file)) == 0;
    if (!is_done && !*cause) snprintf(cause, CAUSE_BYTES, "cannot write it: %s", strerror(errno));
    if (transfer.file) fclose(transfer.file);
    curl_easy_cleanup(transfer.curl);
    return is_done;
}
