// Who decides: the holder of the console's credential, or else whoever the person says they are.
import { LIMITS } from '../../../../contract/limits.js';
import { redrawPage } from '../api.js';
import { storedSetting } from '../stored-setting.js';
import { Field, Form, showDialog } from './dialog.js';

export const declaredName = storedSetting('name');
export const credential: { signer?: string } = {};

export async function askName(): Promise<void> {
  await showDialog('Who is deciding?', (close) => (
    <Form
      action="Continue"
      onCancel={close}
      onSubmit={({ name }) => {
        declaredName.set(name);
        redrawPage();
        close();
      }}
    >
      <p>
        The ledger records this name with each decision, as self-declared. To sign decisions, start the console with{' '}
        <code>--credential</code>.
      </p>
      <Field name="name" label="Your name" required initial={declaredName.get()} most={LIMITS.nameLength} />
    </Form>
  ));
}

/** What a request says of its sender. Resolves to nothing if the person gives no name. */
export async function sender(): Promise<{ by?: string } | undefined> {
  if (credential.signer !== undefined) return {};
  if (declaredName.get() === undefined) await askName();
  const by = declaredName.get();
  return by === undefined ? undefined : { by };
}
