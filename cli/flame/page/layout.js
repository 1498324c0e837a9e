import { sumOf } from './tree.js';

const NARROWEST_PX = 2;

// Neighbours too narrow to draw share one box with no node, so that their time does not pass for the parent's own.
function placeChildren(tree, node, xOf, row) {
	let rest = null;

	for (const child of tree.childrenOf(node)) {
		const x = xOf(child.lo);
		const width = xOf(child.hi) - x;

		if (width >= NARROWEST_PX) {
			row.push({ node: child, x, width });
			rest = null;
		} else if (rest) {
			rest.width += width;
			rest.hi = child.hi;
		} else if (width > 0) {
			rest = { node: null, x, width, lo: child.lo, hi: child.hi };
			row.push(rest);
		}
	}
}

// Returns a row of boxes for each depth, from left to right. `zoom` and its ancestors take the whole width.
export function layOut(tree, widths, zoom, width) {
	const total = sumOf(widths, zoom);
	const xOf = position => (widths[position] - widths[zoom.lo]) / total * width;
	const rows = [];

	for (let node = zoom; node; node = node.parent)
		rows.unshift([{ node, x: 0, width }]);

	while (total > 0) {
		const row = [];
		for (const box of rows[rows.length - 1])
			if (box.node)
				placeChildren(tree, box.node, xOf, row);
		if (row.length === 0)
			break;
		rows.push(row);
	}
	return rows;
}
