/* CPython's functions in stacks, read by bpf/python.bpf.h. */
#pragma once

#include "runtime/runtime.h"

extern const struct runtime python_runtime;
