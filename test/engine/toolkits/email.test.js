import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { SMTPServer } from 'smtp-server';
import { email } from 'takeback/email';
import { expect, onTestFinished, test } from 'vitest';
import { reaches, states, unique, until } from '../../support/harness.js';
import { inMemory } from '../../support/in-memory.js';
import { toolkitContract } from '../../support/toolkits/contract.js';

const from = 'Shop <shop@example.com>';
const receipt = { to: ['ana@example.com'], subject: 'Your receipt', text: 'Thank you.' };
const draft = (args) => ({ id: 'draft', tool: 'mail.draft', args: { ...receipt, ...args } });
const send = { id: 'send', tool: 'mail.send', args: { id: { $from: 'draft.id' } } };
const answer = (responseCode, message) => Object.assign(new Error(message), { responseCode });
const REFUSALS = { gone: () => answer(550, 'no such user'), grey: () => answer(450, 'greylisted') };
const outcomes = ({ steps }) => steps[1].attempts.map(({ outcome }) => outcome);

/** A real SMTP server. Each of `faults` takes over one command: it answers through `done`, or never. */
async function startMail(overlay) {
  const mail = { inbox: [], seen: [], faults: { from: [], data: [] } };
  const accept = (done) => done();
  const server = new SMTPServer({
    disabledCommands: ['STARTTLS', 'AUTH'],
    disableReverseLookup: true,
    closeTimeout: 1,
    onMailFrom: (_address, _session, done) => (mail.faults.from.shift() ?? accept)(done),
    onRcptTo: ({ address }, _session, done) => done(REFUSALS[address.split('@')[0]]?.()),
    async onData(stream, { envelope }, done) {
      const message = { to: envelope.rcptTo.map(({ address }) => address), source: await text(stream) };
      mail.seen.push(message);
      const keep = () => mail.inbox.push(message);
      (mail.faults.data.shift() ?? (() => (keep(), done())))(done, keep);
    },
  });
  server.on('error', () => {});
  const sockets = new Set();
  server.server.on('connection', (socket) => sockets.add(socket));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  mail.hangUp = () => sockets.forEach((socket) => socket.destroy());

  const folder = mkdtempSync(join(tmpdir(), 'takeback-drafts-'));
  onTestFinished(() => {
    server.close();
    rmSync(folder, { recursive: true });
  });
  mail.drafts = () => readdirSync(folder).map((name) => JSON.parse(readFileSync(join(folder, name), 'utf8')));
  mail.edit = (content) => writeFileSync(join(folder, readdirSync(folder)[0]), content);
  mail.options = {
    smtp: `smtp://127.0.0.1:${server.server.address().port}`,
    from,
    drafts: folder,
    tools: { send: { retry: { attempts: 4, initial: 10 }, ...overlay } },
  };
  return mail;
}

async function setUp(overlay, more, sender = from) {
  const mail = await startMail(overlay);
  const smtp = more ? { url: mail.options.smtp, ...more } : mail.options.smtp;
  const { takeback, ops } = await inMemory({ tools: email({ ...mail.options, smtp, from: sender }) });
  const park = async (args) => {
    const saga = await takeback.start({ steps: [draft(args), send] });
    const ledger = await saga.wait();
    const [gate] = ledger.gates;
    const approve = ({ code } = gate) => ops.approve(saga.id, { gate: code, by: 'Ana' });
    return { saga, ledger, gate, approve };
  };
  const sendApproved = async (args) => {
    const { saga, approve } = await park(args);
    await approve();
    return saga.wait();
  };
  return { mail, takeback, ops, park, sendApproved };
}

for (const store of ['a folder', "the user's store"]) {
  toolkitContract(`Email with drafts in ${store}`, async () => {
    const mail = await startMail();
    const own = new Map();
    const tools = email({ ...mail.options, ...(store !== 'a folder' && { drafts: own }) });
    const steps = [draft(), { ...send, id: 'read', tool: 'mail.read_draft' }, send];
    return { config: { tools }, plan: { steps }, observe: () => [mail.drafts(), [...own], mail.inbox] };
  });
}

test('a draft is sent once approved, as previewed, and rejected recipients are in the result', async () => {
  const { mail, park } = await setUp();
  const hidden = { cc: ['gone@example.com'], bcc: ['bo@example.com'], html: '<p>Thanks</p>'.repeat(1150) };
  const { saga, gate, approve } = await park(hidden);
  expect(gate).toMatchObject({ tier: 2, summary: 'Send the email "Your receipt" to ana@example.com and 2 more' });
  expect(gate.preview).toEqual({ from, ...receipt, ...hidden });
  expect(mail.seen).toEqual([]);

  await approve();
  const { status, steps } = await saga.wait();
  expect(status).toBe('completed');
  expect(steps[1].terms.alternative).toBe('mail.draft');
  expect(steps[1].result).toMatchObject({
    messageId: `<${steps[1].key}@example.com>`,
    accepted: ['ana@example.com', 'bo@example.com'],
    rejected: [{ address: 'gone@example.com', reason: '550 no such user' }],
  });
  expect(mail.inbox).toEqual([{ to: steps[1].result.accepted, source: expect.stringContaining('Thank you.') }]);
  expect(mail.inbox[0].source).toContain(steps[1].result.messageId);
  expect(mail.inbox[0].source).not.toContain('bo@example.com');
});

