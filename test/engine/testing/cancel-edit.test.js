import { test } from 'vitest';
import { inMemory } from '../../support/in-memory.js';
import { checkCancelDuringEdit } from '../../support/sagas/cancel-edit.js';

test('a cancel does not wait for a guard that hangs on an edit', () => checkCancelDuringEdit(inMemory));
