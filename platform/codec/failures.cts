// Moves a failure's message and stack into a payload, where the codec encrypts them. The SDK loads this with require().
/* eslint-disable @typescript-eslint/no-require-imports */
import common = require('@temporalio/common');

/** All of `noKey`'s message, as the SDK passes it on. */
const ABOUT_KEYS =
  /^(Failed to parse activity args for activity [\w.: -]+: )?The data is encrypted with the key "[\w.-]+"(, and this process has [\w ",.-]+\. Nothing is lost: add that key to \w+| of a project, and this process does not have it\. [\w :',./]+)\.$/;

/** The two refusals of a private embedded server. Their reader has no key, and they say nothing of any saga. */
const TO_THE_KEYLESS =
  /^(it|This start) was sent without the project's key[;,] (use the Temporal UI at the address|or is a copy of an earlier one)[\w `,.']+$/;

const isForAll = (error: unknown): boolean =>
  error instanceof Error && (ABOUT_KEYS.test(error.message) || TO_THE_KEYLESS.test(error.message));

const plain = new common.DefaultFailureConverter();
const encoding = new common.DefaultFailureConverter({ encodeCommonAttributes: true });

const failureConverter: common.FailureConverter = {
  errorToFailure(error, ...rest) {
    // An error about keys stays in clear. Encrypted with the wrong key, it would be unreadable to every other worker.
    if (!isForAll(error)) return encoding.errorToFailure(error, ...rest);
    return { ...plain.errorToFailure(error, ...rest), stackTrace: '', cause: undefined };
  },
  failureToError: (...given) => encoding.failureToError(...given),
};

export = { failureConverter };
