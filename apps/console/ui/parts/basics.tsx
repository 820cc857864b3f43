// The small pieces that every page is made of.
import type { ComponentChildren, VNode } from 'preact';
import type { Problem } from '../../views.js';
import { hrefOf } from '../address.js';
import type { Label, Tone } from '../words.js';
import { Icon, type IconName } from './icon.js';

interface Parent {
  children?: ComponentChildren;
}

export function Badge({ label: [text, tone] }: { label: Label }): VNode {
  return <span class={`badge ${tone}`}>{text}</span>;
}

export function span(milliseconds: number): string {
  const minutes = Math.floor(milliseconds / 60_000);
  if (minutes < 1) return '<1 min';
  if (minutes < 60) return `${minutes} min`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h` : `${Math.floor(minutes / (24 * 60))} days`;
}

export const fullTime = (at: string): string =>
  new Date(at).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'long' });

export function When({ at }: { at: string }): VNode {
  const ahead = Date.parse(at) - Date.now();
  const past = ahead > -60_000 ? 'just now' : `${span(-ahead)} ago`;
  return (
    <time dateTime={at} title={fullTime(at)}>
      {ahead > 5000 ? `in ${span(ahead)}` : past}
    </time>
  );
}

export function Clock({ at }: { at: string }): VNode {
  const date = new Date(at);
  const today = date.toDateString() === new Date().toDateString();
  return (
    <time dateTime={at} title={fullTime(at)}>
      {date.toLocaleString(undefined, { dateStyle: today ? undefined : 'short', timeStyle: 'medium' })}
    </time>
  );
}

export const sagaHref = (id: string): string => hrefOf('saga', { id });

export function SagaLink({ id, shortcut }: { id: string; shortcut?: string }): VNode {
  return (
    <a href={sagaHref(id)} aria-keyshortcuts={shortcut}>
      {id}
    </a>
  );
}

export function Section({ title, children }: Parent & { title: string }): VNode {
  return (
    <section class="section">
      <h3>{title}</h3>
      {children}
    </section>
  );
}

/** A fact with no value is left out. */
export function Facts({ of }: { of: Record<string, ComponentChildren> }): VNode {
  const facts = Object.entries(of).filter(([, value]) => value);
  return (
    <dl class="facts">
      {facts.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Note({ tone, icon = 'alert', children }: Parent & { tone: Tone; icon?: IconName }): VNode {
  return (
    <div class={`note ${tone}`}>
      <Icon name={icon} />
      <div>{children}</div>
    </div>
  );
}

export function Empty(props: Parent & { icon: IconName; title: string; tone?: Tone }): VNode {
  return (
    <div class="empty">
      <span class={`disc ${props.tone ?? 'plain'}`}>
        <Icon name={props.icon} />
      </span>
      <h2>{props.title}</h2>
      <p>{props.children}</p>
    </div>
  );
}

const TITLES: Record<string, string> = {
  offline: 'The console is not answering',
  'no-server': 'Temporal cannot be reached',
  'not-found': 'No such saga',
};

export const titleOf = ({ code }: Problem): string => TITLES[code] ?? 'This could not be read';

/** What stands in for data that has not come. */
export function Waiting({ problem }: { problem?: Problem }): VNode {
  if (!problem) return <div class="loading" role="status" aria-label="Loading" />;
  return (
    <Empty icon="alert" tone="bad" title={titleOf(problem)}>
      {problem.message}
    </Empty>
  );
}

/** Stands beside a list while none of its items is open, so that opening one moves no row. */
export function NothingOpen({ what }: { what: string }): VNode {
  return (
    <div class="detail">
      <Empty icon="list" title={`No ${what} is open`}>
        Choose one from the list, or press <kbd>J</kbd>.
      </Empty>
    </div>
  );
}
