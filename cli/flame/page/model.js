// The profile as profctl embeds it, and the sums that the views take from it. ../page.c describes the layout.

export class Stacks {
	constructor(encoded) {
		const starts = [0];
		for (let at = 0; at < encoded.length; at += 2 + encoded[at + 1])
			starts.push(starts[starts.length - 1] + encoded[at] + encoded[at + 1]);

		this.length = starts.length - 1;
		// Stack s is frames[starts[s]] up to frames[starts[s + 1]], outermost first.
		this.starts = Int32Array.from(starts);
		this.frames = new Int32Array(starts[this.length]);

		for (let stack = 0, at = 0; stack < this.length; stack++) {
			const shared = encoded[at++];
			if (shared > 0)
				this.frames.copyWithin(starts[stack], starts[stack - 1], starts[stack - 1] + shared);
			at++;
			for (let i = starts[stack] + shared; i < starts[stack + 1]; i++)
				this.frames[i] = encoded[at++];
		}
	}

	// For each stack, how far its last wanted frame lies from the root of the view: 1 for the first row, 0 for none.
	deepestOf(wanted, inverted) {
		const { starts, frames } = this;
		const depths = new Int32Array(this.length);

		for (let stack = 0; stack < this.length; stack++) {
			let depth = starts[stack + 1] - starts[stack];
			while (depth > 0 && !wanted[frames[inverted ? starts[stack + 1] - depth : starts[stack] + depth - 1]])
				depth--;
			depths[stack] = depth;
		}
		return depths;
	}
}

// One profile's samples. A filter is an array that is true for each group to keep; a range is { from, to } in steps.
export class Recording {
	constructor(encoded, nStacks) {
		Object.assign(this, encoded);
		this.nStacks = nStacks;
		this.nSteps = this.steps.recorded_ns.length;
		this.firstSample = this.samples.first_of_step;
	}

	// Seconds since the epoch. The first and the last step may be short.
	timeOf(step) {
		return Math.min(Math.max(this.steps.origin + step * this.steps.seconds, this.steps.since), this.steps.until);
	}

	// CPU time and sample count of each stack, and the wall time in which they were recorded.
	byStack(filter, range) {
		const { from, to } = range || { from: 0, to: this.nSteps };
		const { stack, group, cpu, count, unit_ns: unit } = this.samples;
		const sums = { ns: new Float64Array(this.nStacks), count: new Float64Array(this.nStacks) };

		for (let i = this.firstSample[from]; i < this.firstSample[to]; i++) {
			if (filter[group[i]]) {
				sums.ns[stack[i]] += cpu[i] * unit;
				sums.count[stack[i]] += count[i];
			}
		}
		// What frame filters took out still counts in percentages, but is known only for the whole.
		sums.hiddenNs = !range && filter.every(Boolean) ? this.hidden_ns : 0;
		sums.wallNs = this.steps.recorded_ns.slice(from, to).reduce((a, b) => a + b, 0);
		return sums;
	}

	// CPU time of each step. With `stacks`, only of the stacks for which that array is true.
	byStep(filter, stacks) {
		const { stack, group, cpu, unit_ns: unit } = this.samples;
		const sums = new Float64Array(this.nSteps);

		for (let step = 0; step < this.nSteps; step++)
			for (let i = this.firstSample[step]; i < this.firstSample[step + 1]; i++)
				if (filter[group[i]] && (!stacks || stacks[stack[i]]))
					sums[step] += cpu[i] * unit;
		return sums;
	}

	// The key that took the most CPU time in a step. `keyOf` gets a sample's stack and group.
	leader(filter, step, keyOf) {
		const { stack, group, cpu } = this.samples;
		const sums = new Map();
		let leader;

		for (let i = this.firstSample[step]; i < this.firstSample[step + 1]; i++) {
			if (!filter[group[i]])
				continue;
			const key = keyOf(stack[i], group[i]);
			sums.set(key, (sums.get(key) || 0) + cpu[i]);
			if (leader === undefined || sums.get(key) > sums.get(leader))
				leader = key;
		}
		return leader;
	}
}

// Case matters only if the text has a capital, as in journalctl. What is no regular expression is taken literally.
export function searchFrames(names, text) {
	const flags = /[A-Z]/.test(text.replace(/\\./g, '')) ? '' : 'i';
	let pattern;
	let literal = false;

	try {
		pattern = new RegExp(text, flags);
	} catch (error) {
		pattern = new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), flags);
		literal = true;
	}
	return { frames: Uint8Array.from(names, name => pattern.test(name)), literal };
}
