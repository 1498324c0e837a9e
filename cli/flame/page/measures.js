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

		const baseWeight = widths === 'selection' ? 0 : 1 / base.wallNs;
		const selectionWeight = widths === 'base' ? 0 : 1 / selection.wallNs;
		this.widths = this.base.ns.map((ns, i) => ns * baseWeight + this.selection.ns[i] * selectionWeight);
	}

	// Sample counts are Poisson, so a rate measured from n samples has a variance of rate² / n.
	compare(base, selection) {
		const [before, after] = [coresOf(base), coresOf(selection)];
		const variance = before ** 2 / Math.max(base.count, 1) + after ** 2 / Math.max(selection.count, 1);
		return { before, after, noise: Math.abs(after - before) <= this.data.noise_sigmas * Math.sqrt(variance) };
	}

	changeOf(run) {
		return this.compare(this.base.of(run), this.selection.of(run));
	}

	describe({ before, after, noise }) {
		const sign = after >= before ? '+' : '−';
		const size = Math.abs(after - before);
		const relative = before === 0 && after > 0 ? 'new' : sign + formatPercent(size, before);
		return `${sign}${formatCores(size)} (${relative})${noise ? ', within noise' : ''}`;
	}

	summary(node) {
		return this.describe(this.changeOf(node));
	}

	summaryOfMatches(wanted) {
		return this.describe(this.compare(this.base.matching(wanted), this.selection.matching(wanted)));
	}

	details(node) {
		const side = sum => `${formatCores(coresOf(sum))} · ${formatCount(sum.count, 'sample')}`;
		const rows = [
			['Base', side(this.base.of(node))],
			['Selection', side(this.selection.of(node))],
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
