export function clamp(value, low, high) {
	return Math.min(Math.max(value, low), high);
}

export function formatCpu(ns) {
	const seconds = ns / 1e9;
	if (seconds < 1)
		return `${(seconds * 1000).toFixed(seconds > 0 && seconds < 0.01 ? 1 : 0)} ms`;
	if (seconds < 600)
		return `${seconds.toFixed(2)} s`;
	return seconds < 36000 ? `${(seconds / 60).toFixed(1)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export function formatCores(cores) {
	const size = Math.abs(cores);
	return `${size > 0 && size < 0.1 ? cores.toPrecision(2) : cores.toFixed(2)} cores`;
}

export function formatPercent(part, whole) {
	const percent = whole > 0 ? 100 * part / whole : 0;
	return percent > 0 && percent < 0.01 ? '<0.01%' : `${percent.toFixed(Math.abs(percent) < 1 ? 2 : 1)}%`;
}

export function formatCount(count, noun) {
	return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

// Leaves a name alone if its brackets do not pair up, as in operator<.
function withoutTemplateArguments(name) {
	let depth = 0;
	let kept = '';

	for (const piece of name.split(/([<>])/)) {
		if (piece === '>' && --depth < 0)
			return name;
		if (depth === 0)
			kept += piece === '>' ? '…>' : piece;
		if (piece === '<')
			depth++;
	}
	return depth === 0 ? kept : name;
}

// Gives up what tells least first: template arguments, then scopes from the outermost, then the end.
export function fitName(name, letters) {
	if (name.length <= letters)
		return name;

	const parts = (name.includes('::') ? withoutTemplateArguments(name) : name).split('::');
	let label = parts.pop();
	while (parts.length > 0 && label.length + parts[parts.length - 1].length + 2 <= letters)
		label = `${parts.pop()}::${label}`;
	return label.length > letters ? `${label.slice(0, letters - 1)}…` : label;
}

export function zoneAt(zones, seconds) {
	return zones.reduce((found, next) => next.since <= seconds ? next : found);
}

// Times are shown in the zone in which profctl ran, not the browser's, so that they can be typed back into it.
export function localTime(zones, seconds) {
	const zone = zoneAt(zones, seconds);
	const text = new Date((seconds + zone.offset) * 1000).toISOString();
	return { date: text.slice(0, -14), time: text.slice(-13, -5), zone: zone.name };
}

export function formatRange(zones, since, until) {
	const from = localTime(zones, since);
	const to = localTime(zones, until);
	const fromZone = from.zone === to.zone ? '' : ` ${from.zone}`;
	const toDate = from.date === to.date ? '' : `${to.date} `;
	return `${from.date} ${from.time}${fromZone} to ${toDate}${to.time} ${to.zone}`;
}
