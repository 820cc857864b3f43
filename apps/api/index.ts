export { type Api, type ApiOptions, createApi } from './app.js';
export { listen, type Listening } from './listen.js';
export { apiSagaId } from './ids.js';
export type { SecretOptions } from './secret.js';
export { mintToken, type TokenClaims } from './token.js';
