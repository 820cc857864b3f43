// What stands before a hosted Temporal: TLS, an API key, and no operator service.

import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, createSecureServer } from 'node:http2';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { folderWith } from '../../support/embedded/processes.js';

function makeCertificates() {
  const folder = folderWith({ 'leaf.cnf': 'subjectAltName=DNS:localhost\n' });
  const openssl = (line) => execFileSync('openssl', line.split(' '), { cwd: folder, stdio: 'pipe' });
  openssl('req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test-ca -keyout ca.key -out ca.pem');
  openssl('req -newkey rsa:2048 -nodes -subj /CN=localhost -keyout leaf.key -out leaf.csr');
  openssl('x509 -req -in leaf.csr -CA ca.pem -CAkey ca.key -set_serial 1 -days 2 -extfile leaf.cnf -out leaf.pem');
  return { ca: join(folder, 'ca.pem'), cert: join(folder, 'leaf.pem'), key: join(folder, 'leaf.key') };
}

/** `calls` holds each call that was let through. With `mutual`, a caller must also present `files.cert`. */
export async function startGateway(upstreamAddress, { apiKey, mutual = false }) {
  const files = makeCertificates();
  const pem = Object.fromEntries(Object.entries(files).map(([name, file]) => [name, readFileSync(file)]));
  const upstream = connect(`http://${upstreamAddress}`);
  const server = createSecureServer({ ...pem, requestCert: mutual });
  const calls = [];

  server.on('stream', (stream, headers) => {
    stream.on('error', () => {});
    const [, service, method] = headers[':path'].split('/');
    const refuse = (status, message) =>
      stream.respond(
        { ':status': 200, 'content-type': 'application/grpc', 'grpc-status': status, 'grpc-message': message },
        { endStream: true },
      );
    if (headers.authorization !== `Bearer ${apiKey}`) return refuse(16, 'wrong key');
    if (service.endsWith('OperatorService')) return refuse(7, 'Request unauthorized.');
    calls.push({ method, tenant: headers.tenant });

    const request = upstream.request({ ...headers, ':scheme': 'http' }).on('error', () => stream.destroy());
    let trailers = {};
    request.on('trailers', (received) => (trailers = received));
    request.on('response', (answer) => {
      if (stream.closed) return;
      if ('grpc-status' in answer) return stream.respond(answer, { endStream: true });
      stream.respond(answer, { waitForTrailers: true });
      stream.on('wantTrailers', () => stream.sendTrailers(trailers));
      request.pipe(stream);
    });
    stream.on('close', () => request.destroy()).pipe(request);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    upstream.destroy();
    server.close();
  });
  return { address: `127.0.0.1:${server.address().port}`, files, calls };
}
