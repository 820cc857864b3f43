// What Temporal shows of a saga: its memo, search attributes and details.
import { defineSearchAttributeKey } from '@temporalio/common';
import { setCurrentDetails, upsertMemo, upsertSearchAttributes } from '@temporalio/workflow';
import { indexedTools } from '../../contract/protocol/memo.js';
import { MEMO_KEY, SEARCH_ATTRIBUTES } from '../../contract/protocol/names.js';
import { sagaDetails } from '../../contract/wording/details.js';
import type { SagaAction } from '../machine/index.js';

const key = <Name extends keyof typeof SEARCH_ATTRIBUTES>(name: Name): Name => name;
const STATUS = defineSearchAttributeKey(key('TakebackStatus'), 'KEYWORD');
const AGENT = defineSearchAttributeKey(key('TakebackAgent'), 'KEYWORD');
const TOOL = defineSearchAttributeKey(key('TakebackTool'), 'KEYWORD_LIST');

export function display({ ledger, memo, attributes }: Extract<SagaAction, { type: 'show' }>): void {
  if (memo) upsertMemo({ [MEMO_KEY]: memo });
  if (attributes) {
    const { status, agent, tools } = attributes;
    upsertSearchAttributes([
      { key: STATUS, value: status },
      ...(agent ? [{ key: AGENT, value: indexable(agent) }] : []),
      ...(tools ? [{ key: TOOL, value: indexedTools(tools) }] : []),
    ]);
  }
  setCurrentDetails(sagaDetails(ledger));
}

/** PostgreSQL cannot index a NUL or half of a surrogate pair. A query for such a name looks only at what comes before it. */
const indexable = (text: string): string => text.replace(/[\p{Cc}\p{Cs}]/gu, '\ufffd');
