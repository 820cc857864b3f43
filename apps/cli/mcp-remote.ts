// A remote MCP server's address and headers. No error here quotes them, since either may hold a credential.
import type { Remote } from '../../toolkits/mcp/remote.js';
import { isHarmless, maskFromNowOn } from '../../contract/secrets/credentials.js';
import { TakebackError } from '../../contract/errors.js';

/** A credential can go in a header of any name, so all but these are masked. */
const PUBLIC_HEADER = /^(accept(-\w+)?|content-type|user-agent|origin|mcp-protocol-version)$/;
/** The other parameters may name a project, and so are part of the tools' target. */
const SECRET_PARAMETER = /auth|token|key|secret|pass|cookie|sig|credential|session|^code$/i;
/** Some services put the token in the path. */
const TOKEN_IN_PATH = /[^/]{32,}/g;

/** MCP clients start their servers without a shell, so `${NAME}` is filled in here. That keeps a token out of `ps`. */
function expanded(text: string): string {
  return text.replace(/\$\{(\w+)\}/g, (_whole, name: string) => {
    const value = process.env[name]?.trim();
    if (value) return value;
    throw new TakebackError('usage', `The variable ${name} is not set. Set it in the MCP client's "env" for takeback.`);
  });
}

/** From `--header 'Name: value'`. */
export function headersOf(lines: string[] = []): [string, string][] {
  return lines.map((line, index) => {
    const colon = line.indexOf(':');
    if (colon > 0) return [line.slice(0, colon).trim(), line.slice(colon + 1)];
    throw new TakebackError('usage', `--header number ${index + 1} has no name. Write it as 'Name: value'.`);
  });
}

export function remoteOf(address: string, given: [string, string][]): Remote {
  const text = expanded(address).trim();
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !['http:', 'https:'].includes(url.protocol))
    throw new TakebackError('usage', "The MCP server's URL must start with https:// or http://, and be complete.");
  if (url.username || url.password)
    throw new TakebackError('usage', "Take the user and password out of the server's URL. Send them in a header.");

  const headers = new Headers();
  for (const [index, [name, template]] of given.entries()) {
    const value = expanded(template);
    try {
      headers.append(name, value);
    } catch {
      throw new TakebackError(
        'usage',
        `Header number ${index + 1} has a character that HTTP does not allow. Remove it.`,
      );
    }
  }
  const secrets = [
    ...[...headers].filter(([name]) => !PUBLIC_HEADER.test(name)),
    ...[...url.searchParams].filter(([name, value]) => SECRET_PARAMETER.test(name) && !isHarmless(name, value)),
  ]
    // A server may quote the token without "Bearer", or one cookie of several.
    .flatMap(([, value]) => [value, value.replace(/^\w+ +/, ''), ...(value.match(/(?<==)[^;]{16,}/g) ?? [])]);
  maskFromNowOn([...secrets, ...(url.pathname.match(TOKEN_IN_PATH) ?? [])]);
  return { url: url.href, headers: Object.fromEntries(headers) };
}
