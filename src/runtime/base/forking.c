#include "runtime/base/forking.h"

#include <omp.h>
#include <pthread.h>

// GCC's OpenMP would wait in the child for threads that only the parent has. This ends those of the
// thread that forks, and its next parallel region starts new ones. LLVM's needs no help, and would
// deadlock in a hard pause here.
static void end_idle_threads(void) {
    omp_pause_resource_all(omp_pause_soft);
}

static void add_handler(void) {
    pthread_atfork(end_idle_threads, NULL, NULL);
}

void prepare_for_forks(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, add_handler);
}
