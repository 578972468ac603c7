// Where another program takes a core, short steps spend most of their time waiting for the thread
// that is not running. Any number of threads gives the same bits, so an instance then works alone
// for a while.
#pragma once

typedef struct Pace {
    double lost; // seconds, against one thread
    double alone_until, pause;
} Pace;

// `alone` is how long the stage took when it last had one thread, or 0.
int pace_threads(const Pace *pace, double alone, int threads, double now);
void pace_note(Pace *pace, double *alone, int threads, double start, double end);