test('when one recipient is greylisted, the answer names who got the message and who did not', async () => {
  const { mail, takeback, ops } = await setUp();
  const live = await takeback.open(unique('chat'));
  const { result } = await live.call('mail.draft', { ...receipt, to: ['grey@example.com', 'bo@example.com'] });
  const call = () => live.call('mail.send', result, { callId: 'send' });
  await ops.approve(live.id, { gate: (await call()).gate.code, by: 'Ana' });
  await until(async () => (await call()).state === 'confirmed');
  expect((await call()).message).toBe(
    'Done, and it cannot be undone: send the email "Your receipt" to bo@example.com, but not to grey@example.com (450 greylisted).',
  );
  expect(mail.inbox.map(({ to }) => to)).toEqual([['bo@example.com']]);
});

test('with DKIM, a refusal, a delay and a lost answer mean what they do without it', async () => {
  const privateKey = generateKeyPairSync('rsa', { modulusLength: 1024 }).privateKey.export({
    type: 'pkcs1',
    format: 'pem',
  });
  const { mail, sendApproved } = await setUp({}, { dkim: { domainName: 'example.com', keySelector: 'a', privateKey } });
  expect(outcomes(await sendApproved({ to: ['gone@example.com'] }))).toEqual(['refused']);
  mail.faults.from.push((done) => done(answer(451, 'try later')));
  expect(outcomes(await sendApproved())).toEqual(['unavailable', 'ok']);
  expect(mail.inbox).toMatchObject([{ source: expect.stringMatching(/^DKIM-Signature:/) }]);
  mail.faults.data.push(mail.hangUp);
  expect(outcomes(await sendApproved())).toEqual(['unknown']);
});

/** A message's header, unfolded, with its encoded words read. */
function header(source, name) {
  const [, value] = new RegExp(`^${name}: (.*)`, 'm').exec(source.replace(/\r\n(?=[ \t])/g, ''));
  const bytes = (form, data) =>
    form === 'B'
      ? Buffer.from(data, 'base64')
      : Buffer.from(
          data.replaceAll('_', ' ').replace(/=(..)/g, (_, hex) => String.fromCharCode(parseInt(hex, 16))),
          'latin1',
        );
  return value.replace(/=\?UTF-8\?([BQ])\?(.*?)\?=( (?==\?))?/g, (_, form, data) => bytes(form, data).toString());
}

test('names with commas, international addresses and subjects in any script arrive as they were written', async () => {
  const { mail, park } = await setUp({}, undefined, 'Müller, Söhne & Co. <shop@müller.example>');
  const subject = `\u200fקבלה: ${'ご注文ありがとうございます 🎉 '.repeat(3)}Größe`;
  const { saga, gate, approve } = await park({
    to: ['Ana <ana@bücher.example>', 'Silva, Bo <bo@example.com>', '"O\'Neil, \\"Cy\\"" <o\'neil+a=b&c@example.com>'],
    cc: ['山田 太郎 <太郎@example.com>', '"di@example.com" <di@example.com>'],
    bcc: [' ed@example.xn--p1ai '],
    replyTo: 'Help, Orders <help@example.com>',
    subject,
    text: 'One\n.\nTwo',
  });
  const others = ['bo@example.com', "o'neil+a=b&c@example.com", '太郎@example.com', 'di@example.com'];
  const deliveredTo = ['ana@xn--bcher-kva.example', ...others, 'ed@example.xn--p1ai'];
  expect(gate.summary).toContain('to ana@xn--bcher-kva.example and 5 more');
  expect(gate.preview.deliveredTo).toEqual(deliveredTo);

  await approve();
  const { result } = (await saga.wait()).steps[1];
  expect(result).toMatchObject({
    accepted: deliveredTo,
    messageId: expect.stringMatching(/@xn--mller-kva\.example>$/),
  });
  const [{ to, source }] = mail.inbox;
  // The server gives domains back in Unicode.
  expect(to).toEqual(['ana@bücher.example', ...others, 'ed@example.рф']);
  expect(['From', 'To', 'Cc', 'Reply-To', 'Subject'].map((name) => header(source, name))).toEqual([
    'Müller, Söhne & Co. <shop@xn--mller-kva.example>',
    'Ana <ana@xn--bcher-kva.example>, "Silva, Bo" <bo@example.com>, "O\'Neil, \\"Cy\\"" <o\'neil+a=b&c@example.com>',
    '山田 太郎 <太郎@example.com>, "di@example.com" <di@example.com>',
    '"Help, Orders" <help@example.com>',
    subject,
  ]);
  expect(source).toContain('One\r\n.\r\nTwo');
});

