/*
 * Numbers as people type them. Space around the number and before a unit is ignored, and so is the case of a unit.
 * Each returns 0, -EINVAL for text of another form, or -ERANGE.
 */
#pragma once

#include <stdint.h>

/* A decimal integer from `min` to `max`. */
int parse_unsigned(const char *text, uint64_t min, uint64_t max, uint64_t *ret);

/* "90s", "1min", "1h30m", "1.5 hours", "7d". A bare number is seconds. */
int parse_duration(const char *text, uint64_t *ret_ns);

/* The same where months are as likely as minutes. It refuses the unit "M", which systemd takes for the former. */
int parse_long_duration(const char *text, uint64_t *ret_ns);

/* "4096", "256K", "2GiB", "500 MB". Every unit counts in 1024s. */
int parse_size(const char *text, uint64_t *ret_bytes);
