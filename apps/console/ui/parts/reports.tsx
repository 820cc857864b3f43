// What came of each decision. A report stays on screen, on every page and after a reload, until it is dismissed.
import type { VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { tabMemory } from '../tab-memory.js';
import type { Tone } from '../words.js';
import { Note, SagaLink } from './basics.js';
import { Icon, type IconName } from './icon.js';

export interface Report {
  /** `info` means that it is still under way. */
  tone: Tone;
  title: string;
  text?: string;
  /** The id of a saga to link to. */
  saga?: string;
  /** One for each saga that needs a look. */
  lines?: { saga: string; text: string }[];
}

type Kept = Report & { key: string };

const ICONS: Partial<Record<Tone, IconName>> = { good: 'check', info: 'clock' };
const INTERRUPTED = 'The page was reloaded while this was under way. Check how it ended.';

const kept = tabMemory<Kept[]>('reports', []);
kept.set(kept.get().map((each) => (each.tone === 'info' ? { ...each, tone: 'warn', text: INTERRUPTED } : each)));
const changes = new EventTarget();

function keep(reports: Kept[]): void {
  kept.set(reports);
  changes.dispatchEvent(new Event('change'));
}

/** Shows a report, and returns a function that rewrites it. One that was dismissed comes back only with bad news. */
export function report(first: Report): (next: Report) => void {
  const key = Math.random().toString(36).slice(2);
  keep([{ ...first, key }, ...kept.get()]);
  let last = JSON.stringify(first);
  return (next) => {
    if (last === JSON.stringify(next)) return;
    last = JSON.stringify(next);
    const all = kept.get();
    if (all.some((each) => each.key === key)) keep(all.map((each) => (each.key === key ? { ...next, key } : each)));
    else if (next.tone === 'bad') keep([{ ...next, key }, ...all]);
  };
}

function Card({ tone, title, text, saga, lines = [], onDismiss }: Report & { onDismiss: () => void }): VNode {
  return (
    <li class="report">
      <Note tone={tone} icon={ICONS[tone]}>
        <strong>{title}</strong>
        {(text ?? saga) !== undefined && (
          <p class="meta">
            {saga !== undefined && <SagaLink id={saga} />}
            {text !== undefined && <span>{text}</span>}
          </p>
        )}
        {lines.map((line, index) => (
          <p key={index} class="meta">
            <SagaLink id={line.saga} />
            <span>{line.text}</span>
          </p>
        ))}
      </Note>
      <button class="dismiss" aria-label="Dismiss" title="Dismiss" onClick={onDismiss}>
        <Icon name="cross" />
      </button>
    </li>
  );
}

export function Reports(): VNode {
  const [, redraw] = useState(0);
  useLayoutEffect(() => {
    const again = (): void => redraw((count) => count + 1);
    changes.addEventListener('change', again);
    return () => changes.removeEventListener('change', again);
  }, []);
  // Failures come first, so that a run of successes cannot push one out of sight.
  const reports = kept.get().toSorted((a, b) => Number(b.tone === 'bad') - Number(a.tone === 'bad'));
  return (
    <section class="reports" aria-label="Outcomes" aria-live="polite">
      {reports.length > 0 && (
        <ul>
          {reports.map((each) => (
            <Card {...each} key={each.key} onDismiss={() => keep(kept.get().filter(({ key }) => key !== each.key))} />
          ))}
        </ul>
      )}
      {reports.length > 1 && (
        <button class="link" onClick={() => keep([])}>
          Dismiss all {reports.length}
        </button>
      )}
    </section>
  );
}
