// Authorises a decision when it arrives, and its signatures again before an approved call is sent.
import { createPublicKey, verify } from 'node:crypto';
import { type Approvers, holdsRole, PUBLIC_KEY_PREFIX, rolesOf, whyOwnName } from '../../contract/catalog/approvers.js';
import type { Catalog } from '../../contract/catalog/catalog.js';
import { formatDuration } from '../../contract/common/duration.js';
import type { Proof, Signature } from '../../contract/ledger/ledger.js';
import { hasMask } from '../../contract/secrets/masks.js';
import type { Verdict, VerifyRequest, Work } from '../../contract/protocol/messages.js';
import { REDACTED } from '../../contract/secrets/scrub.js';
import { gateSubject, statement, type RunChain } from '../../contract/protocol/statement.js';
import { excerpt, isPlaceholderName } from '../../contract/common/text.js';
import { refusalText } from '../../contract/wording/refusals.js';

/** An answer to a gate is valid for as long as the gate is open, and any other decision for this long. */
const SIGNATURE_LIFETIME = 15 * 60_000;

function whyNotSigned(approvers: Approvers, by: string, text: string, { value }: Signature): string | undefined {
  const approver = Object.hasOwn(approvers, by) ? approvers[by] : undefined;
  if (!approver) return `${excerpt(by)} is not among the config's approvers`;
  const x = approver.key.slice(PUBLIC_KEY_PREFIX.length);
  const key = createPublicKey({ key: { kty: 'OKP', crv: 'Ed25519', x }, format: 'jwk' });
  return verify(null, Buffer.from(text), key, Buffer.from(value, 'base64url'))
    ? undefined
    : `the signature does not fit: the config has another key for ${by}, or it was made for another decision, or the saga has changed since`;
}

/** This runs in an activity, so a decision that an older worker allowed replays the same way. */
export function authoriseDecision(request: VerifyRequest, catalog: Catalog, now: number): Verdict {
  const { command, guarded, agent, agentFromPlan, subAgents = [] } = request;
  if (isPlaceholderName(command.by)) return { refusal: refusalText({ code: 'placeholder-name' }) };
  const verdict = authoriseSigner(request, catalog, now);
  if ('refusal' in verdict) return verdict;
  // A plan must not be able to shut an approver out by taking their name.
  const ownName =
    guarded &&
    !(agentFromPlan && verdict.signed) &&
    [agent, ...subAgents].map((each) => whyOwnName(command.by, each)).find(Boolean);
  if (ownName) return { refusal: ownName };
  if (command.action === 'resolve' && hasMask(command.result)) {
    const advice = 'give the real value, or leave that field out';
    return { refusal: `its result holds ${REDACTED}, which an undo or a later step would then send; ${advice}` };
  }
  return verdict;
}

function authoriseSigner(request: VerifyRequest, catalog: Catalog, now: number): Verdict {
  const { command, statement: text, guarded, tools } = request;
  const { approvers } = catalog;
  const { by = '', signature, action } = command;
  if (!approvers || (!signature && !guarded)) return { signed: false };
  if (!signature)
    return { refusal: `${action} counts only if an approver signs it; give a credential (--credential FILE)` };
  const refusal = whyNotSigned(approvers, by, text, signature);
  if (refusal) return { refusal };
  if (!('gate' in command) && !(Math.abs(now - Date.parse(signature.at)) <= SIGNATURE_LIFETIME))
    return {
      refusal: `it was signed over ${formatDuration(SIGNATURE_LIFETIME)} from this worker's time; check the clocks, and send it again`,
    };
  for (const [name, recorded] of tools) {
    const entry = catalog.tools.get(name);
    const roles = entry ? rolesOf(entry.tool) : (recorded ?? undefined);
    if (!holdsRole(approvers[by] ?? { key: '' }, roles))
      return { refusal: `${name} takes the role ${roles?.join(' or ')}, which ${by} does not have` };
  }
  return { signed: true };
}

/** How many different approvers, each with one of the roles, have signed for exactly this work. A proof that came with new arguments counts only if it is among `fittingEdits`. */
export function countSigners(
  work: Work,
  workflow: RunChain,
  approvers: Approvers,
  roles: string[] | undefined,
  fittingEdits: Proof[] = [],
): number {
  const { gate = '', proofs = [] } = work.approval ?? {};
  const gated =
    work.kind === 'undo'
      ? { ...work, kind: 'undo' as const, key: work.otherKey ?? '' }
      : { ...work, kind: 'call' as const };
  const good = proofs.filter((proof) => {
    const { by, reason, signature, edit } = proof;
    if (edit && !fittingEdits.includes(proof)) return false;
    const subject = gateSubject(
      edit ? { ...gated, args: edit.replaced.args, fingerprint: edit.replaced.fingerprint } : gated,
    );
    const command = { action: 'approve', gate: edit?.gate ?? gate, by, reason, args: edit?.args } as const;
    const text = statement(workflow, command, subject, signature.at);
    return !whyNotSigned(approvers, by, text, signature) && holdsRole(approvers[by] ?? { key: '' }, roles);
  });
  return new Set(good.map(({ by }) => by)).size;
}
