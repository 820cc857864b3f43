import { diffLines } from 'diff';
import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { isStored } from '../../../../contract/blobs.js';
import { canonical, isObject, type Json } from '../../../../contract/common/json.js';
import { Value } from './value.js';

const MOST_LINES = 2000;

function Lines({ lines }: { lines: string[] }): VNode {
  return (
    <div class="diff">
      {lines.map((line, index) => {
        const Tag = line.startsWith('+') ? 'ins' : line.startsWith('-') ? 'del' : 'div';
        return <Tag key={index}>{line}</Tag>;
      })}
    </div>
  );
}

function compare(from: Json, to: Json): string[] | undefined {
  if (isStored(from) || isStored(to)) return undefined;
  const prose = typeof from === 'string' && typeof to === 'string';
  const text = (value: Json): string =>
    `${prose ? (value as string) : JSON.stringify(JSON.parse(canonical(value)), null, 2)}\n`;
  const lines = diffLines(text(from), text(to), { maxEditLength: 500 })?.flatMap(({ added, removed, value }) =>
    value
      .slice(0, -1)
      .split('\n')
      .map((line) => `${added ? '+' : removed ? '-' : ' '} ${line}`),
  );
  return lines && lines.length <= MOST_LINES ? lines : undefined;
}

export function Diff({ from, to, names }: { from: Json; to: Json; names: [string, string] }): VNode {
  const lines = useMemo(() => compare(from, to), [from, to]);
  if (!lines) return <Value value={{ [names[0]]: from, [names[1]]: to }} />;
  return (
    <>
      <Lines lines={lines} />
      <p class="legend">
        <del>- {names[0]}</del> <ins>+ {names[1]}</ins>
      </p>
    </>
  );
}

/** A patch, or a pair of states, is shown as a diff, and anything else as a value. */
export function Preview({ value }: { value: Json }): VNode {
  if (typeof value === 'string' && value.length < 50_000 && /^--- .*\n\+\+\+ .*\n@@ /m.test(value))
    return <Lines lines={value.trimEnd().split('\n')} />;
  if (isObject(value) && Object.keys(value).length === 2) {
    const { before, after, from, to } = value;
    if (before !== undefined && after !== undefined)
      return <Diff from={before} to={after} names={['before', 'after']} />;
    if (from !== undefined && to !== undefined) return <Diff from={from} to={to} names={['from', 'to']} />;
  }
  return <Value value={value} />;
}
