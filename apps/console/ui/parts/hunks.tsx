// A diff that a worker has made.
import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { plural } from '../../../../contract/common/text.js';
import type { Diff, DiffLine } from '../../../../contract/ledger/comparison.js';

const FIRST_LINES = 24;
const TAGS = { '+': 'ins', '-': 'del', ' ': 'div' } as const;

/** The line that this one replaces or is replaced by, if as many lines are added here as are removed. */
function counterpart(hunk: DiffLine[], at: number): DiffLine | undefined {
  let [start, end] = [at, at];
  while ((hunk[start - 1]?.sign ?? ' ') !== ' ') start--;
  while ((hunk[end]?.sign ?? ' ') !== ' ') end++;
  const half = (end - start) / 2;
  const isEven = hunk[start + half - 1]?.sign === '-' && hunk[start + half]?.sign === '+';
  return isEven ? hunk[at < start + half ? at + half : at - half] : undefined;
}

/** Marks the words between what the two lines start and end with. */
function marked(text: string, other: string | undefined): ComponentChildren {
  const [words = [], others = []] = [text, other ?? ''].map((line) => line.match(/[\p{L}\p{M}\p{N}]+|[^]/gu) ?? []);
  let [head, tail] = [0, 0];
  const shortest = Math.min(words.length, others.length);
  while (head < shortest && words[head] === others[head]) head++;
  while (head + tail < shortest && words.at(-1 - tail) === others.at(-1 - tail)) tail++;
  if (head + tail === 0 || head + tail === words.length) return text;
  const end = words.length - tail;
  return [
    words.slice(0, head).join(''),
    <mark key="changed">{words.slice(head, end).join('')}</mark>,
    words.slice(end).join(''),
  ];
}

function Hunk({ hunk, most }: { hunk: DiffLine[]; most: number }): VNode {
  return (
    <div class="hunk">
      {hunk.slice(0, most).map(({ sign, text, number }, at) => {
        const Tag = TAGS[sign];
        return (
          <Tag key={at} data-line={number} data-sign={sign}>
            <span>{sign === ' ' ? text : marked(text, counterpart(hunk, at)?.text)}</span>
          </Tag>
        );
      })}
    </div>
  );
}

export function Hunks({ title, diff, names }: { title: string; diff: Diff; names: [string, string] }): VNode {
  const [whole, setWhole] = useState(false);
  const total = diff.hunks.flat().length;
  const isFolded = !whole && total > FIRST_LINES * 1.5;
  let room = isFolded ? FIRST_LINES : Infinity;
  return (
    <section class="hunks" aria-label={title}>
      <header>
        <h4>{title}</h4>
        {total > 0 && (
          <p class="legend">
            <del>- {names[0]}</del> <ins>+ {names[1]}</ins>
          </p>
        )}
      </header>
      {diff.hunks.map((hunk, index) => {
        const most = room;
        room -= hunk.length;
        return most > 0 && <Hunk key={index} hunk={hunk} most={most} />;
      })}
      {isFolded && (
        <button type="button" class="link" onClick={() => setWhole(true)}>
          Show {plural(total - FIRST_LINES, 'more line')}
        </button>
      )}
      {diff.more && <p class="muted">Too long to show: {plural(diff.more, 'more changed line')}.</p>}
      {diff.note && <p class="muted">{diff.note}</p>}
    </section>
  );
}
