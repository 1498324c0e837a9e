// A call tree that holds no weights. With the stacks sorted, each node is a run [lo, hi) of them, and its weight is the
// difference of two running sums. So a new range or filter costs one pass, and only nodes that get drawn ever exist.

const STACK_END = 2 ** 30;

export class Tree {
	constructor(stacks, inverted) {
		this.stacks = stacks;
		this.inverted = inverted;
		this.root = { frame: -1, depth: 0, lo: 0, hi: stacks.length, parent: null, children: null };

		// Stacks arrive sorted from the outermost frame.
		const order = Array.from({ length: stacks.length }, (_, stack) => stack);
		this.order = Int32Array.from(inverted ? order.sort((a, b) => this.compare(a, b)) : order);
	}

	// The frame that has `depth` frames between it and the root.
	frameOf(stack, depth) {
		const { starts, frames } = this.stacks;
		if (depth >= starts[stack + 1] - starts[stack])
			return STACK_END;
		return frames[this.inverted ? starts[stack + 1] - 1 - depth : starts[stack] + depth];
	}

	compare(a, b) {
		for (let depth = 0; ; depth++) {
			const frame = this.frameOf(a, depth);
			const difference = frame - this.frameOf(b, depth);
			if (difference !== 0 || frame === STACK_END)
				return difference;
		}
	}

	// The first position in (lo, hi] whose stack differs from that of `lo` at `depth`.
	endOfRun(lo, hi, depth) {
		const frame = this.frameOf(this.order[lo], depth);
		while (hi - lo > 1) {
			const middle = (lo + hi) >> 1;
			if (this.frameOf(this.order[middle], depth) === frame)
				lo = middle;
			else
				hi = middle;
		}
		return hi;
	}

	childrenOf(node) {
		if (node.children)
			return node.children;

		node.children = [];
		for (let lo = node.lo, hi; lo < node.hi; lo = hi) {
			const frame = this.frameOf(this.order[lo], node.depth);
			if (frame === STACK_END)
				break;
			hi = this.endOfRun(lo, node.hi, node.depth);
			node.children.push({ frame, depth: node.depth + 1, lo, hi, parent: node, children: null });
		}
		return node.children;
	}

	// The run of stacks that end at this node.
	selfOf(node) {
		const children = this.childrenOf(node);
		return { lo: children.length > 0 ? children[children.length - 1].hi : node.lo, hi: node.hi };
	}

	// The runs of the wanted frames that have no wanted frame between them and the root. It makes no nodes.
	runsOf(wanted) {
		const runs = [];
		let last = null;

		this.order.forEach((stack, position) => {
			let depth = 0;
			let same = Boolean(last);
			let frame;
			do {
				frame = this.frameOf(stack, depth);
				same = same && frame === this.frameOf(this.order[last.lo], depth);
				depth++;
			} while (frame !== STACK_END && !wanted[frame]);

			if (same)
				last.hi++;
			else if (frame !== STACK_END)
				runs.push(last = { lo: position, hi: position + 1, depth });
		});
		return runs;
	}

	nodeOf({ lo, depth }) {
		let node = this.root;
		while (node.depth < depth)
			node = this.childrenOf(node).find(child => child.hi > lo);
		return node;
	}

	// Turns a value for each stack into running sums, for sumOf().
	accumulate(values) {
		const sums = new Float64Array(values.length + 1);
		for (let i = 0; i < values.length; i++)
			sums[i + 1] = sums[i] + values[this.order[i]];
		return sums;
	}
}

export function sumOf(sums, run) {
	return sums[run.hi] - sums[run.lo];
}
