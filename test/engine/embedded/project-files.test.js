// What a project on the embedded server keeps on disk: its key's mode, and its console's port.
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { consolePort, consoleUrl, rememberConsole } from '../../../dist/platform/project/console-address.js';
import { makeProjectKey, protectProjectKey } from '../../../dist/platform/project/key.js';

function folder() {
  const path = fs.mkdtempSync(join(tmpdir(), 'takeback-home-'));
  onTestFinished(() => fs.rmSync(path, { recursive: true, force: true }));
  return path;
}

test('on a volume that refuses chmod, only a key that others can read stops the server', () => {
  const [home, { chmodSync, statSync }] = [folder(), fs];
  makeProjectKey(home);
  vi.spyOn(fs, 'chmodSync').mockImplementation(() => {
    throw new Error('EPERM: operation not permitted');
  });
  // The folder for temporary files may itself be private.
  vi.spyOn(fs, 'statSync').mockImplementation((path) =>
    path.includes('takeback-home-') ? statSync(path) : { mode: 0o755 },
  );
  syncBuiltinESMExports();
  onTestFinished(() => (vi.restoreAllMocks(), syncBuiltinESMExports()));
  const withModes = (folderMode, keyMode) => () => {
    chmodSync(home, folderMode);
    chmodSync(join(home, 'key.json'), keyMode);
    protectProjectKey(home);
  };
  expect(withModes(0o755, 0o600)).not.toThrow();
  expect(withModes(0o700, 0o644)).not.toThrow();
  expect(withModes(0o755, 0o644)).toThrow(/Other accounts can read .*key\.json.*EPERM.*mount the volume/);
});

test("a project's links never lead to the port of another's console", () => {
  vi.stubEnv('TAKEBACK_CACHE_DIR', folder());
  onTestFinished(() => void vi.unstubAllEnvs());
  const [one, other] = [{ home: folder() }, { home: folder() }];
  expect([one, other].map(consoleUrl)).toEqual(['http://127.0.0.1:7255', 'http://127.0.0.1:7300']);
  expect([other, one].map(consolePort)).toEqual([7300, 7255]);

  rememberConsole(one, 'http://127.0.0.1:9000/#token=hush');
  expect(consoleUrl(one)).toBe('http://127.0.0.1:9000');
  rememberConsole(other, 'http://127.0.0.1:9000');
  expect([one, other].map(consoleUrl)).toEqual(['http://127.0.0.1:7255', 'http://127.0.0.1:9000']);

  fs.rmSync(one.home, { recursive: true });
  expect([other, { home: folder() }].map(consolePort)).toEqual([7300, 7255]);
});
