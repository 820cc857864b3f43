// Sends a decision about one saga, and reports what comes of it.
import type { Ledger } from '../../../../contract/ledger/ledger.js';
import { listSteps } from '../../../../contract/wording/phrases.js';
import { deferredSteps } from '../../../../contract/ledger/awaited.js';
import { answerPhrase } from '../../../../contract/wording/waits.js';
import type { SagaDetails } from '../../repair-views.js';
import { changes, post, read, withQuery } from '../api.js';
import { STATUS } from '../words.js';
import { type Report, report } from './reports.js';
import { sender } from './who.js';

const [EVERY, FOR] = [700, 120_000];

type Outcome = Pick<Report, 'tone' | 'text'>;

/** A conversation goes on after an undo, so its status says nothing about that undo. `asked` are the steps of the dry run. */
function undoOutcome({ steps, remaining, gates }: Ledger, asked: string[]): Outcome {
  const undone = asked.filter((id) => steps.some((step) => step.id === id && step.state === 'undone'));
  const waiting = asked.filter((id) => gates.some(({ kind, step }) => kind === 'undo' && step === id));
  const lists = {
    Undone: undone,
    'Something may remain of': undone.filter((id) => remaining.some(({ step }) => step === id)),
    'Waiting for approval': waiting,
    'Not undone': asked.filter((id) => !undone.includes(id) && !waiting.includes(id)),
  };
  const lines = Object.entries(lists).flatMap(([name, ids]) => (ids[0] ? `${name}: ${listSteps(ids)}.` : []));
  return { tone: undone.length === asked.length && lines.length === 1 ? 'good' : 'warn', text: lines.join(' ') };
}

function outcomeOf({ ledger, stuck }: SagaDetails, asked: string[]): Outcome {
  const decidedAt = ledger.decisions.at(-1)?.at ?? '';
  const again = stuck.find(({ since }) => since >= decidedAt);
  if (again) return { tone: 'bad', text: `It is stuck again. ${again.discrepancy}` };
  const [awaited] = deferredSteps(ledger);
  if (awaited) {
    const done = asked.filter((id) => ledger.steps.some((step) => step.id === id && step.state === 'undone'));
    const due = answerPhrase(awaited, (at) => new Date(at).toLocaleString());
    const text = `The ${awaited.of} of ${awaited.step.id} waits for ${due}.`;
    if (done.length < asked.length || asked.length === 0) return { tone: 'warn', text: `It has not finished. ${text}` };
  }
  if (asked.length > 0 && ledger.live && !ledger.stop && !ledger.status.endsWith('undone'))
    return undoOutcome(ledger, asked);
  const [status, tone] = STATUS[ledger.status];
  const left =
    ledger.status === 'partly-undone' ? ` Remaining: ${ledger.remaining.map(({ step }) => step).join(', ')}.` : '';
  return { tone: tone === 'warn' || tone === 'bad' ? 'warn' : 'good', text: `It is ${status.toLowerCase()}.${left}` };
}

/** The report says "under way" until the saga rests, since a decision that was taken can still fail. */
async function follow(id: string, title: string, asked: string[]): Promise<void> {
  const update = report({ tone: 'info', title, saga: id, text: 'It is at work.' });
  for (const until = Date.now() + FOR; Date.now() < until;) {
    const text = await read(withQuery('saga', { id })).catch(() => undefined);
    const view = text === undefined ? undefined : (JSON.parse(text) as SagaDetails);
    if (view?.idle) {
      changes.dispatchEvent(new Event('change'));
      return update({ title, saga: id, ...outcomeOf(view, asked) });
    }
    await new Promise((resolve) => setTimeout(resolve, EVERY));
  }
  update({ tone: 'warn', title, saga: id, text: 'It was not seen to finish. Open it to see where it stands.' });
}

/** `done` names the decision in its report, such as "Resolved as kept". */
export async function sendDecision(
  path: string,
  body: { id: string; seen?: string[] },
  done: string,
  close: () => void,
): Promise<void> {
  const who = await sender();
  if (!who) return;
  await post(path, { ...body, ...who });
  close();
  void follow(body.id, done, body.seen ?? []);
}
