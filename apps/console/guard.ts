// Who may talk to the console. The token travels in a header and never in a cookie, so no other site can use it.
import { randomBytes } from 'node:crypto';
import { localhostAllowedHostnames, validateHostHeader } from '@modelcontextprotocol/server';
import type { MiddlewareHandler } from 'hono';
import { secureHeaders } from 'hono/secure-headers';
import { timingSafeEqual } from 'hono/utils/buffer';
import { TakebackError } from '../../contract/errors.js';
import { excerpt } from '../../contract/common/text.js';
import { ApiError } from '../api/errors.js';

export function consoleToken(given = process.env.TAKEBACK_CONSOLE_TOKEN): string {
  if (!given) return randomBytes(32).toString('base64url');
  if (/^[\w-]{32,200}$/.test(given.trim())) return given.trim();
  throw new TakebackError(
    'usage',
    'TAKEBACK_CONSOLE_TOKEN must hold 32 to 200 letters, digits, - or _. `openssl rand -hex 32` makes a good token.',
  );
}

/** The names that `Host` may have, as a browser spells them. */
export function hostNames(names: string[]): string[] {
  const spelled = names.map((name) => {
    const url = `http://${/:.*:/.test(name) && !name.startsWith('[') ? `[${name}]` : name}`;
    if (/^[^\s/*?#@]+$/.test(name) && !/:\d*$/.test(url) && URL.canParse(url)) return new URL(url).hostname;
    throw new TakebackError(
      'usage',
      `Expected a host such as ops.example.com, with no scheme, port or wildcard, got ${excerpt(name)}.`,
    );
  });
  return [...localhostAllowedHostnames(), ...spelled];
}

export const strictHeaders = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: ["'none'"],
    scriptSrc: ["'self'"],
    styleSrc: ["'self'"],
    imgSrc: ["'self'"],
    connectSrc: ["'self'"],
    baseUri: ["'none'"],
    formAction: ["'none'"],
    frameAncestors: ["'none'"],
    requireTrustedTypesFor: ["'script'"],
    trustedTypes: ["'none'"],
  },
  xFrameOptions: 'DENY',
  // That is up to the TLS proxy.
  strictTransportSecurity: false,
});

/** Stops DNS rebinding: a page whose name now resolves to this address still sends that name. */
export function knownHost(names: string[]): MiddlewareHandler {
  return (c, next) => {
    if (validateHostHeader(c.req.header('Host'), names).ok) return next();
    throw new ApiError(
      'forbidden',
      'The console does not go by this name. To allow it, start it with --allow-host NAME.',
    );
  };
}

/** The port counts: another server on this machine is another site. */
export const sameOrigin: MiddlewareHandler = (c, next) => {
  const site = c.req.header('Sec-Fetch-Site') ?? 'same-origin';
  const origin = c.req.header('Origin');
  const own = ['http', 'https'].map((scheme) => `${scheme}://${c.req.header('Host')}`);
  if (site === 'same-origin' && (origin === undefined || own.includes(origin))) return next();
  throw new ApiError('forbidden', 'The console takes requests from its own page only.');
};

export function holdsToken(token: string): MiddlewareHandler {
  return async (c, next) => {
    if (await timingSafeEqual(c.req.header('Authorization') ?? '', `Bearer ${token}`)) return next();
    throw new ApiError('unauthorized', 'Open the link that the console printed when it started.');
  };
}
