// What the graph's widths, colours and figures stand for: one profile's CPU time, or the change between two.

import { changeColor, changeLegend, kindColor, kindLegend } from './colors.js';
import { formatCores, formatCount, formatCpu, formatPercent } from './format.js';
import { sumOf } from './tree.js';

// Sums over the stacks of one recording, in the order of one tree.
class Totals {
	constructor(tree, byStack) {
		this.byStack = byStack;
		this.ns = tree.accumulate(byStack.ns);
		this.count = tree.accumulate(byStack.count);
	}

	of(run) {
		return { ns: sumOf(this.ns, run), count: sumOf(this.count, run), wallNs: this.byStack.wallNs };
	}

	// Counts each stack once, however many of its frames match.
	matching(wanted) {
		const sum = { ns: 0, count: 0, wallNs: this.byStack.wallNs };
		for (let stack = 0; stack < wanted.length; stack++) {
			if (wanted[stack]) {
				sum.ns += this.byStack.ns[stack];
				sum.count += this.byStack.count[stack];
			}
		}
		return sum;
	}
}

function coresOf(sum) {
	return sum.wallNs > 0 ? sum.ns / sum.wallNs : 0;
}

export class CpuMeasure {
	constructor(data, tree, byStack) {
		this.data = data;
		this.tree = tree;
		this.totals = new Totals(tree, byStack);
		this.widths = this.totals.ns;
	}

	// Other tools' files may have no CPU time, or no duration.
	describe(sum) {
		if (sum.ns === 0)
			return 'none';

		const share = formatPercent(sum.ns, sumOf(this.widths, this.tree.root) + this.totals.byStack.hiddenNs);
		if (this.data.selection.counts_only)
			return `${share} · ${formatCount(sum.count, 'sample')}`;
		return `${share} · ${formatCpu(sum.ns)}${sum.wallNs > 0 ? ` · ${formatCores(coresOf(sum))}` : ''}`;
	}

	summary(node) {
		return this.describe(this.totals.of(node));
	}

	summaryOfMatches(wanted) {
		return this.describe(this.totals.matching(wanted));
	}

	details(node) {
		const rows = [['Total', this.summary(node)]];
		if (!this.tree.inverted && node.parent)
			rows.push(['Self', this.summary(this.tree.selfOf(node))]);
		if (!this.data.selection.counts_only)
			rows.push(['From', formatCount(this.totals.of(node).count, 'sample')]);
		return rows;
	}

	color(node, dark) {
		return kindColor(this.data, node.frame, dark);
	}

	legend(dark) {
		return kindLegend(this.data, dark);
	}
}

export class ChangeMeasure {
	// `widths` is 'base', 'selection' or 'both'. Only 'both' shows what appeared as well as what vanished.
	constructor(data, tree, base, selection, widths) {
		this.data = data;
		this.tree = tree;
		this.base = new Totals(tree, base);
		this.selection = new Totals(tree, selection);

		const [baseNs, selectionNs] = data.comparison.divisor_ns;
		const baseWeight = widths === 'selection' ? 0 : 1 / baseNs;
		const selectionWeight = widths === 'base' ? 0 : 1 / selectionNs;
		this.widths = this.base.ns.map((ns, i) => ns * baseWeight + this.selection.ns[i] * selectionWeight);
	}

	// The likelihood-ratio test of lib/query/diff.c, so that the graph and `profctl diff` agree on what is noise.
	compare(...sums) {
		const { divisor_ns: divisors, period_ns: periods, noise_limit: limit } = this.data.comparison;
		const seen = sums.map((sum, side) => sum.ns / periods[side]);
		const chances = divisors.map((ns, side) => ns / periods[side]);
		const rate = (seen[0] + seen[1]) / (chances[0] + chances[1]);
		const terms = seen.map((n, side) => n > 0 ? n * Math.log(n / (rate * chances[side])) : 0);
		const [before, after] = sums.map((sum, side) => sum.ns / divisors[side]);

		return { before, after, noise: terms[0] + terms[1] < limit };
	}

	// Any of the pruned stacks on the lower side may have gone through the frame.
	allowForPruning(change) {
		const { divisor_ns: divisors, pruned_ns: pruned } = this.data.comparison;
		const lower = change.after > change.before ? 0 : 1;
		const explained = Math.abs(change.after - change.before) <= pruned[lower] / divisors[lower];
		return { ...change, noise: change.noise || explained };
	}

	// Without wall time, rates are shares of each side's total.
	formatRate(rate) {
		return this.data.comparison.in_cores ? formatCores(rate) : `${formatPercent(rate, 1)} of the total`;
	}

	changeOf(run) {
		const change = this.compare(this.base.of(run), this.selection.of(run));

		// Pruning keeps the whole, and each innermost function.
		return run.depth <= (this.tree.inverted ? 1 : 0) ? change : this.allowForPruning(change);
	}

	describe({ before, after, noise }) {
		const sign = after >= before ? '+' : '−';
		const size = Math.abs(after - before);
		const relative = before === 0 && after > 0 ? 'new' : sign + formatPercent(size, before);
		return `${sign}${this.formatRate(size)} (${relative})${noise ? ', within noise' : ''}`;
	}

	summary(node) {
		return this.describe(this.changeOf(node));
	}

	summaryOfMatches(wanted) {
		const change = this.compare(this.base.matching(wanted), this.selection.matching(wanted));
		return this.describe(this.allowForPruning(change));
	}

	details(node) {
		const { before, after } = this.changeOf(node);
		const side = (rate, totals) => `${this.formatRate(rate)} · ${formatCount(totals.of(node).count, 'sample')}`;
		const rows = [
			['Base', side(before, this.base)],
			['Selection', side(after, this.selection)],
			['Change', this.summary(node)],
		];
		if (!this.tree.inverted && node.parent)
			rows.push(['Self change', this.summary(this.tree.selfOf(node))]);
		return rows;
	}

	color(node, dark) {
		const { before, after, noise } = this.changeOf(node);
		return changeColor(noise ? 0 : (after - before) / Math.max(before, after), dark);
	}

	legend(dark) {
		return changeLegend(dark);
	}
}
