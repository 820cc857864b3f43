// History holds a tool's secrets, because an undo needs them. On a shared server they must be encrypted there.
import type { Client } from '@temporalio/client';
import type { Catalog } from '../contract/catalog/catalog.js';
import { keysOf } from '../platform/codec/codec.js';
import { TakebackError } from '../contract/errors.js';
import { KEYS_SETTING } from '../platform/codec/keys.js';
import { homeServedAt } from '../platform/temporal/target.js';
import { fewOf } from '../contract/common/text.js';

/** For a client that the user connected: whether it reaches the embedded server of the project around us. */
export function reachesEmbedded({ connection }: Client): boolean {
  const { address = '' } = (connection as { options?: { address?: string } }).options ?? {};
  return homeServedAt({ address, namespace: 'default' }, '.') !== undefined;
}

export function requireKeyForSecrets(catalog: Catalog, client: Client): void {
  const names = [...catalog.tools.values()].flatMap(({ tool }) => (tool.secrets?.length ? [tool.name] : []));
  if (names.length === 0 || catalog.allowUnencryptedSecrets || keysOf(client)) return;
  throw new TakebackError(
    'invalid-config',
    `${fewOf(names)} ${names.length > 1 ? 'declare' : 'declares'} secrets, and with no encryption key Temporal's history would hold them in clear. ` +
      `Set ${KEYS_SETTING}="k1:$(openssl rand -base64 32)" once, and give that value to every worker and client. ` +
      'To do without, put `allowUnencryptedSecrets: true` in the config. The worker was not started.',
  );
}
