// Moves a failure's message and stack into a payload, where the codec encrypts them. The SDK loads this with require().
/* eslint-disable @typescript-eslint/no-require-imports */
import common = require('@temporalio/common');

/** All of `noKey`'s message, as the SDK passes it on. */
const ABOUT_KEYS =
  /^(Failed to parse activity args for activity [\w.: -]+: )?The data is encrypted with the key "[\w.-]+", and this process has [\w ",.-]+\. Nothing is lost: add that key to \w+\.$/;

const plain = new common.DefaultFailureConverter();
const encoding = new common.DefaultFailureConverter({ encodeCommonAttributes: true });

const failureConverter: common.FailureConverter = {
  errorToFailure(error, ...rest) {
    // An error about keys stays in clear. Encrypted with the wrong key, it would be unreadable to every other worker.
    if (!(error instanceof Error && ABOUT_KEYS.test(error.message))) return encoding.errorToFailure(error, ...rest);
    return { ...plain.errorToFailure(error, ...rest), stackTrace: '', cause: undefined };
  },
  failureToError: (...given) => encoding.failureToError(...given),
};

export = { failureConverter };
