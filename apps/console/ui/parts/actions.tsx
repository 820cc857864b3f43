// Pausing and resuming a saga. Each asks first, in a dialog.
import { post } from '../api.js';
import { Field, Form, showDialog } from './dialog.js';
import { report } from './reports.js';
import { sender } from './who.js';

const HOLDS = {
  pause: [
    'Pause',
    'Paused',
    'A call under way is settled. No other starts until the saga is resumed, and undos go on.',
  ],
  resume: ['Resume', 'Resumed', 'The saga carries on from where it was paused.'],
} as const;

function ask(verb: keyof typeof HOLDS, id: string): void {
  const [action, done, text] = HOLDS[verb];
  async function send(fields: object, close: () => void): Promise<void> {
    const who = await sender();
    if (!who) return;
    await post(verb, { id, ...fields, ...who });
    close();
    report({ tone: 'good', title: done, saga: id });
  }
  void showDialog(`${action} ${id}`, (close) => (
    <Form action={action} onCancel={close} onSubmit={(fields) => send(fields, close)}>
      <p>{text}</p>
      <Field name="reason" label="Reason" />
    </Form>
  ));
}

export const pause = (id: string): void => ask('pause', id);
export const resume = (id: string): void => ask('resume', id);
