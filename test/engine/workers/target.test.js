import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { configuredTarget } from '../../../platform/temporal/target.ts';
import { folderWith } from '../../support/embedded/processes.js';

const PROFILES = `
[profile.default]
address = "127.0.0.1:1001"
[profile.prod]
address = "127.0.0.1:1002"
namespace = "payments"
api_key = "secret"
[profile.bare]
namespace = "payments"
`;

function target({ toml = '', options, ...env }) {
  vi.unstubAllEnvs();
  env.TEMPORAL_CONFIG_FILE ??= join(folderWith({ 'temporal.toml': toml }), 'temporal.toml');
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  return configuredTarget(options);
}

afterEach(() => vi.unstubAllEnvs());

test('options win over the environment, and the environment over a profile', () => {
  expect(target({ toml: PROFILES })).toEqual({ address: '127.0.0.1:1001', namespace: 'default', source: 'profile' });
  const prod = { toml: PROFILES, TEMPORAL_PROFILE: 'prod' };
  expect(target(prod)).toMatchObject({ address: '127.0.0.1:1002', namespace: 'payments', apiKey: 'secret', tls: true });
  expect(target({ ...prod, TEMPORAL_ADDRESS: '[::1]:1003', TAKEBACK_UI_URL: 'http://127.0.0.1:1/' })).toMatchObject({
    address: '[::1]:1003',
    namespace: 'payments',
    uiUrl: 'http://127.0.0.1:1',
    source: 'environment',
  });
  expect(target({ ...prod, options: { namespace: 'other' } })).toMatchObject({ namespace: 'other', apiKey: 'secret' });
});

test("an address in code is never sent the environment's key", () => {
  expect(target({ TEMPORAL_API_KEY: 'secret', options: { address: '127.0.0.1:1004' } })).toEqual({
    address: '127.0.0.1:1004',
    namespace: 'default',
    source: 'options',
  });
});

test('with no address, or an empty one, nothing is configured', () => {
  expect(target({ TEMPORAL_ADDRESS: '', TEMPORAL_NAMESPACE: 'payments' })).toBeUndefined();
});

test.each([
  ['a BOM and CRLF', `\ufeff${PROFILES.replaceAll('\n', '\r\n')}`],
  ['UTF-16', Buffer.from(`\ufeff${PROFILES}`, 'utf16le')],
])('profiles saved with %s read the same', (_, toml) => {
  expect(target({ toml, TEMPORAL_PROFILE: 'prod' })).toEqual(target({ toml: PROFILES, TEMPORAL_PROFILE: 'prod' }));
});

const TEMPORAL_ADDRESS = '127.0.0.1:1';
test.each([
  [/no profile "staging"/, { toml: PROFILES, TEMPORAL_PROFILE: 'staging' }],
  [/no profile "staging"/, { options: { profile: 'staging' } }],
  [/"bare" has no address/, { toml: PROFILES, TEMPORAL_PROFILE: 'bare' }],
  [/absent\.toml, which does not exist/, { TEMPORAL_CONFIG_FILE: 'absent.toml' }],
  [/temporal\.toml, line 2: (?![^]*secret)/, { toml: '[profile.default]\napi_key = "secret' }],
  [/must be host:port/, { TEMPORAL_ADDRESS: 'http://127.0.0.1:7233' }],
  [/cannot be read.*absent\.pem/, { TEMPORAL_ADDRESS, TEMPORAL_TLS_SERVER_CA_CERT_PATH: 'absent.pem' }],
  [/certificate and its key/, { TEMPORAL_ADDRESS, TEMPORAL_TLS_CLIENT_CERT_DATA: 'pem' }],
])('bad settings are refused, never replaced by the embedded server: %s', (message, settings) => {
  expect(() => target(settings)).toThrow(
    expect.objectContaining({ code: 'invalid-config', message: expect.stringMatching(message) }),
  );
});
