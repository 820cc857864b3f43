import { until } from '../harness.js';

export const stepsOf = (entries) => entries.map(({ step }) => step);
export const write = (name, text) => ({ tool: 'write', args: { name, text } });
export const add = (name) => ({ tool: 'add', args: { name } });
export const send = (name) => ({ tool: 'send', args: { name } });
/** The config under which `send`, which has no undo, runs with no gate. */
export const UNGATED = { config: { waivers: { mail: 'send' } } };

/** The ledger of a saga or a branch, once it has this status. */
export function whenIt(takeback, id, status) {
  return until(async () => {
    const ledger = await takeback.get(id).ledger();
    return ledger.status === status && ledger;
  }, 5000);
}
