// Names in a profile are untrusted, so they enter the document only through these helpers, and only as text.

export function byId(id) {
	return document.getElementById(id);
}

// Each child is an element or a string.
export function element(tag, ...children) {
	const made = document.createElement(tag);
	made.append(...children);
	return made;
}

export function cssValue(name) {
	return getComputedStyle(document.documentElement).getPropertyValue(name).trim();
}

// As of the last freshContext(). Asking the window for each frame would double the time to draw.
let pixelRatio = 1;

// Matches a canvas to its size on the screen, and returns a cleared context that counts in CSS pixels.
export function freshContext(canvas) {
	pixelRatio = window.devicePixelRatio;
	const width = Math.round(canvas.clientWidth * pixelRatio);
	const height = Math.round(canvas.clientHeight * pixelRatio);
	if (canvas.width !== width || canvas.height !== height)
		Object.assign(canvas, { width, height });

	const context = canvas.getContext('2d');
	context.setTransform(pixelRatio, 0, 0, pixelRatio, 0, 0);
	context.clearRect(0, 0, canvas.clientWidth, canvas.clientHeight);
	return context;
}

// Rounds to a pixel of the device, so that edges are sharp.
export function snap(x) {
	return Math.round(x * pixelRatio) / pixelRatio;
}

// `rows` holds pairs of a label and a value.
export function showTooltip(event, { title, subtitle, rows }) {
	const tooltip = byId('tooltip');
	const list = element('dl', ...rows.flatMap(([label, value]) => [element('dt', label), element('dd', value)]));
	tooltip.replaceChildren(element('strong', title), element('p', subtitle), list);
	tooltip.hidden = false;

	const x = Math.min(event.clientX + 14, window.innerWidth - tooltip.offsetWidth - 8);
	const fitsBelow = event.clientY + tooltip.offsetHeight + 26 < window.innerHeight;
	const y = fitsBelow ? event.clientY + 18 : event.clientY - tooltip.offsetHeight - 10;
	tooltip.style.transform = `translate(${Math.max(x, 0)}px, ${Math.max(y, 0)}px)`;
}

export function hideTooltip() {
	byId('tooltip').hidden = true;
}
