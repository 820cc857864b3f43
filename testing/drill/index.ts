// Plays each fault on each step of a plan, one scenario at a time.
import { randomUUID } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { checkRequest } from '../../activities/check.js';
import { explain } from '../../activities/hooks/failure.js';
import type { Host } from '../../activities/host.js';
import { FolderStore } from '../../platform/blobs/folder.js';
import { buildCatalog } from '../../contract/catalog/catalog.js';
import type { Config } from '../../contract/config.js';
import { TakebackError } from '../../contract/errors.js';
import type { Json } from '../../contract/common/json.js';
import { type Step, TIERS, type Track } from '../../contract/ledger/ledger.js';
import type { CheckedPlan } from '../../contract/protocol/messages.js';
import type { Plan } from '../../contract/plan/plan.js';
import { referencedSteps } from '../../contract/plan/references.js';
import { Completions, withoutCompletions } from './completions.js';
import { addFindings, addOnce, failedByItself, type WorldDiff, whyItFailed } from './findings.js';
import { drillHost, RealTime } from './host.js';
import { type DrillOptions, readOptions, type Settings } from './options.js';
import type { DrillContext } from './probe.js';
import {
  DRILL_FAULTS,
  type DrillCell,
  type DrillFault,
  type DrillReport,
  type DrillRow,
  SHAPE_FAULTS,
  type ShapeFault,
} from './report.js';
import { ScenarioRun } from './scenario.js';
import { changesBetween, readStableWorld, readWorld } from './world.js';

type Planned = CheckedPlan['steps'][number];

/**
 * Tests a config's tools against their contracts, with real calls: run it in staging. It never runs a tier 2 or 3
 * call. It throws only for a bad config, plan or option, before any effect; what it finds is in the report.
 */
export async function drill(config: Config, plan: Plan, options: DrillOptions = {}): Promise<DrillReport> {
  const catalog = buildCatalog(config);
  const settings = readOptions(options, [...catalog.tools.keys()]);
  // No server knows a drill's sagas, so nothing would ever collect their blobs from the config's store.
  const store = new FolderStore(join(tmpdir(), `takeback-drill-${randomUUID()}`));
  const host = await drillHost(catalog, store, settings);
  const request = { plan, identity: settings.identity, workflowId: 'drill', runId: '' };
  const checked = await checkRequest(request, host);
  if (checked.faults.length > 0)
    throw new TakebackError('invalid-plan', 'The plan is not valid. Nothing was run.', { faults: checked.faults });
  const completions = new Completions(host);
  const stop: unknown = await settings.webhooks?.({ complete: (token, answer) => completions.complete(token, answer) });
  const report = await new Drill(checked, host, completions, settings)
    .run()
    .finally(() => typeof stop === 'function' && (stop as () => unknown)());
  // A checkpoint may be the only copy of what an undo failed to restore.
  if (report.leftBehind.length === 0)
    await completions.between(() => rm(store.location, { recursive: true, force: true }));
  return report;
}

