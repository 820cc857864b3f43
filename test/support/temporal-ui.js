// The Temporal UI as an operator uses it, and a console in front of it.
import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { z } from 'takeback';
import { createCredential } from 'takeback/operator';
import { inject, onTestFinished } from 'vitest';
import { startShop } from './console/support.js';

export async function openSignals(page) {
  await page.getByRole('button', { name: 'More Actions' }).click();
  await page.locator('[data-testid=signal-button]:visible').click();
  const dialog = page.locator('dialog[open]');
  await dialog.getByTestId('signal-select-button').click();
  return dialog;
}

/** In a dialog whose list is open. */
export async function submitSignal(dialog, name, data) {
  await dialog.getByRole('option', { name }).first().click();
  if (data) {
    await dialog.locator('.cm-content').fill(JSON.stringify(data));
    // Leaving the box reformats it, which moves the button.
    await dialog.locator('.cm-content').blur();
  }
  await dialog.getByTestId('confirm-modal-button').click();
}

export const sendSignal = async (page, name, data) => submitSignal(await openSignals(page), name, data);

/** A shop with approvers and encryption, and Ana's console in front of the real Temporal UI. */
export async function securedShop(options) {
  const { credential, key } = createCredential('Ana');
  const blobs = mkdtempSync(join(tmpdir(), 'takeback-blobs-'));
  onTestFinished(() => rmSync(blobs, { recursive: true, force: true }));
  const input = z.object({ name: z.string(), body: z.string().optional(), pin: z.string().optional() });
  const config = (provider) => ({
    tools: [provider.tool('mail', { reversibility: 'irreversible', input, secrets: ['pin'] })],
    approvers: { Ana: { key } },
    encryptionKeys: `test:${randomBytes(32).toString('base64')}`,
    blobs,
  });
  return startShop({ config, credential, temporalUi: inject('temporal').uiUrl, ...options });
}
