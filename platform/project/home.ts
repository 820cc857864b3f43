// Finds a project: the folder with a config file or a `.takeback/`.
import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';

export const HOME_NAME = '.takeback';
export const CONFIG_NAMES = ['ts', 'js', 'mjs', 'mts', 'cjs'].map((extension) => `takeback.config.${extension}`);

/** `directory` and each of its parents. */
export function upwardFrom(directory: string): string[] {
  const here = resolve(directory);
  return dirname(here) === here ? [here] : [here, ...upwardFrom(dirname(here))];
}

/** The `.takeback/` of the nearest project. The search ends there: a project further up is another project. */
export function findHome(directory: string): string | undefined {
  const marks = [HOME_NAME, ...CONFIG_NAMES];
  const project = upwardFrom(directory).find((folder) => marks.some((mark) => existsSync(join(folder, mark))));
  return project && join(project, HOME_NAME);
}
