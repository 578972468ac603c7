#include "cli/bar.h"
#include "cli/results.h"

#include <langinfo.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum { LEVELS = 8, WORDS_WIDTH = 62, WIDEST_BAR = 24 };

static const double SECONDS_BETWEEN = 0.08;

typedef struct Glyphs {
    const char *done, *left, *levels[LEVELS];
} Glyphs;

static const Glyphs BLOCKS = {"━", "─", {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}};
static const Glyphs ASCII = {"#", "-", {"_", "_", ".", ".", "-", "-", "'", "'"}};

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void add_point(Curve *curve, double value) {
    if (!isfinite(value)) return;
    curve->last = value;
    if (curve->seen++ % curve->stride) return;
    if (curve->count == CURVE_POINTS) {
        for (size_t i = 0; i < CURVE_POINTS / 2; i++) curve->points[i] = curve->points[2 * i];
        curve->count /= 2;
        curve->stride *= 2;
    }
    curve->points[curve->count++] = value;
}

static void set_colour(const Bar *bar, FILE *out, int colour) {
    if (bar->has_colour) fprintf(out, "\033[%dm", colour);
}

static void draw_curve(const Bar *bar, FILE *out, const Curve *curve, const Glyphs *glyphs,
                       int width, int colour) {
    double low = curve->last, high = low;
    for (int i = 0; i < curve->count; i++)
        low = fmin(low, curve->points[i]), high = fmax(high, curve->points[i]);
    int shown = curve->count < width ? curve->count : width;
    set_colour(bar, out, colour);
    for (int i = 0; i < shown; i++) {
        double value = i + 1 == shown ? curve->last : curve->points[i * curve->count / shown];
        fputs(glyphs->levels[high > low ? lround((LEVELS - 1) * (value - low) / (high - low)) : 0],
              out);
    }
    set_colour(bar, out, 0);
}

static double epochs_done(const gnn_epoch *epoch) {
    return (double)(epoch->run - 1) * (double)epoch->epochs + (double)epoch->epoch;
}

static void draw_time(const Bar *bar, FILE *out, double all) {
    double done = epochs_done(&bar->last), timed = done - epochs_done(&bar->first);
    if (timed <= 0 || done == all) return;
    long long left =
        llround(fmin(1e9, ceil((all - done) / timed * (bar->drawn_at - bar->started_at))));
    if (left >= 3600)
        fprintf(out, " %lld:%02lld:%02lld left", left / 3600, left / 60 % 60, left % 60);
    if (left < 3600) fprintf(out, " %lld:%02lld left", left / 60, left % 60);
}

static void compose(const Bar *bar, FILE *out, int columns) {
    const Glyphs *glyphs = strcmp(nl_langinfo(CODESET), "UTF-8") == 0 ? &BLOCKS : &ASCII;
    const gnn_epoch *now = &bar->last;
    int room = (columns - WORDS_WIDTH - (now->runs > 1 ? 10 : 0)) / 3;
    int width = room < 4 ? 4 : room > WIDEST_BAR ? WIDEST_BAR : room;
    int curve_width = width < CURVE_POINTS / 2 ? width : CURVE_POINTS / 2;
    double all = (double)now->runs * (double)now->epochs;
    if (now->runs > 1) fprintf(out, "run %lld/%lld ", (long long)now->run, (long long)now->runs);
    fprintf(out, "epoch %lld/%lld ", (long long)now->epoch, (long long)now->epochs);
    set_colour(bar, out, 36);
    for (int i = 0, filled = (int)(width * epochs_done(now) / all); i < width; i++) {
        if (i == filled) set_colour(bar, out, 0);
        fputs(i < filled ? glyphs->done : glyphs->left, out);
    }
    set_colour(bar, out, 0);
    draw_time(bar, out, all);
    fprintf(out, "  loss %#.4g ", now->loss);
    draw_curve(bar, out, &bar->loss, glyphs, curve_width, 33);
    if (!bar->metric.count) return;
    fprintf(out, is_share(now->metric) ? "  %s %.1f%% " : "  %s %.4g ", now->metric,
            (is_share(now->metric) ? 100 : 1) * bar->metric.last);
    draw_curve(bar, out, &bar->metric, glyphs, curve_width, 32);
}

// In one write, and with wrapping off, so that it neither flickers nor spills onto a second line.
static void draw(Bar *bar) {
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    char line[1024] = "";
    FILE *out = fmemopen(line, sizeof line, "w");
    if (!out) return;
    compose(bar, out, size.ws_col ? size.ws_col : 80);
    fclose(out);
    fprintf(stderr, "\r\033[?7l%s\033[K\033[?7h", line);
    bar->is_drawn = true;
}

void bar_advance(Bar *bar, const gnn_epoch *epoch) {
    double now = seconds_now();
    bool is_new = !bar->last.size || epochs_done(epoch) <= epochs_done(&bar->last) ||
                  epoch->epochs != bar->last.epochs;
    if (is_new) bar->first = *epoch, bar->started_at = now;
    if (is_new || epoch->run != bar->last.run) bar->loss = bar->metric = (Curve){.stride = 1};
    bar->last = *epoch;
    add_point(&bar->loss, epoch->loss);
    add_point(&bar->metric, epoch->val_metric);
    bool is_last = epoch->epoch == epoch->epochs && epoch->run == epoch->runs;
    if (!is_last && now < bar->drawn_at + SECONDS_BETWEEN) return;
    bar->drawn_at = now;
    draw(bar);
}

void bar_erase(Bar *bar) {
    if (bar->is_drawn) fputs("\r\033[K", stderr);
    bar->is_drawn = false;
}

void bar_leave(Bar *bar) {
    if (bar->is_drawn) fputc('\n', stderr);
    bar->is_drawn = false;
}