test('a rejection discards the draft and sends nothing', async () => {
  const { mail, ops, park } = await setUp();
  const { saga, gate } = await park();
  expect(mail.drafts()).toEqual([receipt]);
  await ops.reject(saga.id, { gate: gate.code, by: 'Ana', reason: 'wrong customer' });
  expect(states(await saga.wait())).toEqual(['undone', 'rejected']);
  expect([mail.drafts(), mail.seen]).toEqual([[], []]);
});

test('a draft edited after it was shown is not sent under that approval', async () => {
  const { mail, park } = await setUp();
  const { saga, gate, approve } = await park();
  mail.edit(`\ufeff${JSON.stringify({ ...receipt, text: 'Edited.' })}\r\n`);
  await approve();
  const { gates } = await reaches(saga, ({ gates }) => gates.some(({ code }) => code !== gate.code));
  expect(gates[0].preview.text).toBe('Edited.');
  expect(mail.seen).toEqual([]);
  await approve(gates[0]);
  await saga.wait();
  expect(mail.inbox.map(({ source }) => source.trim().split('\n').at(-1))).toEqual(['Edited.']);
});

test('a hang-up or a stall before the data, and a 4xx after it, are retried under one Message-ID', async () => {
  const { mail, sendApproved } = await setUp({ timeout: '3s' });
  mail.faults.from.push(mail.hangUp, () => {});
  mail.faults.data.push((done) => done(answer(451, 'try later')));
  expect(outcomes(await sendApproved())).toEqual(['unavailable', 'unavailable', 'unavailable', 'ok']);
  expect(mail.inbox).toHaveLength(1);
  expect(mail.seen[0]).toEqual(mail.seen[1]);
});

test('a 5xx, for the message or for every recipient, fails the step with nothing delivered', async () => {
  const { mail, sendApproved } = await setUp();
  mail.faults.data.push((done) => done(answer(554, 'looks like spam')));
  for (const ledger of [await sendApproved(), await sendApproved({ to: ['gone@example.com'] })]) {
    expect([ledger.status, ...outcomes(ledger)]).toEqual(['undone', 'refused']);
  }
  expect([mail.inbox, mail.drafts()]).toEqual([[], []]);
});

test('a lost final answer is unknown and never resent, even with a settleWithin', async () => {
  const { mail, sendApproved } = await setUp({ settleWithin: 0 });
  mail.faults.data.push((_done, keep) => (keep(), mail.hangUp()));
  const ledger = await sendApproved();
  expect(ledger).toMatchObject({ status: 'stuck', stuck: { cause: 'unknown-outcome' } });
  expect(outcomes(ledger)).toEqual(['unknown']);
  expect(mail.inbox).toHaveLength(1);
  expect(mail.inbox[0].source).toContain(ledger.steps[1].attempts[0].requestId);
});

test('line breaks in a header, and anything but text as content, are refused in arguments and in a stored draft', async () => {
  const { mail, park } = await setUp();
  const file = { path: join(mail.options.drafts, 'notes.txt') };
  for (const args of [
    { subject: 'Hello\r\nBcc: bo@example.com' },
    { to: ['ana@example.com\r\nBcc: bo@example.com'] },
    { to: ['ana@example.com, bo@example.com'] },
    { to: ['ana@example.com, Bo <bo@example.com>'] },
    { to: ['Ana <ana@example.com>, Bo <bo@example.com>'] },
    { to: ['"ana@example.com" <bo@example.com>'] },
    { to: ['Ana\r\nBcc: x <ana@example.com>'] },
    { to: ['=?utf-8?Q?Bo?= <ana@example.com>'] },
    { to: ['ana@example'] },
    { subject: 'Your \u202ereceipt' },
    { html: file },
    { attachments: [file] },
    { text: 'x'.repeat(16_000) },
  ]) {
    expect((await park(args)).ledger.status, JSON.stringify(args).slice(0, 80)).toBe('invalid');
  }
  const { saga, approve } = await park();
  mail.edit(JSON.stringify({ ...receipt, text: file }));
  await approve();
  expect((await saga.wait()).steps[1]).toMatchObject({ state: 'failed', reason: expect.stringContaining('not valid') });
  expect(mail.seen).toEqual([]);
});

test('options that could send twice are refused', () => {
  const options = { smtp: { host: '127.0.0.1' }, from, drafts: 'drafts' };
  expect(() => email({ ...options, smtp: 'smtp://127.0.0.1?pool=true' })).toThrow(/smtp: .*without a pool/);
  expect(() => email({ ...options, tools: { send: { idempotency: 'key' } } })).toThrow(/tools\.send\.idempotency/);
});
