#pragma once

// Lets the child of a fork use OpenMP's threads. Call it before the first parallel region.
void prepare_for_forks(void);
