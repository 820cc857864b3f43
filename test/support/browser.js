import { chromium } from 'playwright-core';
import which from 'which';

/** Chromium, from `TAKEBACK_TEST_CHROMIUM` or the PATH. */
export const browserPath =
  process.env.TAKEBACK_TEST_CHROMIUM ??
  ['chromium', 'chromium-browser', 'google-chrome'].map((name) => which.sync(name, { nothrow: true })).find(Boolean);

/** Whether to skip a suite that needs a browser. CI skips nothing. */
export function withoutBrowser(suite) {
  if (browserPath || process.env.CI) return false;
  console.warn(`Skipped ${suite}: install Chromium, or set TAKEBACK_TEST_CHROMIUM to its path.`);
  return true;
}

/** A page that can reach loopback and nothing else. */
export async function openPage(viewport = { width: 1500, height: 1100 }) {
  const args = ['--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost'];
  const browser = await chromium.launch({ executablePath: browserPath, args });
  return { page: await browser.newPage({ viewport }), close: () => browser.close() };
}
