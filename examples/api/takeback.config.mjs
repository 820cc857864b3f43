import { mkdirSync } from 'node:fs';
import { defineConfig } from 'takeback';
import { files } from 'takeback/files';

mkdirSync('notes', { recursive: true });

export default defineConfig({ tools: files({ root: 'notes' }) });
