// A store in an S3 bucket, for workers on several machines.
import { Readable } from 'node:stream';
import type * as Sdk from '@aws-sdk/client-s3';
import type { Upload } from '@aws-sdk/lib-storage';
import pLimit from 'p-limit';
import type { BlobStore, StoreEntry } from '../../contract/blobs.js';
import { TakebackError } from '../../contract/errors.js';
import { excerpt } from '../../contract/common/text.js';
import { checkPeers } from '../environment/peers.js';
import { isOwnName } from './layout.js';

export interface S3Options extends Sdk.S3ClientConfig {
  bucket: string;
  /** A folder of the bucket that nothing else writes to. The default is `takeback`. */
  prefix?: string;
  /** Used in place of the other client options. */
  client?: Sdk.S3Client;
}

/** An upload has at most 10,000 parts, so a blob may be 156 GiB. */
const PART_BYTES = 16 * 1024 * 1024;
/** S3 copies at most 5 GB in one request. */
const COPY_BYTES = 5e9;
/** For more names than this, listing them takes fewer requests than asking for each. */
const FEW = 64;

interface Connection {
  sdk: typeof Sdk;
  client: Sdk.S3Client;
  Upload: typeof Upload;
}

async function connect({ bucket: _bucket, prefix: _prefix, client, ...config }: S3Options): Promise<Connection> {
  checkPeers('@aws-sdk/client-s3', '@aws-sdk/lib-storage');
  const [sdk, { Upload }] = await Promise.all([import('@aws-sdk/client-s3'), import('@aws-sdk/lib-storage')]).catch(
    (cause: unknown) => {
      const message = 'The S3 store needs the AWS SDK. Run: npm install @aws-sdk/client-s3 @aws-sdk/lib-storage';
      throw new TakebackError('invalid-config', message, { cause });
    },
  );
  return { sdk, Upload, client: client ?? new sdk.S3Client(config) };
}

/** A missing bucket is an error, and never taken for a missing blob where S3 tells the two apart. */
function unlessMissing(error: unknown): undefined {
  if (['NoSuchKey', 'NotFound'].includes((error as Error).name)) return undefined;
  throw error;
}

class S3Store implements BlobStore {
  readonly location: string;
  readonly #options: S3Options;
  readonly #bucket: string;
  readonly #prefix: string;
  readonly #limit = pLimit(32);
  #connection: Promise<Connection> | undefined;

  constructor(options: S3Options) {
    const { bucket, prefix = 'takeback' } = options;
    const folder = prefix.replace(/^\/+|\/+$/g, '');
    this.#options = options;
    this.#bucket = bucket;
    this.#prefix = folder && `${folder}/`;
    this.location = `s3://${bucket}/${folder}`;
  }

