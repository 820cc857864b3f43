// One tool for each shape of API. Each declares what is true of its provider, and no more.
import { activityInfo, CompleteAsyncError } from '@temporalio/activity';
import { activityTool, AlreadyDone, deferred, defineTool, Refused } from 'takeback';
import { http } from 'takeback/http';
import { providerAt, queryOf } from '../api.js';
import { RETRY } from '../terms.js';
import {
  PLAIN_QUEUE,
  PLAIN_SETTLE_WITHIN,
  PLAIN_TIMEOUT,
  SETTLE_WITHIN,
  SLOW_SETTLE_WITHIN,
  TIMEOUT,
} from './terms.js';

const ROWS = [1, 2, 3, 4, 5, 6];
const COMMON = { input: { type: 'object' }, reversibility: 'compensable', retry: RETRY };

const settleWithinOf = ({ args }) => (args.mode === 'slow' ? SLOW_SETTLE_WITHIN : SETTLE_WITHIN);
const without = (rows, done) => rows.filter((row) => !done?.rows.includes(row));

function onError({ status, message }) {
  if (status === 402) return new Refused(message);
  if (status === 409) return new AlreadyDone(message, { result: null });
}

/** Only a batch's own `run` can say that it wrote no row. */
const refuse = (error) => Promise.reject(onError(error) ?? error);

const onFailure = ({ type, message }) => (type === 'OutOfStock' ? new Refused(message) : undefined);

function ownTools(ask) {
  const writes = { run: (context) => ask('call', context), undo: (context) => ask('undo', context) };
  const reads = {
    lookup: (context) => ask('find', context).then((result) => result && { result }),
    verifyUndo: async (context) => (await ask('find', context)) !== null,
  };
  const startJob = (op) => async (context) => {
    await ask(op, context, { token: context.completionToken });
    return deferred({ within: context.args.expires === op ? '3s' : '2m' });
  };
  const handOut = (op) => async (context) => {
    const answer = await ask(op, context, { taskToken: activityInfo().base64TaskToken });
    if (answer.queued) throw new CompleteAsyncError();
    return answer;
  };
  const jobs = { run: startJob('call'), undo: startJob('undo') };
  const poll = (context) => ask('job', context).then((job) => (job?.working ? deferred({ within: '2m' }) : job));
  const batch = {
    output: { type: 'object' },
    run: (context) =>
      ask('call', context, { rows: without(ROWS, context.done), restKey: context.restKey }).catch(refuse),
    undo: (context) =>
      ask('undo', context, { rows: without(context.result.rows, context.done), restKey: context.restKey }),
  };
  const batchReads = {
    async lookup(context) {
      const found = await ask('find', context);
      return found && (found.rows.length < ROWS.length ? { partly: found } : { result: found });
    },
    async verifyUndo(context) {
      const found = await ask('find', context);
      return found !== null && (found.rows.length === context.result.rows.length || { partly: found });
    },
  };
  return {
    webhook: { ...jobs, idempotency: 'key' },
    taskToken: { run: handOut('call'), undo: handOut('undo'), idempotency: 'key' },
    polled: {
      ...jobs,
      lookup: poll,
      verifyUndo: (context) => poll(context).then((job) => (job?.result ? true : (job ?? false))),
    },
    batch: { ...batch, ...batchReads, resumable: true },
    batchKeys: { ...batch, ...batchReads, resumable: true, idempotency: 'key', retry: { ...RETRY, attempts: 4 } },
    batchNotResumable: { ...batch, lookup: batchReads.lookup, verifyUndo: reads.verifyUndo },
    batchNoLookup: { ...batch, resumable: true },
    perCall: {
      ...writes,
      ...reads,
      idempotency: ({ args }) => (args.mode === 'keyed' ? 'key' : 'none'),
      settleWithin: settleWithinOf,
    },
    slowRead: { ...writes, ...reads, settleWithin: undefined, retry: undefined },
    refund409: { ...writes, idempotency: 'natural' },
    upsert: {
      idempotency: 'natural',
      snapshot: (context) => ask('read', context),
      intended: () => 'new',
      run: (context) => ask('call', context, { value: 'new' }),
      undo: (context) => ask('undo', context, { value: context.before }),
    },
    declined: { ...writes, ...reads },
  };
}

function activityTools(ask) {
  const common = { ...COMMON, taskQueue: PLAIN_QUEUE, timeout: PLAIN_TIMEOUT, onError: onFailure };
  const activities = { activity: 'reserve', undoActivity: 'release' };
  return Object.entries({
    // With a timeout over 30 s, a slow activity defers its step.
    activityKeys: { idempotency: 'key', timeout: '31s' },
    activityLookup: {
      lookupActivity: 'findReservation',
      verifyUndo: async (context) => (await ask('find', context)) !== null,
      settleWithin: PLAIN_SETTLE_WITHIN,
    },
    activityNeither: {},
  }).map(([name, more]) => activityTool({ name, ...common, ...activities, ...more }));
}

/** The HTTP toolkit follows the `Location` of a 202. */
function restTools(origin, worker) {
  const queryFor =
    (op) =>
    ({ args, key, notAfter }) =>
      queryOf({ ...args, op, key, worker, notAfter });
  const restJob = {
    input: COMMON.input,
    retry: RETRY,
    timeout: TIMEOUT,
    idempotency: 'key',
    method: 'POST',
    path: '/machines',
    query: queryFor('call'),
    undo: { method: 'DELETE', path: '/machines/{result.id}', query: queryFor('undo') },
  };
  return http({ origin, calls: { restJob } });
}

export function toolsOf(url, worker) {
  const provider = providerAt(url, worker);
  function ask(op, context, more) {
    const { key, args, signal, notAfter } = context;
    const deadline = args.tool === 'slowRead' ? undefined : Number(notAfter) + settleWithinOf(context);
    return provider({ ...args, op, key, deadline, ...more }, { signal, notAfter });
  }
  const common = { ...COMMON, timeout: TIMEOUT, settleWithin: SETTLE_WITHIN, onError };
  return [
    ...Object.entries(ownTools(ask)).map(([name, tool]) => defineTool({ name, ...common, ...tool })),
    ...activityTools(ask),
    ...restTools(url, worker),
  ];
}
