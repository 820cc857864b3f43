// An approval that came with new arguments was signed before they were checked. It counts only for the call that they give.
import { type Json, sameJson } from '../../contract/common/json.js';
import type { Proof } from '../../contract/ledger/ledger.js';
import { unpackValue } from '../../platform/blobs/values.js';
import { editedArguments } from '../hooks/arguments.js';
import type { Invocation } from '../hooks/invocation.js';

/** The proofs whose edit, made again here, gives exactly the arguments that are about to be sent. */
export async function fittingEdits({ work, job, entry, host }: Invocation): Promise<Proof[]> {
  const whole = (value: Json): Promise<Json> => unpackValue(host.store, value);
  const fitting: Proof[] = [];
  for (const proof of job.stored.approval?.proofs ?? []) {
    if (!proof.edit || work.kind !== 'run') continue;
    const { args, replaced } = proof.edit;
    const edit = { args, shownArgs: await whole(replaced.shownArgs) };
    const edited = await editedArguments(edit, await whole(replaced.args), entry);
    if ('args' in edited && sameJson(edited.args, work.args)) fitting.push(proof);
  }
  return fitting;
}
