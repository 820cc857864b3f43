import { expect, test } from 'vitest';
import { runScript } from '../../support/embedded/processes.js';

const HOSTILE = 'a\u001b[2J\u009b31m\nERROR: forged\r\u202e';

async function logged({ terminal = false, level = '' }) {
  const script = runScript(
    `import { createLogger } from 'takeback/worker';
    process.stderr.isTTY = ${terminal};
    const text = ${JSON.stringify(HOSTILE)};
    const logger = createLogger({ level: 'warn' });
    logger.info('routine');
    logger.child({ saga: text }).warn({ [text]: [text], name: text }, text);`,
    { TAKEBACK_LOG_LEVEL: level },
  );
  await script.exited;
  expect(script.stdout).toBe('');
  return script.stderr.trimEnd().split('\n');
}

test("logs are JSON lines on stderr that keep an agent's text exactly", async () => {
  const lines = await logged({});
  expect(lines.map((line) => JSON.parse(line))).toMatchObject([{ level: 40, msg: HOSTILE, saga: HOSTILE }]);
  expect(lines[0]).toMatch(/^[ -~]+$/);
});

test("on a terminal, an agent's text can neither drive it nor forge a line", async () => {
  expect(await logged({ terminal: true })).toEqual([expect.stringMatching(/^\[[\d:]+\] WARN[ -~]+$/)]);
});

test('TAKEBACK_LOG_LEVEL wins over the level in code, and a wrong one is named', async () => {
  expect(await logged({ level: 'INFO' })).toHaveLength(2);
  expect((await logged({ level: 'loud' })).join()).toContain('TAKEBACK_LOG_LEVEL is "loud"');
});
