import { setTimeout as sleep } from 'node:timers/promises';
import type { Client, Connection } from '@temporalio/client';
import { SEARCH_ATTRIBUTES } from '../contract/protocol/names.js';
import { shellWord } from '../contract/common/text.js';
import { GRPC, grpcCode, grpcReason } from '../platform/temporal/connect.js';

type Name = keyof typeof SEARCH_ATTRIBUTES;

interface SearchAttributeReport {
  /** Every attribute exists with its type. A saga that set any other would stall. */
  ready: boolean;
  /** What is wrong with each of the others, and the command that fixes it. */
  missing: { name: string; type: string; reason: string; command: string }[];
}

const NAMES = Object.keys(SEARCH_ATTRIBUTES) as Name[];
/** Temporal's `IndexedValueType`, in the order of its numbers. */
const TYPES = ['Unspecified', 'Text', 'Keyword', 'Int', 'Double', 'Bool', 'Datetime', 'KeywordList'];
const CALL_TIMEOUT = 10_000;
const PROPAGATION_TIMEOUT = 15_000;
const ABSENT = 'it is not registered';

/** Registers the search attributes that the namespace lacks, or with `checkOnly` only reports them. Never throws. */
export async function ensureSearchAttributes(
  client: Client,
  { checkOnly = false }: { checkOnly?: boolean } = {},
): Promise<SearchAttributeReport> {
  const { namespace } = client.options;
  const { operatorService } = client.connection as Connection;
  const call = <T>(request: () => Promise<T>): Promise<T> => client.withDeadline(Date.now() + CALL_TIMEOUT, request);
  const listTypes = (): Promise<Record<string, number> | undefined> =>
    call(() => operatorService.listSearchAttributes({ namespace })).then(
      ({ customAttributes }) => customAttributes,
      () => undefined,
    );
  /** Why a query cannot use the attribute, if it cannot. Temporal Cloud closes the operator service, but allows this. */
  const probe = (name: Name): Promise<string | undefined> =>
    call(() => client.workflowService.countWorkflowExecutions({ namespace, query: `${name} = 'takeback'` })).then(
      () => undefined,
      (error) => (grpcCode(error) === GRPC.invalidArgument ? ABSENT : `it cannot be checked (${grpcReason(error)})`),
    );

  let types = await listTypes();
  const reasons = new Map<Name, string | undefined>();
  for (const name of NAMES) reasons.set(name, types ? (name in types ? undefined : ABSENT) : await probe(name));

  const absent = checkOnly ? [] : NAMES.filter((name) => reasons.get(name) === ABSENT);
  if (absent.length > 0) {
    const searchAttributes = Object.fromEntries(absent.map((name) => [name, TYPES.indexOf(SEARCH_ATTRIBUTES[name])]));
    const refusal = await call(() => operatorService.addSearchAttributes({ namespace, searchAttributes })).then(
      () => undefined,
      grpcReason,
    );
    // A new attribute takes a moment to reach the server's caches. After a refusal, another worker may have added it.
    const deadline = Date.now() + (refusal ? 0 : PROPAGATION_TIMEOUT);
    for (const name of absent) {
      let reason;
      while ((reason = await probe(name)) === ABSENT && Date.now() < deadline) await sleep(200);
      reasons.set(name, reason && refusal ? `it could not be registered (${refusal})` : reason);
    }
    types = await listTypes();
  }

  const missing = NAMES.flatMap((name) => {
    const type = SEARCH_ATTRIBUTES[name];
    const command = (verb: string): string =>
      `temporal operator search-attribute ${verb} --namespace ${shellWord(namespace)} --name ${name}`;
    const create = `${command('create')} --type ${type}`;
    const actual = types?.[name];
    if (actual !== undefined && TYPES[actual] !== type) {
      const reason = `it has the type ${TYPES[actual]}, not ${type}`;
      return [{ name, type, reason, command: `${command('remove')} && ${create}` }];
    }
    const reason = reasons.get(name);
    return reason ? [{ name, type, reason, command: create }] : [];
  });
  return { ready: missing.length === 0, missing };
}
