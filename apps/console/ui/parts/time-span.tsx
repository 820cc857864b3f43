// Picks a span of time: how far back, or two moments in the browser's own zone.
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { parseDuration } from '../../../../contract/common/duration.js';
import { Select } from './controls.js';

/** `since` is a duration or an ISO time, and `until` an ISO time. */
export type Span = { since?: string; until?: string };

const CUSTOM = 'custom';
const HOUR = 3_600_000;
const RECENT: Record<string, string> = {
  '15m': 'Last 15 minutes',
  '1h': 'Last hour',
  '6h': 'Last 6 hours',
  '24h': 'Last 24 hours',
  '7d': 'Last 7 days',
};

function localTime(at: string | undefined): string {
  const date = new Date(at ?? NaN);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toJSON()?.slice(0, 16) ?? '';
}

function Moment(props: { label: string; at?: string; required?: boolean; onChange: (at?: string) => void }): VNode {
  return (
    <label class="moment">
      <span>{props.label}</span>
      <input
        type="datetime-local"
        max="9999-12-31T23:59"
        required={props.required}
        value={localTime(props.at)}
        onInput={(event) => props.onChange(new Date(event.currentTarget.value).toJSON() ?? undefined)}
      />
    </label>
  );
}

export function TimeSpan(props: Span & { required?: boolean; onChange: (span: Span) => void }): VNode {
  const { since, until, required, onChange } = props;
  // A moment that is half typed has no value, and its box must not go away.
  const [editing, setEditing] = useState(false);
  const back = parseDuration(since);
  const custom = until !== undefined || (since === undefined ? editing : back === undefined);
  const options = Object.entries({
    ...(!required && { '': 'Any time' }),
    ...(since !== undefined && !custom && !(since in RECENT) && { [since]: `Last ${since}` }),
    ...RECENT,
    [CUSTOM]: 'From … to …',
  });
  function change(span: Span, byHand: boolean): void {
    setEditing(byHand);
    onChange({ since: undefined, until: undefined, ...span });
  }
  function choose(choice: string): void {
    const from = new Date(Date.now() - (back ?? HOUR));
    from.setSeconds(0, 0);
    change({ since: choice === CUSTOM ? from.toISOString() : choice || undefined }, choice === CUSTOM);
  }
  return (
    <>
      <Select label="Time" options={options} value={custom ? CUSTOM : (since ?? '')} onChange={choose} />
      {custom && (
        <div class="moments">
          <Moment label="From" at={since} required={required} onChange={(at) => change({ since: at, until }, true)} />
          <Moment label="To" at={until} onChange={(at) => change({ since, until: at }, true)} />
        </div>
      )}
    </>
  );
}
