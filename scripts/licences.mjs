import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** The licence of each library that one of these files belongs to. */
export function licencesOf(paths) {
  const folders = paths.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []);
  const notices = [...new Set(folders)].map((folder) => {
    const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
    return `${folder.split('node_modules/').at(-1)}\n\n${readFileSync(join(folder, file), 'utf8')}`;
  });
  return notices.join('\n\n');
}
