// The head of the page: what was recorded, and how far it can be trusted. profctl has worded it.

import { byId, element } from './dom.js';

function figureOf({ label, value, doubtful }) {
	const definition = element('dd', value);
	definition.classList.toggle('doubtful', doubtful);
	return element('div', element('dt', label), definition);
}

export function showReport(role, report) {
	const heading = element('h1', element('span', role), ' ', report.range);
	const figures = element('dl', ...report.figures.map(figureOf));
	const section = element('section', element('div', heading, element('p', report.subject)), figures);
	section.className = 'report';
	byId('reports').append(section);

	if (report.notices.length > 0) {
		const notices = element('ul');
		report.notices.forEach(notice => notices.append(element('li', notice)));
		notices.className = 'notices';
		byId('reports').append(notices);
	}
}