  async write(name: string, content: Readable | Uint8Array): Promise<void> {
    const { client, Upload } = await this.#connect();
    const params = { ...this.#object(name), Body: content };
    const upload = (): Promise<unknown> => new Upload({ client, params, partSize: PART_BYTES, queueSize: 2 }).done();
    await (content instanceof Uint8Array ? this.#limit(upload) : upload());
  }

  async read(name: string): Promise<Readable | undefined> {
    const { sdk, client } = await this.#connect();
    const found = await client.send(new sdk.GetObjectCommand(this.#object(name))).catch(unlessMissing);
    return found && ((found.Body as Readable | undefined) ?? Readable.from([]));
  }

  async sizes(names: string[]): Promise<(number | undefined)[]> {
    const { sdk, client } = await this.#connect();
    const sizes = new Map<string, number | undefined>();
    const head = async (name: string): Promise<void> => {
      const found = await client.send(new sdk.HeadObjectCommand(this.#object(name))).catch(unlessMissing);
      sizes.set(name, found?.ContentLength);
    };
    // Each request lists on from the first name that is still open, and so skips the keys that nobody asked for.
    const scan = async (sorted: string[]): Promise<void> => {
      for (let open = sorted; open[0] !== undefined;) {
        const page = await this.#page({ Prefix: this.#prefix, StartAfter: this.#prefix + open[0].slice(0, -1) });
        for (const { name, bytes } of page.entries) sizes.set(name, bytes);
        const last = page.next && page.entries.at(-1)?.name;
        const rest = last ? open.filter((name) => name > last) : [];
        if (rest.length === open.length) await head(rest.shift() as string);
        open = rest;
      }
    };
    if (names.length <= FEW) await this.#limit.map(names, head);
    else {
      const sorted = names.toSorted();
      const share = Math.ceil(sorted.length / 8);
      await Promise.all(Array.from({ length: 8 }, (_, at) => scan(sorted.slice(at * share, (at + 1) * share))));
    }
    return names.map((name) => sizes.get(name));
  }

  async *list(folder: string): AsyncIterable<StoreEntry> {
    let token: string | undefined;
    do {
      const page = await this.#page({ Prefix: `${this.#prefix}${folder}/`, ContinuationToken: token });
      yield* page.entries;
      token = page.next;
    } while (token);
  }

  async move(from: string, to: string): Promise<boolean> {
    const { sdk, client } = await this.#connect();
    const [bytes] = await this.sizes([from]);
    if (bytes === undefined) return false;
    if (bytes > COPY_BYTES) {
      const content = await this.read(from);
      if (!content) return false;
      await this.write(to, content);
    } else {
      const CopySource = `${this.#bucket}/${this.#prefix}${from}`.split('/').map(encodeURIComponent).join('/');
      for (let tries = 1; ; tries++) {
        try {
          await client.send(new sdk.CopyObjectCommand({ ...this.#object(to), CopySource }));
          break;
        } catch (error) {
          // Servers differ in how they say that the source has just gone, and by now someone may have put it back.
          if ((await this.sizes([from]))[0] === undefined) return false;
          if (tries === 4) throw error;
        }
      }
    }
    await this.remove(from);
    return true;
  }

  async remove(name: string): Promise<void> {
    const { sdk, client } = await this.#connect();
    await client.send(new sdk.DeleteObjectCommand(this.#object(name)));
  }

  async abandonWrites(before: number): Promise<void> {
    const { sdk, client } = await this.#connect();
    const Bucket = this.#bucket;
    const { Uploads = [] } = await client.send(new sdk.ListMultipartUploadsCommand({ Bucket, Prefix: this.#prefix }));
    for (const { Key = '', UploadId, Initiated } of Uploads) {
      if (!Key.startsWith(this.#prefix) || !isOwnName(Key.slice(this.#prefix.length))) continue;
      const upload = { Bucket, Key, UploadId };
      // Some servers do not say when an upload began.
      const began = Initiated ?? (await client.send(new sdk.ListPartsCommand(upload))).Parts?.[0]?.LastModified;
      if (began && began.getTime() < before) await client.send(new sdk.AbortMultipartUploadCommand(upload));
    }
  }

  #connect(): Promise<Connection> {
    return (this.#connection ??= connect(this.#options));
  }

  #object(name: string): { Bucket: string; Key: string } {
    return { Bucket: this.#bucket, Key: this.#prefix + name };
  }

  async #page(query: Omit<Sdk.ListObjectsV2Request, 'Bucket'>): Promise<{ entries: StoreEntry[]; next?: string }> {
    const { sdk, client } = await this.#connect();
    const page = await client.send(new sdk.ListObjectsV2Command({ Bucket: this.#bucket, ...query }));
    const entries = (page.Contents ?? []).map(({ Key = '', Size = 0, LastModified }) => ({
      name: Key.slice(this.#prefix.length),
      bytes: Size,
      writtenAt: LastModified?.getTime() ?? Infinity,
    }));
    return { entries, next: page.IsTruncated ? page.NextContinuationToken : undefined };
  }
}

/** A store for a config's `blobs`. It loads the AWS SDK, and connects, on first use. */
export function s3(options: S3Options): BlobStore {
  const { bucket, prefix = '' } = Object(options) as Partial<S3Options>;
  if (typeof bucket !== 'string' || !/^[\w.-]+$/.test(bucket))
    throw new TakebackError(
      'invalid-config',
      `s3: bucket is ${excerpt(bucket, 80)}. Give a bucket's name, and any folder as prefix.`,
    );
  if (typeof prefix !== 'string')
    throw new TakebackError(
      'invalid-config',
      `s3: prefix is ${excerpt(prefix, 80)}. Give a folder, such as "takeback".`,
    );
  return new S3Store(options);
}
