#include "jit.h"

bool fuzz_one(struct cursor input)
{
	return read_jit_file(JIT_PERF_MAP, input);
}
