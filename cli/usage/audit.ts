import type { Add } from './flags.js';

export function addAudit(_add: Add): void {}
