// A user's own worker on a private embedded server. Its sagas are private, and the user's workflows stay as they were.
import { Client } from '@temporalio/client';
import { type DataConverter, defaultPayloadConverter, type Payload } from '@temporalio/common';
import { isObject } from '../../contract/common/json.js';
import { WORKFLOWS } from '../../contract/protocol/names.js';
import { configuredKeysOf, converterFor, isOurCodec, keysOf, projectKeyOf } from '../../platform/codec/codec.js';
import { unlessGone } from '../../platform/history/fetch.js';
import { readProjectKey } from '../../platform/project/key.js';
import { homeServedAt } from '../../platform/temporal/target.js';
import { guardingConverter } from './codec.js';

const REMEMBERED_SAGAS = 10_000;
/** Of a step, or of a nested saga's start, step or end. */
const DIGEST = /^call-\d+$|^(call-\d+|branch|end) .*~~/s;
const OUR_TYPES: unknown[] = Object.values(WORKFLOWS);

function fieldsOf(payload: Payload | undefined): Record<string, unknown> {
  try {
    const value: unknown = payload && defaultPayloadConverter.fromPayload(payload);
    return isObject(value) ? value : {};
  } catch {
    return {};
  }
}

/** What `saga()` and its child send each other outside the child: the child's input, and its answer to a step. */
function isBetweenSagaAndParent(payloads: Payload[]): boolean {
  const { digest } = fieldsOf(payloads[0]);
  return 'keepUndoFor' in fieldsOf(payloads[1]) || (typeof digest === 'string' && DIGEST.test(digest));
}

/** A client with the project's key, and the worker's converter. Nothing if `given` is connected to another server. */
export function privately(given: Client): { client: Client; dataConverter: DataConverter } | undefined {
  const { connection, options } = given;
  const { namespace } = options;
  const { address = '' } = (connection as { options?: { address?: string } }).options ?? {};
  const home = homeServedAt({ address, namespace }, '.');
  const project = projectKeyOf(given) ?? (home === undefined ? undefined : readProjectKey(home));
  if (!project) return undefined;
  const dataConverter = converterFor(configuredKeysOf(given), undefined, project);
  const client = new Client({ connection, namespace, dataConverter });

  // Only a yes is remembered: a saga may take the id of a workflow that has closed.
  const sagas = new Set<string>();
  async function guards(payloads: Payload[], workflowId: string | undefined): Promise<boolean> {
    if (workflowId === undefined) return false;
    if (sagas.has(workflowId) || isBetweenSagaAndParent(payloads)) return true;
    const request = { namespace, execution: { workflowId } };
    const found = await unlessGone(client.workflowService.describeWorkflowExecution(request));
    if (!OUR_TYPES.includes(found?.workflowExecutionInfo?.type?.name)) return false;
    if (sagas.size >= REMEMBERED_SAGAS) sagas.clear();
    sagas.add(workflowId);
    return true;
  }

  const ours = guardingConverter(client, project, { guards, encrypts: keysOf(given) ? () => true : guards });
  const theirs = options.dataConverter.payloadCodecs?.filter((codec) => !isOurCodec(codec)) ?? [];
  return {
    client,
    dataConverter: { ...ours, ...options.dataConverter, payloadCodecs: [...(ours.payloadCodecs ?? []), ...theirs] },
  };
}
