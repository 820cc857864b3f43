// Plays the user and the model, as the events that the realtime API would send.
import { sentenceOf, showFiles } from '../agent-project.js';

export async function converse(transport) {
  let count = 0;

  function say(transcript) {
    console.log(`User: ${transcript}`);
    const item_id = `speech-${++count}`;
    transport.emit('*', { type: 'input_audio_buffer.speech_started', item_id });
    transport.emit('*', { type: 'conversation.item.input_audio_transcription.completed', item_id, transcript });
  }

  function call(name, args) {
    const [callId, responseId] = [`call-${++count}`, `response-${count}`];
    transport.emit('turn_started', { type: 'response_started', providerData: { response: { id: responseId } } });
    transport.emit('function_call', {
      type: 'function_call',
      name,
      callId,
      responseId,
      arguments: JSON.stringify(args),
    });
  }

  async function hearResult(cause) {
    const sent = transport.expectCall('sendFunctionCallOutput');
    cause();
    const { output } = await sent;
    console.log(`Agent: ${output.startsWith('{') ? sentenceOf(output) : output}`);
    showFiles();
  }

  for (const answer of ['Yes, but wait.', 'Yes, go ahead.']) {
    say('Delete the project.');
    const asked = transport.expectCall('requestResponse');
    call('workspace_delete_tree', { path: 'apollo' });
    const { instructions } = (await asked).response;
    console.log(`Agent: ${JSON.parse(instructions.slice(instructions.indexOf('"')))}?`);
    await hearResult(() => say(answer));
  }

  say('Undo that.');
  await hearResult(() => call('undo_last_action', {}));
}
