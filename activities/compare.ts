// Reads a stuck step's state for a person who has to judge it. It calls only hooks that read, and takes no lock.
import type { Json } from '../contract/common/json.js';
import { type Comparison, jsonPart } from '../contract/ledger/comparison.js';
import type { Ledger } from '../contract/ledger/ledger.js';
import type { CompareAnswer, CompareRequest } from '../contract/protocol/compare.js';
import { scrubbingClips } from '../contract/secrets/clipping.js';
import { scrubAll, scrubberOf } from '../contract/secrets/redact.js';
import { compareParts } from '../platform/compare/index.js';
import { workFor } from '../workflows/machine/index.js';
import { explain } from './hooks/failure.js';
import { Invocation, type Job } from './hooks/invocation.js';
import { unpackWork } from './hooks/stored-values.js';
import type { Host } from './host.js';
import { createJob } from './perform.js';
import type { Task } from './ports.js';
import { missingTool } from './routing.js';

export async function compareStep({ run, step: id }: CompareRequest, host: Host, task: Task): Promise<CompareAnswer> {
  const ledger = await host.workflows.readLedger(run);
  const step = ledger.steps.find((each) => each.id === id);
  if (!step || !(step.live?.stuck ?? ledger.stuck?.step === id)) return { problem: 'the step is not stuck' };
  const work = workFor('verify', ledger, step, host.clock.now());
  const declined = missingTool(host.catalog, work.tool, work.target ?? '', task.taskQueue);
  if (declined) return { declined };
  const job = createJob(work, host, task, host.logger.child({ saga: ledger.id, step: id, tool: step.tool }));
  return scrubbingClips(job.secrets.text, () =>
    readAndCompare(job, ledger).then(
      (comparison) => ({ comparison }),
      (error: unknown) => ({ problem: job.secrets.text(explain(error)) }),
    ),
  );
}

async function readAndCompare(job: Job, ledger: Ledger): Promise<Comparison> {
  const { host, secrets, blobs } = job;
  const work = await unpackWork(job.stored, host.store);
  const { before, after, result, otherKey: key = work.key } = work;
  secrets.learn('snapshot', [before, after]);
  secrets.learn('result', result);
  const entry = host.catalog.tools.get(work.tool);
  const parsed = await entry?.input.parse(work.args);
  if (!entry || !parsed || 'faults' in parsed) throw new Error("the recorded arguments do not fit this worker's tool");

  const invocation = new Invocation(job, work, entry, parsed.value);
  const readAt = new Date(host.clock.now()).toISOString();
  const snapshot = await invocation.snapshot(result);
  if (!snapshot) throw new Error(`${work.tool} has no snapshot`);
  const now = snapshot.blind ? undefined : snapshot.state;
  // This comes after the snapshot. If the state changes in between, a forced undo finds that it is not `seen`, and stops.
  const parts = await invocation.call((context) =>
    entry.tool.stateParts?.({ ...context, key, ...structuredClone({ before, after, result, now }) }),
  );
  const ofSaga = scrubberOf(ledger);
  const maskText = (text: string): string => ofSaga.exact(secrets.text(text));
  const compared = await compareParts(parts ?? { parts: [jsonPart('The state', [before, after, now])] }, {
    maskText(text) {
      // A file may be JSON with the tool's secret fields in it.
      secrets.learn('snapshot', text);
      return maskText(text);
    },
    maskState: (state: Json) => scrubAll(secrets.hide('snapshot', state), maskText),
    readBlob: (ref) => blobs.read(ref),
    openBlob: (ref) => blobs.open(ref),
    hasSecretFields: Boolean(entry.tool.secrets?.length),
  });
  // As the undo stores a state that it finds, so that it can compare with this one.
  const stored = now === undefined ? undefined : await blobs.put(JSON.stringify({ salt: host.uuid(), state: now }));
  return { step: work.step, readAt, seen: stored?.$blob, ...compared };
}
