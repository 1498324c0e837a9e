// Cores over time, a bar for each step. Dragging across it selects a range.

import { byId, cssValue, freshContext, hideTooltip, showTooltip, snap } from './dom.js';
import { clamp, formatCores, formatRange, localTime, zoneAt } from './format.js';

const TOP_PX = 16;
const AXIS_PX = 20;
const TICK_SPACING_PX = 110;
const DAY = 86400;
const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, DAY];

export class Timeline {
	constructor(view) {
		this.view = view;
		this.recording = view.selection;
		this.canvas = byId('bars');
		this.anchor = null; // The step at which a drag began.
		this.all = this.recording.byStep(view.filter);

		this.canvas.addEventListener('pointerdown', event => this.press(event));
		this.canvas.addEventListener('pointermove', event => this.move(event));
		this.canvas.addEventListener('lostpointercapture', () => this.anchor = null);
		this.canvas.addEventListener('pointerleave', hideTooltip);
		this.canvas.addEventListener('dblclick', () => view.change({ range: null }));
	}

	stepAt(event) {
		const { nSteps } = this.recording;
		return clamp(Math.floor(event.offsetX / this.canvas.clientWidth * nSteps), 0, nSteps - 1);
	}

	press(event) {
		if (event.button !== 0)
			return;
		this.canvas.setPointerCapture(event.pointerId);
		this.anchor = this.stepAt(event);
		this.move(event);
	}

	move(event) {
		const step = this.stepAt(event);
		if (this.anchor !== null)
			this.select(Math.min(this.anchor, step), Math.max(this.anchor, step) + 1);
		showTooltip(event, this.tooltipOf(step));
	}

	select(from, to) {
		const { range } = this.view.state;
		if (!range || range.from !== from || range.to !== to)
			this.view.change({ range: { from, to } });
	}

	// For the keyboard. With no range yet, either kind of key selects the first step.
	nudge(shift, growth) {
		const { range } = this.view.state;
		const { nSteps } = this.recording;
		const length = range ? clamp(range.to - range.from + growth, 1, nSteps) : 1;
		const from = range ? clamp(range.from + shift, 0, nSteps - length) : 0;
		this.select(from, from + length);
	}

	rangeText({ from, to }) {
		return formatRange(this.recording.steps.zones, this.recording.timeOf(from), this.recording.timeOf(to));
	}

	coresAt(sums, step) {
		const wallNs = this.recording.steps.recorded_ns[step];
		return wallNs > 0 ? sums[step] / wallNs : 0;
	}

	tooltipOf(step) {
		const { data, filter, stacks } = this.view;
		const title = this.rangeText({ from: step, to: step + 1 });
		if (this.recording.steps.recorded_ns[step] === 0)
			return { title, subtitle: 'Nothing was recorded', rows: [] };

		const program = this.recording.leader(filter, step, (_, group) => data.groups.program[group]);
		const frame = this.recording.leader(filter, step, stack => stacks.frames[stacks.starts[stack + 1] - 1]);
		const cores = formatCores(this.coresAt(this.kept, step));
		const rows = [['CPU', cores], ['Program', program], ['Function', data.frames.name[frame]]];
		return { title, subtitle: 'Drag to select; double-click to clear', rows: rows.filter(row => row[1]) };
	}

	// To be called when the filter or the search has changed.
	recount() {
		const { filter, matches } = this.view;
		this.kept = this.recording.byStep(filter);
		this.matched = matches && this.recording.byStep(filter, matches.depths);
	}

	// A sliver of a step, at the edge of a recording, gives a wild rate. It is drawn, but does not set the scale.
	peakCores() {
		const wall = this.recording.steps.recorded_ns;
		const enough = wall.reduce((a, b) => Math.max(a, b), 0) / 4;
		return wall.reduce((peak, ns, step) => ns >= enough ? Math.max(peak, this.coresAt(this.all, step)) : peak, 0);
	}

	xOf(step) {
		return snap(step / this.recording.nSteps * this.width);
	}

