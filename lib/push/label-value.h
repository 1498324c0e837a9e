#pragma once

#include "base/buffer.h"

/*
 * Appends `text` as valid UTF-8, with '?' for each bad byte. Pyroscope would store U+FFFD in a label, but its query
 * language refuses that character, so nobody could select the series. A comm that was cut inside a character has one.
 */
void label_value_append(struct buffer *b, const char *text);
