// What each release stored, in a folder of test/fixtures.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const FIXTURES = fileURLToPath(new URL('../../fixtures', import.meta.url));

/** The oldest comes first. */
export const releases = readdirSync(FIXTURES).sort((a, b) => a.slice(1) - b.slice(1));
export const pathIn = (release, ...path) => join(FIXTURES, release, ...path);
export const load = (release, ...path) => JSON.parse(readFileSync(pathIn(release, ...path), 'utf8'));
export const loadAll = (release, folder) =>
  readdirSync(pathIn(release, folder)).map((file) => ({ name: `${release}/${file}`, ...load(release, folder, file) }));

/** The release whose fixtures this run adds, if any. */
export const recording = process.env.RECORD_FIXTURES;

export function save(path, value) {
  mkdirSync(dirname(pathIn(recording, path)), { recursive: true });
  writeFileSync(pathIn(recording, path), `${JSON.stringify(value)}\n`);
}

/** It protects nothing but the fixtures. */
export const KEYS = `fixtures:${'00'.repeat(32)}`;

/** Workflows of a user's own, which call `saga()`. */
export const OWN_WORKFLOWS = fileURLToPath(new URL('../../../examples/temporal/workflows.js', import.meta.url));
