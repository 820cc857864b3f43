// One decision for a chosen set, with an outcome for each.
import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { plural } from '../../../../contract/common/text.js';
import type { Answers, Stake } from '../../gate-views.js';
import { ask } from '../api.js';
import { reportBatch, summaryOf, TONES, VERBS } from '../batch-words.js';
import { type Batch, type Item, newBatch, type Result, send, targetKey, type Verb } from '../batch.js';
import type { Tone } from '../words.js';
import { Note } from './basics.js';
import { Field, Form, showDialog } from './dialog.js';
import { Icon, type IconName } from './icon.js';
import { sender } from './who.js';

export { targetKey };

interface Request {
  verb: Verb;
  title: string;
  /** `detail` says what the decision will do to that one. */
  items: (Item & { detail?: ComponentChildren })[];
  intro?: ComponentChildren;
  reason?: string;
  /** Called when the decision is sent. */
  onStart?: (batch: Batch) => void;
}

interface Props extends Request {
  batch: Batch;
  close: () => void;
}

const ICONS: Record<Tone, IconName> = { good: 'check', bad: 'cross', warn: 'pause', info: 'clock', plain: 'dot' };
const UNREAD = 'Its saga could not be read, so what a rejection will undo is not known.';

function Line({ item, tone = 'plain', children }: { item: Item; tone?: Tone; children?: ComponentChildren }): VNode {
  return (
    <li class={tone}>
      <Icon name={ICONS[tone]} />
      <div>
        <p>{item.text}</p>
        <small>{item.target.id}</small>
        {children}
      </div>
    </li>
  );
}

function AtStake({ stake }: { stake: Stake | null }): VNode {
  return (
    <div class="stake">
      {stake?.text ?? UNREAD}
      <ol>
        {stake?.undoes.map((text, index) => (
          <li key={index}>{text}</li>
        ))}
      </ol>
    </div>
  );
}

function totalOf(stakes: Answers<Stake>): string {
  const count = stakes.flatMap((stake) => stake?.undoes ?? []).length;
  const steps = plural(count, 'earlier step');
  if (stakes.includes(null))
    return count > 0 ? `This will undo at least ${steps}.` : 'What this will undo is not known.';
  return count > 0 ? `This will undo ${steps}.` : 'This will undo nothing.';
}

/** A rejection cannot be sent before the page has shown what it will undo. */
function Confirm({
  verb,
  items,
  intro,
  reason,
  close,
  onSubmit,
}: Props & { onSubmit: (reason?: string) => Promise<void> }): VNode {
  const [stakes, setStakes] = useState<Answers<Stake>>();
  useEffect(() => {
    if (verb !== 'reject') return;
    const targets = items.map(({ target }) => target);
    ask<Answers<Stake>>('stakes', { targets }).then(setStakes, () => setStakes(targets.map(() => null)));
  }, []);
  const reading = verb === 'reject' && !stakes;
  const { action } = VERBS[verb];
  return (
    <Form
      action={items.length > 1 ? `${action} ${items.length}` : action}
      danger={verb === 'reject'}
      disabled={reading}
      onSubmit={(fields) => onSubmit(fields.reason)}
      onCancel={close}
    >
      {intro}
      {verb === 'reject' && (
        <Note tone={stakes?.some((stake) => stake?.undoes.length !== 0) ? 'warn' : 'plain'} icon="undo">
          {stakes ? <strong>{totalOf(stakes)}</strong> : 'Reading what this will undo…'}
        </Note>
      )}
      <ul class="outcomes" tabIndex={0} aria-label="Sagas">
        {items.map((item, index) => (
          <Line key={targetKey(item.target)} item={item}>
            {item.detail && <div class="stake">{item.detail}</div>}
            {stakes && <AtStake stake={stakes[index] ?? null} />}
          </Line>
        ))}
      </ul>
      <Field name="reason" label="Reason" required={verb === 'reject'} initial={reason} />
    </Form>
  );
}

function Results({ batch, close }: Props): VNode {
  const [, redraw] = useState(0);
  const button = useRef<HTMLButtonElement>(null);
  const { items, results, listeners } = batch;
  useLayoutEffect(() => {
    const again = (): void => redraw((count) => count + 1);
    listeners.add(again);
    button.current?.focus();
    return () => listeners.delete(again);
  }, []);
  const finished = results.size === items.length;
  const { tone, title } = summaryOf(batch);
  const rows = items.map((item) => ({ item, result: results.get(targetKey(item.target)) }));
  const isBad = ({ result }: { result?: Result }): number => Number(result && TONES[result.phase] === 'bad') || 0;
  return (
    <div class="stack">
      <div role="status">
        <Note tone={tone} icon={tone === 'bad' ? 'alert' : ICONS[tone]}>
          <strong>{title}</strong>
        </Note>
      </div>
      <progress value={results.size} max={items.length} aria-label="Progress" />
      <ul class="outcomes" tabIndex={0} aria-label="Sagas">
        {rows
          .sort((a, b) => isBad(b) - isBad(a))
          .map(({ item, result }) => (
            <Line key={targetKey(item.target)} item={item} tone={result && TONES[result.phase]}>
              {result && <p class="result">{result.text}</p>}
            </Line>
          ))}
      </ul>
      <footer>
        <button ref={button} class={finished ? 'primary' : undefined} onClick={close}>
          {finished ? 'Done' : 'Hide, and carry on'}
        </button>
      </footer>
    </div>
  );
}

function Run(props: Props & { onStart: (batch: Batch) => void }): VNode {
  const [started, setStarted] = useState(false);
  async function start(reason?: string): Promise<void> {
    const who = await sender();
    if (!who) return;
    setStarted(true);
    props.onStart(props.batch);
    void send(props.batch, { ...who, reason });
  }
  return started ? <Results {...props} /> : <Confirm {...props} onSubmit={start} />;
}

/** However the dialog is closed, also by a reload, what came of the decision stays among the outcomes. */
export async function decideEach(request: Request): Promise<void> {
  const batch = newBatch(request.verb, request.items);
  let started = false;
  function onStart(): void {
    started = true;
    request.onStart?.(batch);
  }
  const keep = (): void => void (started && reportBatch(batch));
  addEventListener('pagehide', keep);
  await showDialog(request.title, (close) => <Run {...request} batch={batch} close={close} onStart={onStart} />);
  removeEventListener('pagehide', keep);
  keep();
}
