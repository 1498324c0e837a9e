#include "runtime/python/notes.h"

#include <stdio.h>

static const char *explain(const struct python_build *build)
{
	static const char *const reasons[N_PYTHON_SUPPORTS] = {
		[PYTHON_SUPPORTED] = "that takes the bpf back end. Use --capture bpf, as root",
		[PYTHON_TOO_OLD] = "it is older than 3.9. Use a newer Python",
		[PYTHON_TOO_NEW] = "this profd does not know that version. Upgrade profd, or run Python with -X perf",
		[PYTHON_PRERELEASE] = "it is an alpha or beta release. Use a final one",
		[PYTHON_ODD_LAYOUT] = "its objects differ from a standard build's, as with --with-trace-refs. "
				      "Use a standard build",
		[PYTHON_NO_SYMBOLS] = "its executable has no symbol that tells the version. "
				      "Link it with -rdynamic, or do not strip it",
	};

	if (build->support == PYTHON_SUPPORTED && build->minor >= 12)
		return "that takes the bpf back end. Use --capture bpf, as root. Otherwise only -X perf names them";
	return reasons[build->support];
}

void python_notes_add(struct python_notes *notes, const struct python_build *build, uint64_t time_ns)
{
	uint32_t subject = (uint32_t)build->minor << 16 | build->support;
	struct python_note *oldest = notes->items;
	char version[sizeof(" 3.65535")] = "";

	for (struct python_note *note = notes->items; note < notes->items + PYTHON_NOTES_MAX; note++) {
		if (note->seen_ns > 0 && note->subject == subject) {
			note->seen_ns = MAX(note->seen_ns, time_ns);
			return;
		}
		if (note->seen_ns < oldest->seen_ns)
			oldest = note;
	}

	if (build->minor > 0)
		snprintf(version, sizeof(version), " 3.%u", build->minor);

	*oldest = (struct python_note){ .subject = subject, .seen_ns = MAX(time_ns, 1) };
	snprintf(oldest->text, sizeof(oldest->text), "The functions of a Python%s interpreter cannot be read: %s",
		 version, explain(build));
}

void python_notes_expire(struct python_notes *notes, uint64_t time_ns)
{
	for (struct python_note *note = notes->items; note < notes->items + PYTHON_NOTES_MAX; note++)
		if (note->seen_ns + PYTHON_NOTE_LIFE_NS < time_ns)
			note->seen_ns = 0;
}
