import { files } from 'takeback/files';
import { toolkitContract } from './contract.js';
import { step, world } from './files-world.js';

toolkitContract('files', () => {
  const { root, blobs, observe } = world();
  const steps = [
    step('files.list', { recursive: true }),
    step('files.read', { path: 'link' }),
    step('files.write', { path: 'new/deep/b.txt', content: 'b' }),
    step('files.write', { path: 'a.txt', content: 'three\n' }),
    step('files.edit', { path: 'a.txt', oldText: 'three', newText: 'four' }),
    step('files.rmdir', { path: 'project/empty' }),
    step('files.mkdir', { path: 'old/projects' }),
    step('files.move', { from: 'project', to: 'old/projects/first' }),
    step('files.delete', { path: 'secret.env' }),
  ];
  return { config: { tools: files({ root }), blobs }, plan: { steps }, observe };
});
