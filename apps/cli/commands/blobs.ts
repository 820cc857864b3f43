import { type Amount, collect } from '../../../platform/blobs/collect.js';
import { namespaceIdOf, openStore } from '../../../platform/blobs/locate.js';
import { needsIn } from '../../../platform/blobs/needs.js';
import { sealedStore } from '../../../platform/blobs/sealed.js';
import { readKeys } from '../../../platform/codec/keys.js';
import { messageOf, TakebackError } from '../../../contract/errors.js';
import { formatBytes } from '../../../contract/limits.js';
import { oneLine, plural } from '../../../contract/common/text.js';
import { loadConfig } from '../../../workers/load-config.js';
import { EXIT } from '../exit.js';
import { print, printJson } from '../output.js';
import { plainCommand } from '../render/command.js';
import { bold, fields } from '../render/style.js';
import { withClient, type Options } from '../session.js';

const describe = ({ blobs, bytes }: Amount): string => `${plural(blobs, 'blob')}, ${formatBytes(bytes)}`;

export default async function blobs(options: Options & { collect?: boolean }): Promise<number> {
  const { config, directory } = await loadConfig(options.config);
  const store = sealedStore(openStore(config.blobs, directory), readKeys(config.encryptionKeys));
  return withClient(options, async ({ takeback: { temporal } }) => {
    const needs = needsIn(temporal, await namespaceIdOf(temporal));
    const report = await collect(store, needs, { dryRun: !options.collect }).catch((cause: unknown) => {
      const problem = `The blob store ${store.location} failed (${messageOf(cause)}).`;
      throw new TakebackError('no-store', `${problem} Check \`blobs\` in the config, and its permissions.`, { cause });
    });
    const { held, expired, sagasElsewhere, doubts } = report;
    printJson({ ...report, collected: options.collect === true });
    print(
      bold(oneLine(store.location)),
      fields({
        held: describe(held),
        [options.collect ? 'deleted' : 'expired']: describe(expired),
        'kept for': sagasElsewhere > 0 ? `${plural(sagasElsewhere, 'saga')} of other servers or namespaces` : undefined,
        doubts: doubts.map(oneLine),
      }),
      !options.collect && expired.blobs > 0
        ? [`To delete them now: ${plainCommand('blobs', undefined, '--collect')}`]
        : [],
    );
    return doubts.length > 0 ? EXIT.failed : EXIT.ok;
  });
}
