// A real S3 server on loopback.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CreateBucketCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import getPort from 'get-port';
import { vi } from 'vitest';
import which from 'which';

const weed = process.env.TAKEBACK_TEST_WEED ?? which.sync('weed', { nothrow: true });

/** Whether to skip a suite that needs S3. CI skips nothing. */
export function withoutS3(suite) {
  if (weed || process.env.CI) return false;
  console.warn(`Skipped ${suite}: install SeaweedFS, or set TAKEBACK_TEST_WEED to the path of its \`weed\`.`);
  return true;
}

export async function startS3() {
  const directory = mkdtempSync(join(tmpdir(), 'takeback-s3-'));
  const credentials = { accessKeyId: 'test', secretAccessKey: 'test-secret' };
  const identity = { name: 'test', credentials: [{ accessKey: 'test', secretKey: 'test-secret' }], actions: ['Admin'] };
  writeFileSync(join(directory, 's3.json'), JSON.stringify({ identities: [identity] }));
  const flags = {
    dir: directory,
    ip: '127.0.0.1',
    'ip.bind': '127.0.0.1',
    s3: true,
    's3.config': join(directory, 's3.json'),
    's3.port.iceberg': 0,
    's3.localSocket': join(directory, 's3.sock'),
    'filer.localSocket': join(directory, 'filer.sock'),
    'master.telemetry': false,
    'master.peers': 'none',
    'master.volumeSizeLimitMB': 256,
    'volume.max': 32,
  };
  for (const part of ['master', 'volume', 'filer', 's3'])
    for (const port of ['port', 'port.grpc']) flags[`${part}.${port}`] = await getPort({ host: '127.0.0.1' });
  const args = Object.entries(flags).map(([name, value]) => `-${name}=${value}`);
  const child = spawn(weed ?? 'weed', ['server', ...args], { cwd: directory, stdio: 'ignore' });
  await once(child, 'spawn');
  const closed = once(child, 'close');
  const stop = async () => {
    child.kill('SIGKILL');
    await closed;
    rmSync(directory, { recursive: true, force: true });
  };

  // With all of these given, the SDK asks no other address for anything.
  const endpoint = `http://127.0.0.1:${flags['s3.port']}`;
  const options = { endpoint, credentials, region: 'us-east-1', forcePathStyle: true, defaultsMode: 'legacy' };
  const client = new S3Client(options);
  const patiently = (command) => vi.waitFor(() => client.send(command), { timeout: 50_000, interval: 200 });
  try {
    await patiently(new CreateBucketCommand({ Bucket: 'blobs' }));
    await patiently(new PutObjectCommand({ Bucket: 'blobs', Key: 'ready', Body: 'yes' }));
  } catch (error) {
    await stop();
    throw error;
  }
  return { options: { ...options, bucket: 'blobs' }, client, stop };
}
