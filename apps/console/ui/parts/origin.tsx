import type { ComponentChildren } from 'preact';
import type { Ledger } from '../../../../contract/ledger/ledger.js';
import { originFacts as factsOf } from '../../../../contract/wording/origin.js';
import { SagaLink } from './basics.js';

/** Who made a step, and where in its conversation. */
export function originFacts(ledger: Ledger, step: string | undefined): Record<string, ComponentChildren> {
  const { 'Sub-agent': agent = ledger.agent, Plan, Branch, Turn, 'Redo of': redoes } = factsOf(ledger, step);
  return {
    Agent: agent,
    Plan: Plan !== ledger.goal && Plan,
    Branch: Branch && Branch !== ledger.id && <SagaLink id={Branch} />,
    Turn,
    'Redo of': redoes,
  };
}
