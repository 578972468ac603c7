#include "cli/watcher.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/interrupt.h"

enum {
    // A save may be several steps, as when a formatter follows the editor.
    QUIET_MS = 20,
    // A signal that comes just before a wait does not end it.
    LONGEST_WAIT_MS = 200,
    EVENTS = IN_CLOSE_WRITE | IN_MOVED_TO | IN_CREATE | IN_DELETE_SELF | IN_MOVE_SELF,
};

struct Watched {
    Watched *next;
    int folder;
    char name[NAME_MAX + 1], path[PATH_MAX];
};

gnn_status watcher_open(Watcher *watcher, gnn_error *error) {
    *watcher = (Watcher){.descriptor = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
    if (watcher->descriptor >= 0) return GNN_OK;
    return fail(error, GNN_ERROR_UNAVAILABLE, "cannot watch files: %s", strerror(errno));
}

void watcher_reset(Watcher *watcher) {
    for (Watched *file; (file = watcher->files); free(file)) watcher->files = file->next;
    watcher_has_changed(watcher); // what has happened so far is read anyway
    watcher->has_changed = false;
}

void watcher_close(Watcher *watcher) {
    watcher_reset(watcher);
    close(watcher->descriptor);
}

// Where the folder does not exist, it is the folder that is watched for.
static void add_path(Watcher *watcher, const char *path) {
    char for_folder[PATH_MAX], for_name[PATH_MAX];
    snprintf(for_folder, sizeof for_folder, "%s", path);
    snprintf(for_name, sizeof for_name, "%s", path);
    const char *folder = dirname(for_folder);
    int watch = inotify_add_watch(watcher->descriptor, folder, EVENTS);
    if (watch < 0 && errno == ENOENT && strcmp(folder, path) != 0) {
        add_path(watcher, folder);
        return;
    }
    Watched *file = watch < 0 ? NULL : malloc(sizeof *file);
    if (!file) {
        fail(&watcher->failure, GNN_ERROR_FILE, "cannot watch %s: %s", path, strerror(errno));
        return;
    }
    *file = (Watched){watcher->files, .folder = watch};
    snprintf(file->name, sizeof file->name, "%s", basename(for_name));
    snprintf(file->path, sizeof file->path, "%s", path);
    watcher->files = file;
}

void watcher_add(Watcher *watcher, const char *path) {
    char target[PATH_MAX]; // of a link
    add_path(watcher, path);
    if (realpath(path, target)) add_path(watcher, target);
}

// A new file counts once it is closed. Folders and links are whole at once.
static bool is_being_written(const Watched *file, const struct inotify_event *event) {
    struct stat facts;
    return event->mask & IN_CREATE && lstat(file->path, &facts) == 0 && S_ISREG(facts.st_mode) &&
           facts.st_nlink == 1;
}

static bool concerns(const Watcher *watcher, const struct inotify_event *event) {
    if (event->mask & IN_Q_OVERFLOW) return true;
    for (const Watched *file = watcher->files; file; file = file->next) {
        if (file->folder == event->wd && (!event->len || strcmp(file->name, event->name) == 0))
            return !is_being_written(file, event);
    }
    return false;
}

static bool read_events(const Watcher *watcher) {
    _Alignas(struct inotify_event) char events[4096];
    bool has_changed = false;
    for (ssize_t length; (length = read(watcher->descriptor, events, sizeof events)) > 0;) {
        for (const char *at = events; at < events + length;) {
            const struct inotify_event *event = (const struct inotify_event *)at;
            has_changed |= concerns(watcher, event);
            at += sizeof *event + event->len;
        }
    }
    return has_changed;
}

bool watcher_has_changed(Watcher *watcher) {
    return watcher->has_changed |= read_events(watcher);
}

void watcher_wait(Watcher *watcher) {
    struct pollfd events = {watcher->descriptor, POLLIN, 0};
    while (!watcher_has_changed(watcher) && !is_interrupted()) poll(&events, 1, LONGEST_WAIT_MS);
    do {
        poll(NULL, 0, QUIET_MS);
    } while (read_events(watcher) && !is_interrupted());
}