	draw() {
		const context = freshContext(this.canvas);
		const floor = this.canvas.clientHeight - AXIS_PX;
		const peak = this.peakCores();

		this.width = this.canvas.clientWidth;
		context.font = '11px system-ui, sans-serif';
		if (this.recording.steps.recorded_ns.includes(0))
			this.paintGaps(context, floor);
		for (const [sums, color] of [[this.all, '--bar-faint'], [this.kept, '--bar'], [this.matched, '--match']]) {
			context.fillStyle = cssValue(color);
			if (sums && peak > 0)
				this.paintBars(context, floor, step => this.coresAt(sums, step) / peak);
		}
		if (this.view.state.range)
			this.paintRange(context, floor);

		context.fillStyle = cssValue('--line');
		context.fillRect(0, TOP_PX - 1, this.width, 1);
		context.fillRect(0, floor, this.width, 1);
		context.fillStyle = cssValue('--muted');
		context.fillText(formatCores(peak), 0, TOP_PX - 5);
		this.paintTicks(context, floor);
	}

	// Every bar gets a pixel, so that no spike is lost where there are more steps than pixels.
	paintBars(context, floor, shareAt) {
		const gap = this.width / this.recording.nSteps >= 5 ? 1 : 0;
		for (let step = 0; step < this.recording.nSteps; step++) {
			const height = Math.ceil(Math.min(shareAt(step), 1) * (floor - TOP_PX));
			const width = Math.max(this.xOf(step + 1) - this.xOf(step) - gap, 1);
			context.fillRect(this.xOf(step), floor - height, width, height);
		}
	}

	// Time that was not recorded is hatched, so that it does not pass for idle time.
	paintGaps(context, floor) {
		context.save();
		context.beginPath();
		this.recording.steps.recorded_ns.forEach((ns, step) => {
			if (ns === 0)
				context.rect(this.xOf(step), TOP_PX, this.xOf(step + 1) - this.xOf(step), floor - TOP_PX);
		});
		context.clip();
		context.beginPath();
		for (let x = -floor; x < this.width; x += 7) {
			context.moveTo(x, floor);
			context.lineTo(x + floor, 0);
		}
		context.strokeStyle = cssValue('--warning');
		context.globalAlpha = 0.45;
		context.stroke();
		context.restore();
	}

	paintRange(context, floor) {
		const { range } = this.view.state;
		const [left, right] = [this.xOf(range.from), this.xOf(range.to)];

		context.fillStyle = cssValue('--panel');
		context.globalAlpha = 0.68;
		context.fillRect(0, TOP_PX, left, floor - TOP_PX);
		context.fillRect(right, TOP_PX, this.width - right, floor - TOP_PX);
		context.globalAlpha = 1;
		context.strokeStyle = cssValue('--accent');
		context.lineWidth = 2;
		context.strokeRect(left, TOP_PX, right - left, floor - TOP_PX);
	}

	paintTicks(context, floor) {
		const { origin, seconds, zones } = this.recording.steps;
		const wanted = this.recording.nSteps * seconds * TICK_SPACING_PX / this.width;
		const unit = Math.ceil(seconds / DAY) * DAY;
		const tick = TICK_SECONDS.find(s => s >= wanted && s % seconds === 0) || Math.ceil(wanted / unit) * unit;

		for (let step = 0; step < this.recording.nSteps; step++) {
			const start = origin + step * seconds;
			const localSeconds = start + zoneAt(zones, start).offset;
			if (localSeconds % tick >= seconds)
				continue;
			const local = localTime(zones, start);
			const time = tick >= 60 ? local.time.slice(0, 5) : local.time;
			const label = localSeconds % DAY < seconds ? local.date : time;
			context.fillRect(this.xOf(step), floor, 1, 5);
			if (this.xOf(step) + 4 + context.measureText(label).width <= this.width)
				context.fillText(label, this.xOf(step) + 4, floor + 14);
		}
	}
}
