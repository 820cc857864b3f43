import { describe, expect, inject, onTestFinished, test } from 'vitest';
import { withoutBrowser } from '../../support/browser.js';
import { Project, until } from '../../support/cli/project.js';
import { sees, useBrowser } from '../../support/console/page.js';
import { sendSignal } from '../../support/temporal-ui.js';

async function linkIn(run) {
  await until(() => expect(run.stdout, run.stderr).toContain('Ctrl-C'));
  return /Temporal UI +(\S+#token=\S+)/.exec(run.stdout)[1];
}

describe.skipIf(withoutBrowser('the front door tests'))('the printed link', { timeout: 120_000 }, () => {
  const visit = useBrowser();

  function newProject(options) {
    const project = new Project(options);
    onTestFinished(() => project.remove());
    return project;
  }

  /** Runs a plan up to its gate, and approves it in the UI at `link`. */
  async function approveAt(link, project) {
    const plan = project.plan(['mail.send'], { text: 'Dear Acme. '.repeat(3000) });
    expect((await project.run(['run', plan.file])).code).toBe(4);
    const page = await visit(link.replace('#', `/${plan.id}#`));
    // Only the codec can show a plan that is in the blob store.
    await page
      .locator('.cm-content', { hasText: 'Dear Acme. '.repeat(50) })
      .first()
      .waitFor();
    await sendSignal(page, 'approve mail.send', { by: 'Ana' });
    await sees(page, `Saga ${plan.id} took`);
    await until(() => expect(plan.world()[0]).toContain('Dear Acme'));
  }

  test('of takeback dev opens a Temporal UI that reads and approves, with no set-up', async () => {
    const project = newProject();
    await approveAt(await linkIn(project.start(['dev'])), project);
  });

  test('of takeback console --temporal-ui does the same for a configured server', async () => {
    const { address, uiUrl } = inject('temporal');
    const project = newProject({ address });
    const served = project.start(['console', '--temporal-ui', uiUrl]);
    await project.startWorker();
    await approveAt(await linkIn(served), project);
  });
});
