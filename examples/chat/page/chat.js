// Each turn, call and approval on this page comes from the saga's events, so a reload shows the same.
/* global document, location */
const LABELS = {
  waiting: ['Waiting', 'busy'],
  running: ['Running', 'busy'],
  undoing: ['Undoing', 'busy'],
  'awaiting-approval': ['Waits for approval', 'held'],
  done: ['Done', 'good'],
  undone: ['Undone', 'gone'],
  skipped: ['Not run', 'gone'],
  rejected: ['Rejected', 'bad'],
  failed: ['Stopped', 'bad'],
  'undo-blocked': ['Cannot be undone now', 'bad'],
  kept: ['Kept', 'good'],
};
const KINDS = { plan: 'Plan', child: 'Sub-agent', saga: 'Saga' };

/** The latest event of each. */
const [turns, branches, steps] = [new Map(), new Map(), new Map()];
let state = { messages: {}, orders: [] };
let isBusy = false;

const byId = (id) => document.getElementById(id);
const dollars = (cents) => `$${(cents / 100).toFixed(2)}`;

/** `append` makes a string a text node, so nothing that an agent wrote becomes markup. */
function el(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children.flat().filter(Boolean));
  return node;
}

function button(label, path, body, className = '') {
  return Object.assign(el('button', className, label), { disabled: isBusy, onclick: () => act(path, body) });
}

async function request(path, body) {
  const headers = { Authorization: `Bearer ${location.hash.slice(1)}` };
  const response = await fetch(`/app/${path}`, { method: body ? 'POST' : 'GET', headers, body: JSON.stringify(body) });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.message);
  return answer;
}

async function act(path, body) {
  isBusy = true;
  render();
  const { message = '' } = await request(path, body).catch((error) => error);
  byId('notice').textContent = message;
  isBusy = false;
  await refresh();
  if (path === 'say') byId('turns').lastElementChild?.scrollIntoView();
}

function stepRow({ step, tool, summary, status, branch, redoes }) {
  const [label, tone] = LABELS[status] ?? [status, 'bad'];
  const inside = branches.get(branch);
  const note = redoes ? 'Redone' : inside && `${KINDS[inside.kind]}: ${inside.agent ?? inside.title}`;
  return el(
    'li',
    tone,
    el('span', 'what', el('span', 'summary', summary ?? tool), note && el('small', '', note)),
    status === 'undo-blocked' && button('Keep it', 'keep', { step }),
    el('span', `badge ${tone}`, label),
  );
}

/** A redo is a new step, which names the one that it does again. */
const isRedone = ({ step }) =>
  [...steps.values()].some(
    ({ redoes, status }) => redoes === step && !['failed', 'rejected', 'skipped'].includes(status),
  );

function turnView({ turn, title }) {
  const [{ said = title, reply } = {}, own] = [
    state.messages[turn],
    [...steps.values()].filter((step) => step.turn === turn),
  ];
  const has = (...statuses) => own.some(({ status }) => statuses.includes(status));
  const actions = [
    has('done', 'awaiting-approval', 'undo-blocked') && button('Undo turn', 'undo', { turn }),
    own.some((step) => step.status === 'undone' && !isRedone(step)) && button('Redo', 'redo', { turn }),
  ];
  const calls = own.length > 0 && [el('ul', '', own.map(stepRow)), el('div', 'actions', actions)];
  return el('section', 'turn', el('p', 'user', said), el('div', 'agent', el('p', '', reply ?? '…'), calls));
}

function orderView({ id, item, cents, address, speed, credited }) {
  const facts = { Address: address, Shipping: speed, Credited: dollars(credited) };
  const rows = Object.entries(facts).flatMap(([name, value]) => [el('dt', '', name), el('dd', '', value)]);
  return el('div', 'card', el('h3', '', `${id} · ${item}`, el('span', '', dollars(cents))), el('dl', '', rows));
}

function gateView({ step, summary }) {
  const approve = button('Approve', 'decide', { step, action: 'approve' }, 'primary');
  const reject = button('Reject', 'decide', { step, action: 'reject' });
  return el('div', 'card held', el('h3', '', summary), el('div', 'actions', approve, reject));
}

function render() {
  const waiting = [...steps.values()].filter(({ status }) => status === 'awaiting-approval').map(gateView);
  byId('turns').replaceChildren(...[...turns.values()].map(turnView));
  byId('orders').replaceChildren(...state.orders.map(orderView));
  byId('desk').replaceChildren(...(waiting.length > 0 ? waiting : [el('p', 'empty', 'Nothing waits for approval.')]));
  for (const each of document.querySelectorAll('form button, #suggestions button')) each.disabled = isBusy;
}

let reads = Promise.resolve();
/** One read at a time, so that an older answer never replaces a newer one. */
function refresh() {
  return (reads = reads.then(async () => {
    state = await request('state').catch(() => state);
    render();
  }));
}

/** `EventSource` cannot send a token, so this reads the stream with `fetch`, and goes on from the last id. */
async function follow(url, token) {
  for (let after; ; await new Promise((resolve) => setTimeout(resolve, 1000))) {
    try {
      const headers = { Authorization: `Bearer ${token}`, ...(after && { 'Last-Event-ID': after }) };
      const response = await fetch(url, { headers });
      if (!response.ok) throw new Error(response.statusText);
      Object.assign(byId('connection'), { textContent: 'Live', className: 'badge good' });
      const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
      for (let rest = '', chunk; !(chunk = await reader.read()).done;) {
        const frames = (rest + chunk.value).split('\n\n');
        rest = frames.pop();
        for (const frame of frames.filter((each) => each.startsWith('id: '))) {
          const event = JSON.parse(frame.slice(frame.indexOf('\ndata: ') + 7));
          ({ turn: turns, branch: branches, step: steps })[event.type]?.set(event[event.type], event);
          after = event.id;
        }
        void refresh();
      }
    } catch (error) {
      console.warn('The events stopped, and will be asked for again.', error);
    }
    Object.assign(byId('connection'), { textContent: 'Reconnecting', className: 'badge held' });
  }
}

document.querySelector('form').onsubmit = (event) => {
  event.preventDefault();
  void act('say', { text: event.target.text.value });
  event.target.reset();
};

try {
  const { events, token, suggestions } = await request('start');
  byId('suggestions').append(...suggestions.map((text) => button(text, 'say', { text })));
  void follow(events, token);
} catch (error) {
  byId('notice').textContent = error.message;
}
