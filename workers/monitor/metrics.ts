// Every figure is read from Temporal for the scrape that asks, so each worker of a queue gives the same ones.
import { Gauge, Registry } from 'prom-client';
import { hasEnded, STATUSES } from '../../contract/ledger/ledger.js';
import type { Figures } from './figures.js';

/** With no `figures`, only `takeback_temporal_up`: a zero would read as "all is well". */
export function metricsOf(figures: Figures | undefined, labels: Record<string, string>): Registry {
  const registry = new Registry();
  registry.setDefaultLabels(labels);
  const gauge = (name: string, help: string, ...labelNames: string[]): Gauge =>
    new Gauge({ name: `takeback_${name}`, help, labelNames, registers: [registry] });
  gauge('temporal_up', '1 if Temporal was read for this scrape. If not, the other figures are absent.').set(
    figures ? 1 : 0,
  );
  if (!figures) return registry;

  const { held, open, abandoned, endings, overdueNotices } = figures;
  const now = Date.now();
  const oldest = (times: string[]): number =>
    times.reduce((most, at) => Math.max(most, now - Date.parse(at)), 0) / 1000;

  const sagas = gauge('sagas', 'Sagas that are open or abandoned, by status.', 'status');
  for (const status of STATUSES.filter((each) => !hasEnded(each)))
    sagas.set({ status }, held.filter((saga) => saga.status === status).length);
  sagas.set({ status: 'running' }, Math.max(open - held.length, 0));
  sagas.set({ status: 'abandoned' }, abandoned);

  const ended = gauge('sagas_ended_recently', 'Sagas that ended in the last hour, by outcome.', 'outcome');
  for (const [outcome, count] of endings) ended.set({ outcome }, count);

  const gates = gauge('gates_open', 'Open gates, by kind.', 'kind');
  const gateAge = gauge('gate_oldest_age_seconds', 'The age of the oldest open gate, or 0 if there is none.', 'kind');
  for (const kind of ['call', 'undo', 'confirm']) {
    const ofKind = held.flatMap((saga) => saga.gates).filter((gate) => gate.kind === kind);
    gates.set({ kind }, ofKind.length);
    gateAge.set({ kind }, oldest(ofKind.map(({ openedAt }) => openedAt)));
  }

  const stuck = held.flatMap((saga) => [saga.stuck ?? [], saga.alsoStuck ?? []].flat());
  const steps = gauge('stuck_steps', 'Stuck steps, by tool, cause and owner.', 'tool', 'cause', 'owner');
  for (const { tool = '', cause, owner = '' } of stuck) steps.inc({ tool, cause, owner });
  gauge('stuck_oldest_age_seconds', 'The longest that a step has been stuck, or 0 if none is.').set(
    oldest(stuck.map(({ since }) => since)),
  );
  gauge('notices_overdue', 'Notices that are undelivered after five minutes.').set(overdueNotices);
  return registry;
}
