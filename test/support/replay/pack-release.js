// `node test/support/replay/pack-release.js COMMIT NAME` saves a release's worker and client for upgrade.test.js, which then needs no git history.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { gzipSync } from 'node:zlib';
import { build } from 'esbuild';

const EXPORTS = ['.', './client', './embedded', './operator'];

const [commit, name] = process.argv.slice(2);
if (!name) throw new Error('Usage: node test/support/replay/pack-release.js COMMIT NAME');
const source = mkdtempSync(join(tmpdir(), 'takeback-release-'));
try {
  execFileSync('tar', ['-x', '-C', source], {
    input: execFileSync('git', ['archive', commit], { maxBuffer: 1 << 28 }),
  });
  const { version, dependencies, exports } = JSON.parse(readFileSync(join(source, 'package.json'), 'utf8'));
  const compile = async (entryPoints, options) => {
    const fixed = {
      bundle: true,
      packages: 'external',
      format: 'esm',
      platform: 'node',
      target: 'node20',
      write: false,
    };
    const places = { absWorkingDir: source, outbase: source, outdir: join(source, 'dist') };
    return (await build({ entryPoints, ...fixed, ...places, ...options })).outputFiles;
  };
  const entries = EXPORTS.map((path) => exports[path].default.replace(/^\.\/dist\/(.*)\.js$/, '$1.ts'));
  const compiled = [
    // The worker looks for this folder when it hashes its workflow code.
    ...(await compile(entries, { splitting: true, chunkNames: 'contract/[name]-[hash]' })),
    ...(await compile(['workflows/index.ts', 'workflows/payloads.ts'])),
  ];
  const manifest = { name: 'takeback', version, commit, type: 'module', dependencies, exports };
  const files = Object.fromEntries(compiled.map(({ path, text }) => [relative(source, path), text]));
  const packed = gzipSync(JSON.stringify({ 'package.json': JSON.stringify(manifest), ...files }), { level: 9 });
  writeFileSync(new URL(`releases/${name}.json.gz`, import.meta.url), packed);
} finally {
  rmSync(source, { recursive: true });
}
