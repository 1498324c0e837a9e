#include "../unit/profile/generate.h"
#include "profiles.h"

bool fuzz_one(struct cursor input)
{
	_cleanup_(profile_freep) struct profile *p = NULL, *info = NULL;
	struct error error;

	(void)pprof_decode_info(input.at, input.left, &info, &error);
	if (pprof_decode(input.at, input.left, &p, &error) < 0)
		return false;

	use_profile(p);
	return true;
}

bool fuzz_seed(unsigned index, struct buffer *into)
{
	struct random random = { index };
	_cleanup_(profile_freep) struct profile *p = generate_profile(&random, index);

	check((index == 1 ? pprof_encode(p, into) : pprof_encode_plain(p, into)) == 0);
	return index < 6;
}