class Drill {
  readonly #report: DrillReport = {
    verdict: 'incomplete',
    rows: [],
    differences: [],
    unobserved: [],
    leftOut: [],
    gatesPassed: [],
    leftBehind: [],
  };
  /** The steps that no further scenario runs, and why. */
  readonly #dropped = new Map<string, string>();
  readonly #context: Omit<DrillContext, 'time'>;

  constructor(
    private readonly plan: CheckedPlan,
    private readonly host: Host,
    completions: Completions,
    private readonly options: Settings,
  ) {
    const { observe, lag, longLag, webhooks } = options;
    const [hasWebhooks, deafHost] = [webhooks !== undefined, withoutCompletions(host)];
    this.#context = {
      host,
      deafHost,
      completions,
      hasWebhooks,
      observe,
      lag,
      longLag,
      wrong: new Set(),
      unseen: new Set(),
      sizes: new Map(),
    };
  }

  async run(): Promise<DrillReport> {
    const report = this.#report;
    const { observe } = this.options;
    const start = observe && (await readStableWorld(observe));
    for (const step of this.plan.steps) {
      const reversibility = this.host.catalog.tools.get(step.tool)?.tool.reversibility;
      if (typeof reversibility === 'string' && TIERS[reversibility] >= 2) this.#drop(step.id, `it is ${reversibility}`);
    }
    for (const step of this.plan.steps) {
      const row = this.#dropped.has(step.id) ? undefined : await this.#row(step);
      if (row) report.rows.push(row);
      else report.leftOut.push({ step: step.id, tool: step.tool, reason: this.#dropped.get(step.id) ?? '' });
    }
    const end = await this.#worldDiff(start);
    if (end && 'changes' in end) report.worldChanges = end.changes;
    return { ...report, verdict: verdictOf(report) };
  }

  /** Nothing, if the step's call turns out to be tier 2 or 3. */
  async #row(step: Planned): Promise<DrillRow | undefined> {
    const cells = {} as DrillRow['cells'];
    let prepared: Step | undefined;
    const faults: DrillFault[] = [...DRILL_FAULTS];
    for (const fault of faults) {
      const dropped = this.#dropped.get(step.id);
      const skipped = prepared && whyNotApplicable(fault, prepared);
      if (skipped) cells[fault] = { outcome: 'not-applicable', note: skipped };
      else if (dropped) {
        cells[fault] = { outcome: 'unobserved', note: dropped };
        addOnce(this.#report.unobserved, { step: step.id, tool: step.tool, reason: dropped });
      } else if (this.options.signal?.aborted) cells[fault] = { outcome: 'not-run', note: 'the drill was interrupted' };
      else {
        const { run, cell } = await this.#play(step, fault);
        if (run.requests.blocked?.step === step.id && !prepared) return undefined;
        cells[fault] = cell;
        prepared = run.step(step.id);
        if (fault === 'fail-after') faults.push(...this.#shapeFaultsOf(prepared));
      }
    }
    return { step: step.id, tool: step.tool, cells };
  }

  /** The further faults that fit a step, which has met none here. */
  #shapeFaultsOf(step: Step): ShapeFault[] {
    const resumable = this.host.catalog.tools.get(step.tool)?.tool.resumable === true;
    const wasDeferred = (track?: Track): boolean => track?.attempts.some(({ deferred }) => deferred) === true;
    const fits: Record<ShapeFault, boolean> = {
      'lose-completion': wasDeferred(step),
      'lose-undo-completion': wasDeferred(step.undo),
      'stop-halfway': resumable || this.options.batches?.includes(step.tool) === true,
      'stop-undo-halfway': resumable,
    };
    return SHAPE_FAULTS.filter((fault) => fits[fault]);
  }

  async #play(step: Planned, fault: DrillFault): Promise<{ run: ScenarioRun; cell: DrillCell }> {
    const { signal, onScenario } = this.options;
    const scenario = { step: step.id, fault };
    onScenario?.(scenario);
    const steps = this.plan.steps
      .slice(0, this.plan.steps.indexOf(step) + 1)
      .filter(({ id }) => !this.#dropped.has(id));
    const context = { ...this.#context, time: new RealTime() };
    const run = new ScenarioRun(scenario, { ...this.plan, steps }, context, signal);

    const before = await this.#read();
    await run.play();
    const worldDiff = before && ('failure' in before ? before : await this.#worldDiff(before.world));

    for (const [id, { difference }] of run.requests.observers) if (difference) context.wrong.add(id);
    const failed = failedByItself(run);
    if (failed) this.#drop(failed.id, whyItFailed(failed));
    if (run.requests.blocked) this.#drop(run.requests.blocked.step, `it is ${run.requests.blocked.reversibility}`);
    // An effect that is still on its way would be blamed on a later scenario, so no more are started.
    for (const [id, { left, unobserved }] of run.requests.observers)
      if (left?.certain === false && unobserved) this.#drop(id, unobserved);
    return { run, cell: addFindings(this.#report, run, worldDiff, signal?.aborted === true) };
  }

  async #read(): Promise<{ world: Json } | { failure: string } | undefined> {
    const { observe } = this.options;
    try {
      return observe && { world: await readWorld(observe) };
    } catch (error) {
      return { failure: `observe failed: ${explain(error)}` };
    }
  }

  async #worldDiff(before: Json | undefined): Promise<WorldDiff> {
    const now = await this.#read();
    return now && ('failure' in now ? now : { changes: changesBetween('observe()', before, now.world) });
  }

  /** Drops a step, and each that needs its result. */
  #drop(id: string, reason: string): void {
    if (!this.#dropped.has(id)) this.#dropped.set(id, reason);
    for (const step of this.plan.steps) {
      const needed = referencedSteps(step.args).find((other) => this.#dropped.has(other));
      if (needed && !this.#dropped.has(step.id)) this.#dropped.set(step.id, `it needs the result of ${needed}`);
    }
  }
}

/** Why the fault would test nothing that the tool promises. */
function whyNotApplicable(fault: DrillFault, { call, terms }: Step): string | undefined {
  const repeats = fault === 'deliver-twice' || fault === 'repeat-undo';
  if (call?.reversibility === 'read') return repeats || fault === 'lose-undo-response' ? 'a read' : undefined;
  return repeats && terms.idempotency === 'none' ? 'not sent: no idempotency' : undefined;
}

function verdictOf({ rows, differences, unobserved }: DrillReport): DrillReport['verdict'] {
  if (differences.length > 0) return 'failed';
  if (rows.some(({ cells }) => Object.values(cells).some(({ outcome }) => outcome === 'not-run'))) return 'interrupted';
  return unobserved.length > 0 || rows.length === 0 ? 'incomplete' : 'passed';
}
