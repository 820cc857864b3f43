// On a real server, which delivers a command while a local activity runs.
import { test } from 'vitest';
import { embedIn, newProject } from '../../support/embedded/private.js';
import { checkCancelDuringEdit } from '../../support/sagas/cancel-edit.js';

test('a cancel does not wait for a guard that hangs on an edit', () =>
  checkCancelDuringEdit((config) => embedIn(newProject(), config)));
