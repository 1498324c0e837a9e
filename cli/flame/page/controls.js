// The tool bar and the keyboard.

import { byId, element } from './dom.js';
import { INITIAL_STATE } from './view.js';

// Options go by position, since an option's value would not keep every name intact. Returns what shows the state.
function bindFilter(view, key) {
	const select = byId(key);
	const names = [...new Set(view.data.groups[key])].sort();
	const values = [null, ...names];

	names.forEach(name => select.append(element('option', name || `(no ${key})`)));
	select.hidden = !names.some(Boolean);
	select.addEventListener('change', () => view.change({ [key]: values[select.selectedIndex], zoom: null }));
	return () => {
		select.selectedIndex = values.indexOf(view.state[key]);
		select.classList.toggle('active', view.state[key] !== null);
	};
}

function undoOne(view) {
	if (view.state.zoom && view.state.zoom.parent)
		view.change({ zoom: null });
	else
		view.change(view.state.search ? { search: '' } : { range: null });
}

function copyName(view) {
	const node = view.graph.hovered || view.graph.cursor || view.state.zoom;
	const report = text => byId('current').textContent = text;

	if (navigator.clipboard)
		navigator.clipboard.writeText(view.nameOf(node)).then(() => report('Copied.'), error => report(error.message));
	else
		report('The browser lets only local files and HTTPS pages copy.');
}

function bindKeys(view) {
	const { graph, timeline } = view;
	const nudge = (shift, growth) => () => timeline && timeline.nudge(shift, growth);
	const move = (across, down) => () => {
		byId('graph').focus();
		graph.moveCursor(across, down);
	};
	const actions = new Map(Object.entries({
		'ArrowLeft': move(-1, 0),
		'ArrowRight': move(1, 0),
		'ArrowUp': move(0, -1),
		'ArrowDown': move(0, 1),
		'Enter': () => graph.cursor && view.change({ zoom: graph.cursor }),
		'Escape': () => undoOne(view),
		'/': () => {
			byId('search').focus();
			byId('search').select();
		},
		'[': nudge(-1, 0),
		']': nudge(1, 0),
		'{': nudge(0, -1),
		'}': nudge(0, 1),
		'n': () => view.visitMatch(1),
		'N': () => view.visitMatch(-1),
		'c': () => copyName(view),
		'i': () => byId('invert').click(),
		't': () => byId('theme').click(),
		'0': () => view.change({ ...INITIAL_STATE, zoom: null }),
		'?': () => byId('show-keys').click(),
	}));

	document.addEventListener('keydown', event => {
		// Many layouts type brackets with AltGr or Option.
		const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && !'[]{}'.includes(event.key);
		const isTaken = event.target.matches(event.key === 'Enter' ? 'input, select, button' : 'input, select');
		if (isShortcut || event.metaKey || isTaken || byId('keys').open || !actions.has(event.key))
			return;
		event.preventDefault();
		actions.get(event.key)();
	});
}

function bindSearch(view) {
	const search = byId('search');

	search.addEventListener('input', () => view.change({ search: search.value }));
	search.addEventListener('keydown', event => {
		if (event.key === 'Escape')
			view.change({ search: '' });
		if (event.key === 'Escape' || event.key === 'Enter')
			byId('graph').focus();
	});
}

export function bindControls(view) {
	const { state } = view;
	const showFilters = [bindFilter(view, 'unit'), bindFilter(view, 'program')];

	bindSearch(view);
	bindKeys(view);
	byId('widths').hidden = !view.base;
	byId('widths').addEventListener('change', event => view.change({ widths: event.target.value }));
	byId('invert').addEventListener('click', () => view.change({ inverted: !state.inverted }));
	byId('reset').addEventListener('click', () => view.change({ ...INITIAL_STATE, zoom: null }));
	byId('theme').addEventListener('click', () => view.change({ dark: !state.dark }));
	byId('show-keys').addEventListener('click', () => byId('keys').showModal());
	byId('keys').addEventListener('click', () => byId('keys').close());

	view.onRender = () => {
		showFilters.forEach(show => show());
		if (byId('search').value !== state.search)
			byId('search').value = state.search;
		byId('widths').value = state.widths;
		byId('invert').setAttribute('aria-pressed', state.inverted);
		byId('reset').disabled = !state.zoom.parent &&
			Object.entries(INITIAL_STATE).every(([key, value]) => state[key] === value);
	};
}
