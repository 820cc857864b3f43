// A token is a JWT that says who is acting. None carries an operator's power.
import { errors, jwtVerify, SignJWT } from 'jose';
import { z } from 'zod';
import { type Duration, parseDuration } from '../../contract/common/duration.js';
import { TakebackError } from '../../contract/errors.js';
import { readIdentity } from '../../contract/protocol/identity.js';
import type { Identity } from '../../contract/ledger/ledger.js';
import { ApiError, faultsOf } from './errors.js';
import { treeId } from './schemas.js';
import { type SecretOptions, signingKey } from './secret.js';

/** An `agent` token acts. A `confirm` token gives the end user's answers, and an `events` token reads events. Neither does anything else. */
export type Purpose = 'agent' | 'confirm' | 'events';

export interface TokenClaims extends Identity {
  agent: string;
  /** The only saga, or branch of one, that it has access to. */
  saga?: string;
  /** The default is `agent`. */
  purpose?: Purpose;
  /** The default is never. */
  expiresIn?: Duration;
}

export interface Bearer {
  identity: Identity;
  saga?: string;
  purpose: Purpose;
  /** In milliseconds since 1970. */
  expiresAt?: number;
}

const ISSUER = 'takeback';

const scope = z.object({
  agent: z.string(),
  saga: treeId.optional(),
  purpose: z.enum(['agent', 'confirm', 'events']).default('agent'),
});

/** A mistyped claim is refused: the token would allow more than was meant. */
function bearerOf({ saga, purpose, ...who }: Record<string, unknown>): Bearer {
  const { identity, faults } = readIdentity(who);
  const parsed = scope.safeParse({ agent: who.agent, saga, purpose });
  if (parsed.success && faults.length === 0) return { identity, saga: parsed.data.saga, purpose: parsed.data.purpose };
  throw new TakebackError('usage', 'No token can be made of this.', {
    faults: parsed.success ? faults : faultsOf(parsed.error),
  });
}

export async function mintToken({ expiresIn, ...claims }: TokenClaims, options: SecretOptions = {}): Promise<string> {
  const { identity, saga, purpose } = bearerOf(claims);
  const lifetime = parseDuration(expiresIn);
  if (expiresIn !== undefined && !lifetime)
    throw new TakebackError('usage', 'A token\'s expiry is a duration above zero, such as "15m" or "30d".');
  const token = new SignJWT({ sub: identity.agent, user: identity.user, context: identity.context, saga })
    .setProtectedHeader({ alg: 'HS256', typ: 'JWT' })
    .setIssuer(ISSUER)
    .setAudience(purpose);
  if (lifetime) token.setExpirationTime(Math.ceil((Date.now() + lifetime) / 1000));
  return token.sign(signingKey(options));
}

export async function authenticate(header: string | undefined, key: Uint8Array): Promise<Bearer> {
  const [, token] = /^Bearer +(\S+)$/i.exec(header ?? '') ?? [];
  if (!token) throw new ApiError('unauthorized', 'The request has no bearer token.');
  try {
    const { payload } = await jwtVerify(token, key, { algorithms: ['HS256'], issuer: ISSUER, requiredClaims: ['aud'] });
    const { sub: agent, aud: purpose, user, context, saga, exp } = payload;
    return { ...bearerOf({ agent, user, context, saga, purpose }), expiresAt: exp && exp * 1000 };
  } catch (error) {
    const why = error instanceof errors.JWTExpired ? 'has expired' : 'is not valid for this server';
    throw new ApiError('unauthorized', `The token ${why}.`);
  }
}
