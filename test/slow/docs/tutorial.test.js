// Types the tutorial's commands into a shell, in a new project, and compares what they print with the page.
import { mkdirSync, symlinkSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { BIN, Project } from '../../support/cli/project.js';
import { FENCE, read, ROOT } from '../../support/docs/pages.js';

test('the tutorial does what it says', async () => {
  const project = new Project({ config: false });
  onTestFinished(() => project.remove());
  // These stand in for `npm init` and `npm install`, which test/slow/package runs.
  project.write('package.json', '{}');
  mkdirSync(project.path('node_modules'));
  symlinkSync(ROOT, project.path('node_modules/takeback'), 'junction');
  const shell = `npm() { :; }; npx() { shift; "$NODE" "$BIN" "$@"; }`;

  let output = '';
  const notes = {};
  for (const [, , language, text] of read('docs/tutorial.md').matchAll(FENCE)) {
    if (language === 'text') for (const line of text.split('\n')) expect(output).toContain(line);
    if (language !== 'sh') continue;
    const commands = text.replace('CODE', /--gate (\w+)/.exec(output)?.[1]);
    const run = await project.spawn('sh', ['-ec', `${shell}\n${commands}`], { env: { NODE: process.execPath, BIN } })
      .done;
    // 4 means that the saga waits for a person.
    expect([0, 4], run.stderr).toContain(run.code);
    output = run.stdout;
    const [, command] = /.*takeback (\w+ \S+|init)/s.exec(text);
    notes[command] = ['todo.md', 'index.md', 'release.md', 'announcements.log'].filter((name) =>
      project.read(`notes/${name}`),
    );
  }

  expect(notes).toEqual({
    init: [],
    'run plan.json': ['todo.md', 'index.md'],
    'undo first-notes': [],
    'show first-notes': [],
    'run gated-plan.json': ['release.md'],
    'reject release': [],
    'undo second-notes': ['todo.md'],
    'resolve second-notes': ['todo.md'],
  });
  expect(project.read('notes/todo.md')).toBe('- Try takeback undo\n- Buy milk\n');
}, 240_000);
