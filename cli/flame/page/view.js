// The page's state, and all that is derived from it. Controls call change(); drawing waits for the next frame.

import { byId, element } from './dom.js';
import { Graph } from './graph.js';
import { ChangeMeasure, CpuMeasure } from './measures.js';
import { Recording, Stacks, searchFrames } from './model.js';
import { Timeline } from './timeline.js';
import { Tour } from './tour.js';
import { Tree, sumOf } from './tree.js';

// A null range, unit or program means all of them.
export const INITIAL_STATE = { range: null, unit: null, program: null, search: '', inverted: false, widths: 'both' };

export class View {
	constructor(data, dark) {
		this.data = data;
		this.stacks = new Stacks(data.stacks);
		this.selection = new Recording(data.selection, this.stacks.length);
		this.base = data.base && new Recording(data.base, this.stacks.length);
		this.trees = new Map();
		this.state = { ...INITIAL_STATE, dark, zoom: null, width: null };
		this.changed = new Set(Object.keys(this.state));
		this.filter = data.groups.unit.map(() => true);

		this.graph = new Graph(this);
		this.timeline = !this.base && this.selection.nSteps > 1 ? new Timeline(this) : null;
		byId('timeline').hidden = !this.timeline;
		this.onRender = () => {};
	}

	change(changes) {
		for (const [key, value] of Object.entries(changes)) {
			if (this.state[key] !== value)
				this.changed.add(key);
			this.state[key] = value;
		}
		if (!this.pending)
			this.pending = requestAnimationFrame(() => this.render());
	}

	hasChanged(...keys) {
		return keys.some(key => this.changed.has(key));
	}

	derive() {
		const { data, state } = this;

		if (!this.trees.has(state.inverted))
			this.trees.set(state.inverted, new Tree(this.stacks, state.inverted));
		this.tree = this.trees.get(state.inverted);
		if (!state.zoom || this.hasChanged('inverted'))
			state.zoom = this.tree.root;

		this.filter = data.groups.unit.map((unit, i) => (state.unit === null || state.unit === unit) &&
			(state.program === null || state.program === data.groups.program[i]));

		if (this.hasChanged('range', 'unit', 'program', 'inverted', 'widths')) {
			this.measure = this.takeMeasure();
			this.tour = null;
		}
		if (this.hasChanged('search', 'inverted')) {
			this.matches = state.search ? this.findMatches() : null;
			this.tour = null;
		}
		if (this.timeline && this.hasChanged('search', 'unit', 'program'))
			this.timeline.recount();
	}

	takeMeasure() {
		const selection = this.selection.byStack(this.filter, this.state.range);
		if (!this.base)
			return new CpuMeasure(this.data, this.tree, selection);
		return new ChangeMeasure(this.data, this.tree, this.base.byStack(this.filter), selection, this.state.widths);
	}

	findMatches() {
		const found = searchFrames(this.data.frames.name, this.state.search);
		return { ...found, depths: this.stacks.deepestOf(found.frames, this.state.inverted) };
	}

	visitMatch(step) {
		if (!this.matches)
			return;
		this.tour = this.tour || new Tour(this.tree, this.measure.widths, this.matches.frames);

		const stop = this.tour.advance(step);
		if (stop) {
			this.graph.cursor = stop.match;
			this.changed.add('cursor');
			this.change({ zoom: stop.zoom });
		}
	}

	// Whether a stack that is shown, and goes through this node, has a match there or beyond.
	leadsToMatch({ lo, hi, depth }) {
		const { widths } = this.measure;
		for (let i = lo; i < hi; i++)
			if (this.matches.depths[this.tree.order[i]] >= depth && widths[i + 1] > widths[i])
				return true;
		return false;
	}

	render() {
		this.pending = null;
		this.derive();
		document.documentElement.classList.toggle('dark', this.state.dark);
		this.showStatus();
		if (this.hasChanged('dark'))
			this.showLegend();
		this.onRender();

		this.graph.draw();
		if (this.hasChanged('zoom', 'inverted', 'cursor'))
			this.graph.reveal(this.graph.cursor || this.state.zoom);
		if (this.timeline && this.hasChanged('range', 'unit', 'program', 'search', 'dark', 'width'))
			this.timeline.draw();
		this.changed.clear();
	}

	showStatus() {
		const { matches, measure, state, tree } = this;
		const range = state.range ? this.timeline.rangeText(state.range) : 'Whole range';

		byId('shown').textContent = this.base ? 'Change from the base to the selection' : range;
		byId('matched').textContent = !matches ? '' :
			`${matches.literal ? 'Matched as plain text' : 'Matched'}: ${measure.summaryOfMatches(matches.depths)}`;
		byId('visit').textContent = this.tour ? this.tour.progress() : '';
		byId('empty').hidden = sumOf(measure.widths, state.zoom) > 0;
		byId('empty').textContent = state.zoom === tree.root ? 'No samples in this selection.' :
			'This frame has no samples in this selection. Esc zooms out.';
	}

	showLegend() {
		byId('legend').replaceChildren(...this.measure.legend(this.state.dark).map(([name, color]) => {
			const swatch = element('i');
			swatch.style.background = color.css;
			return element('li', swatch, name);
		}));
	}

	showCurrent(node) {
		byId('current').textContent = `${this.measure.summary(node)} in ${this.nameOf(node)}`;
	}

	nameOf(node) {
		return node.parent ? this.data.frames.name[node.frame] : 'all';
	}

	tooltipOf(node) {
		const { frames, kinds, files } = this.data;
		const origin = node.parent ? [kinds[frames.kind[node.frame]].name, files[frames.file[node.frame]]] : [];
		const subtitle = origin.filter(Boolean).join(' · ');
		return { title: this.nameOf(node), subtitle, rows: this.measure.details(node) };
	}
}
