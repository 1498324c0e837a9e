/* Names for code that was compiled at run time, from perf maps and jitdump files. */
#pragma once

#include "runtime/runtime.h"

extern const struct runtime jit_runtime;
