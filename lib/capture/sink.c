#include "capture/sink.h"

#include "base/clock.h"

void sink_report_gap(struct sink *sink, uint64_t since_ns)
{
	struct event *e = event_new(EVENT_GAP, 0);

	if (!e)
		return;

	e->time_ns = since_ns;
	e->until_ns = now_ns(CLOCK_MONOTONIC);
	sink->take(e, sink->userdata);
}
