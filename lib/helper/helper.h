/* Helpers are this same executable, started again under another name, so they always speak the same protocol. */
#pragma once

/* Does not return in a helper. To be called first in main(). */
void helper_dispatch(int argc, char *argv[]);
