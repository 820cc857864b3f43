// Holds a Temporal dev server whose database is in the working directory. The server ends with this process.
import { startDevServer } from '../dist/platform/server/dev-server.js';

const { binary, ports, dynamicConfig } = JSON.parse(process.argv[2]);
process.on('disconnect', () => process.exit());
const server = startDevServer(binary, ports, dynamicConfig);
void server.exited.then(() => process.exit(1));
process.send({ type: 'ready', pid: server.pid, ...(await server.ready) });
