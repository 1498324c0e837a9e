import { sumOf } from './tree.js';

const NARROWEST_PX = 2;

// Neighbours too narrow to draw share one box with no node, so that their time does not pass for the parent's own.
function placeChildren(children, left, widthOf, row) {
	let x = left;
	let rest = null;

	for (const child of children) {
		const width = widthOf(child);

		if (width >= NARROWEST_PX) {
			row.push({ node: child, x, width });
			rest = null;
		} else if (rest) {
			rest.width += width;
			rest.hidden.push(child);
		} else {
			rest = { node: null, x, width, hidden: [child] };
			row.push(rest);
		}
		x += width;
	}
}

// Returns a row of boxes for each depth, from left to right. `zoom` and its ancestors take the whole width.
export function layOut(tree, widths, zoom, width) {
	const total = sumOf(widths, zoom);
	const widthOf = node => sumOf(widths, node) / total * width;
	const rows = [];

	// Callees go by name, so that they keep their places as the range changes. The inverted view is a ranking.
	const childrenOf = node => {
		const children = tree.childrenOf(node).filter(widthOf);
		return tree.inverted ? children.sort((a, b) => widthOf(b) - widthOf(a)) : children;
	};

	for (let node = zoom; node; node = node.parent)
		rows.unshift([{ node, x: 0, width }]);

	while (total > 0) {
		const row = [];
		for (const box of rows[rows.length - 1])
			if (box.node)
				placeChildren(childrenOf(box.node), box.x, widthOf, row);
		if (row.length === 0)
			break;
		rows.push(row);
	}
	return rows;
}
