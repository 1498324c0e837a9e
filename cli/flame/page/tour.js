// A walk through the matches of a search, from the widest to the narrowest.

import { sumOf } from './tree.js';

// A match is shown among as many of its callers as leave it this share of the width.
const SMALLEST_SHARE = 0.04;

export class Tour {
	constructor(tree, widths, wanted) {
		this.tree = tree;
		this.widthOf = run => sumOf(widths, run);
		this.stops = tree.runsOf(wanted).filter(this.widthOf).sort((a, b) => this.widthOf(b) - this.widthOf(a));
		this.position = null;
	}

	// `step` is 1 or -1. Returns the match and the node to zoom to, or null if nothing matches.
	advance(step) {
		const { length } = this.stops;
		if (length === 0)
			return null;

		this.position = ((this.position === null ? Math.min(step, 0) : this.position + step) + length) % length;

		const match = this.tree.nodeOf(this.stops[this.position]);
		let zoom = match;
		while (zoom.parent && this.widthOf(match) >= SMALLEST_SHARE * this.widthOf(zoom.parent))
			zoom = zoom.parent;
		return { match, zoom };
	}

	progress() {
		return this.position === null ? '' : `Match ${this.position + 1} of ${this.stops.length.toLocaleString('en')}`;
	}
}
