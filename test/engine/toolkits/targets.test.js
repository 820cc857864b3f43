import { http } from 'takeback/http';
import { expect, onTestFinished, test, vi } from 'vitest';

const targetOf = (path) =>
  http({ origin: `http://127.0.0.1:1${path}`, calls: { send: { method: 'POST', path: '/send' } } })[0].target;

test('a token in the path of an origin is not in its target, and two paths stay two targets', () => {
  const [one, other] = ['a', 'b'].map((letter) => targetOf(`/hooks/${letter.repeat(24)}`));
  expect(one).not.toContain('a'.repeat(24));
  expect(one).not.toBe(other);
  expect(targetOf('/api/v2/')).toBe('http://127.0.0.1:1/api/v2');
});

test('a new value of a credential in that path leaves the target as it was', () => {
  onTestFinished(() => vi.unstubAllEnvs());
  const [old, rotated] = ['12345:first-value-of-it', '12345:second-value-of-it'].map((token) => {
    vi.stubEnv('BOT_TOKEN', token);
    return targetOf(`/bot${token}`);
  });
  expect(rotated).toBe(old);
  expect(old).not.toContain('value-of-it');
});
