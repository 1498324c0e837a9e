// Each kind of frame has a hue, which profctl supplies. A frame's shade comes from its name, so it is the same in
// every graph.

function hsl(hue, saturation, lightness) {
	return `hsl(${Math.round(hue)}, ${Math.round(saturation)}%, ${Math.round(lightness)}%)`;
}

// `shade` runs from 0 to 1.
function shadeOf(kind, shade, dark) {
	const hue = kind.hue + (shade - 0.5) * kind.hue_spread;
	return dark ? hsl(hue, kind.saturation * 0.66, 38 - 5 * shade) : hsl(hue, kind.saturation, 73 - 3 * shade);
}

export function kindColor(data, frame, dark) {
	if (frame < 0)
		return neutralColor(dark);
	return shadeOf(data.kinds[data.frames.kind[frame]], data.frames.shade[frame] / 255, dark);
}

export function kindLegend(data, dark) {
	const used = new Set(data.frames.kind);
	return data.kinds.filter((_, i) => used.has(i)).map(kind => [kind.name, shadeOf(kind, 0.5, dark)]);
}

// `change` runs from -1, gone, to 1, new. Any change at all is clearly tinted, since noise has been taken out.
export function changeColor(change, dark) {
	if (change === 0)
		return neutralColor(dark);

	const strength = Math.sqrt(Math.abs(change));
	const hue = change > 0 ? 6 : 212;
	return dark ? hsl(hue, 35 + 35 * strength, 28 + 18 * strength) : hsl(hue, 88, 88 - 22 * strength);
}

export function changeLegend(dark) {
	const entries = [['Less CPU', -0.7], ['Within noise', 0], ['More CPU', 0.7]];
	return entries.map(([name, change]) => [name, changeColor(change, dark)]);
}

export function neutralColor(dark) {
	return dark ? '#39404d' : '#dde1e7';
}

export function matchColor(dark) {
	return dark ? '#a92cbb' : '#ee8dfa';
}
