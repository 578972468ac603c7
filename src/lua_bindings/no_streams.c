// A distribution's static Lua names the standard streams in a way that a shared library cannot, so
// the build points it at these. Only print, debug.debug and loadfile(nil) would use them, and no
// script is given those.
#include <stdio.h>

FILE *no_stdin, *no_stdout, *no_stderr;
