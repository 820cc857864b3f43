import { faultInText, invalidPlan } from '../faults.js';

/** The inside of a Markdown code fence, from `start` to `end` in the whole text. */
export interface Fence {
  start: number;
  end: number;
}

const FENCE_LINE = /(?<=^|\n)([ \t]*)(`{3,}(?!`)|~{3,}(?!~))([^`\n]*)(?=\n|$)/g;
const DATA_LANGUAGE = /^(json[c5l]?|jsonlines|ndjson|ya?ml|text|txt|plaintext|js|javascript)?$/i;
const PLAN_KEY = /\b(steps|tool|tool_calls|name|function)["']? *:/;
const YAML_START = /^[ -]*["']?(steps|tool|args|arguments|input|goal)["']?:|: +[|>][-+\d]{0,2} *$/m;

/** The fences of a Markdown text that may hold a plan. None when the text is not Markdown. */
export function planFences(text: string): Fence[] {
  const marks = [...text.matchAll(FENCE_LINE)];
  const [first] = marks;
  // An indented fence in a YAML plan is part of an argument.
  if (first?.[1] && YAML_START.test(text.slice(0, first.index))) return [];

  // A fence may share a line with the JSON that it holds.
  const tight = marks.length < 2 ? /^\s*```(?:json)?\s*(?=[{[])/i.exec(text) : null;
  const trimmed = text.trimEnd();
  if (tight && trimmed.endsWith('```')) return [{ start: tight[0].length, end: trimmed.length - 3 }];

  const fences: Fence[] = [];
  let open: { offset: number; start: number; indent: string; mark: string; language: string } | undefined;
  for (const match of marks) {
    const [line, indent = '', mark = '', info = ''] = match;
    if (!open) {
      const language = info.trim().split(/\s/)[0] ?? '';
      open = { offset: match.index, start: match.index + line.length, indent, mark, language };
    } else if (mark.startsWith(open.mark) && indent.length <= open.indent.length && !info.trim()) {
      if (DATA_LANGUAGE.test(open.language)) fences.push({ start: open.start, end: match.index });
      open = undefined;
    }
  }
  if (open) {
    throw invalidPlan([
      faultInText(text, open.offset, 'this code fence is never closed; the plan may have been cut off'),
    ]);
  }
  const plans = fences.filter(({ start, end }) => PLAN_KEY.test(text.slice(start, end)));
  return plans.length > 0 ? plans : fences.slice(0, 1);
}
