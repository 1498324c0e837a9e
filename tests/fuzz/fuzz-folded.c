#include "profiles.h"

bool fuzz_one(struct cursor input)
{
	_cleanup_(profile_freep) struct profile *p = NULL;
	struct error error;

	if (folded_decode(input.at, input.left, &p, &error) < 0)
		return false;

	use_profile(p);
	return true;
}
