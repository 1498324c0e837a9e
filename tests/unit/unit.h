/* cmocka, with the headers that it expects before it. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* For a call that returns a negative errno on failure. */
#define assert_ok(call)                                     \
	assert_int_equal(({                                 \
				 int _result = (call);      \
				 _result < 0 ? _result : 0; \
			 }),                                \
			 0)
