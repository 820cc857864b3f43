// One decision for a chosen set, with an outcome for each.
import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Outcome, Target } from '../../views.js';
import { postForEach, problemOf } from '../api.js';
import { STATUS } from '../words.js';
import { Note } from './basics.js';
import { Field, Form, showDialog } from './dialog.js';
import { Icon } from './icon.js';
import { sender } from './who.js';

type Verb = 'approve' | 'reject' | 'retry';

const WORDS: Record<Verb, [action: string, done: string]> = {
  approve: ['Approve', 'approved'],
  reject: ['Reject', 'rejected'],
  retry: ['Retry', 'retried'],
};

export const targetKey = ({ id, gate, step }: Target): string => JSON.stringify([id, gate ?? step]);

interface Batch {
  verb: Verb;
  title: string;
  items: { target: Target; text: string }[];
  intro?: ComponentChildren;
  reason?: string;
  onOutcome?: (outcome: Outcome) => void;
}

/** Every target gets an outcome, also when the answer breaks off. */
export async function sendEach(
  verb: Verb,
  targets: Target[],
  decision: { by?: string; reason?: string },
  onOutcome: (outcome: Outcome) => void,
): Promise<void> {
  const open = new Map(targets.map((target) => [targetKey(target), target]));
  // Each outcome redraws two long lists, so they are passed on a few times a second.
  const arrived: Outcome[] = [];
  const passOn = (): void => arrived.splice(0).forEach((outcome) => onOutcome(outcome));
  const timer = setInterval(passOn, 300);
  let failure: unknown;
  await postForEach(verb, { targets, ...decision }, (outcome) => {
    if (open.delete(targetKey(outcome))) arrived.push(outcome);
  }).catch((error: unknown) => (failure = error));
  clearInterval(timer);
  passOn();
  for (const target of open.values()) onOutcome({ ...target, ok: false, message: problemOf(failure).message });
}

function Items({ items, outcomes }: Pick<Batch, 'items'> & { outcomes: Map<string, Outcome> }): VNode {
  const rows = items.map((item) => ({ ...item, outcome: outcomes.get(targetKey(item.target)) }));
  const failed = ({ outcome }: { outcome?: Outcome }): number => Number(outcome?.ok === false);
  return (
    <ul class="outcomes" tabIndex={0} aria-label="Sagas">
      {rows
        .sort((a, b) => failed(b) - failed(a))
        .map(({ target, text, outcome }) => (
          <li key={targetKey(target)} class={outcome && (outcome.ok ? 'good' : 'bad')}>
            <Icon name={outcome ? (outcome.ok ? 'check' : 'cross') : 'dot'} />
            <div>
              <span>{text}</span>
              <small>
                <span>{target.id}</span>
                {outcome && <span>{outcome.message}</span>}
                {outcome?.ok && outcome.status && <span>The saga is {STATUS[outcome.status][0].toLowerCase()}.</span>}
              </small>
            </div>
          </li>
        ))}
    </ul>
  );
}

function Run({ verb, items, intro, reason, onOutcome, close }: Batch & { close: () => void }): VNode {
  const outcomes = useRef(new Map<string, Outcome>()).current;
  const [count, setCount] = useState<number>();
  const doneButton = useRef<HTMLButtonElement>(null);
  const finished = count === items.length;
  const [action, done] = WORDS[verb];
  useLayoutEffect(() => doneButton.current?.focus(), [finished]);

  async function start(fields: { reason?: string }): Promise<void> {
    const who = await sender();
    if (!who) return;
    setCount(0);
    const targets = items.map(({ target }) => target);
    await sendEach(verb, targets, { ...who, reason: fields.reason }, (outcome) => {
      setCount(outcomes.set(targetKey(outcome), outcome).size);
      onOutcome?.(outcome);
    });
  }

  if (count === undefined) {
    const label = items.length > 1 ? `${action} ${items.length}` : action;
    return (
      <Form action={label} danger={verb === 'reject'} onSubmit={start} onCancel={close}>
        {intro}
        <Items items={items} outcomes={outcomes} />
        <Field name="reason" label="Reason" required={verb === 'reject'} initial={reason} />
      </Form>
    );
  }
  const failed = [...outcomes.values()].filter(({ ok }) => !ok).length;
  return (
    <div class="stack">
      <div role="status">
        <Note
          tone={failed > 0 ? 'bad' : finished ? 'good' : 'info'}
          icon={failed > 0 ? 'alert' : finished ? 'check' : 'clock'}
        >
          <strong>
            {count - failed} of {items.length} {done}
            {failed > 0 && `, ${failed} failed`}
          </strong>
        </Note>
      </div>
      <progress value={count} max={items.length} aria-label="Progress" />
      <Items items={items} outcomes={outcomes} />
      <footer>
        <button ref={doneButton} class={finished ? 'primary' : undefined} onClick={close}>
          {finished ? 'Done' : 'Hide, and carry on'}
        </button>
      </footer>
    </div>
  );
}

export function decideEach(batch: Batch): Promise<void> {
  return showDialog(batch.title, (close) => <Run {...batch} close={close} />);
}
