// Asks aloud, and takes the answer from the transcript of the user's own speech, never from the model.

/** Only a plain yes counts: "yes, but wait" does not. */
const YES = /^(yes|yeah|yep|go ahead|do it)([\s,]+(please|go ahead|do it))*[.!]?$/i;

export function confirmAloud(session, questions) {
  const waiting = [];

  function ask() {
    const question = questions.get(waiting[0].item.rawItem.callId)?.summary ?? waiting[0].item.name;
    const instructions = `Ask the user for a yes or no to this, and say nothing else: ${JSON.stringify(question)}`;
    session.transport.requestResponse({ instructions, tool_choice: 'none' });
  }

  session.on('tool_approval_requested', (_context, _agent, { approvalItem }) => {
    if (waiting.push({ item: approvalItem }) === 1) ask();
  });

  session.on('transport_event', ({ type, item_id, transcript }) => {
    const [first] = waiting;
    if (!first) return;
    // Transcripts lag, so the answer is the first speech that starts after the question was put.
    if (type === 'input_audio_buffer.speech_started') first.speech ??= item_id;
    if (!/input_audio_transcription\.(completed|failed)$/.test(type) || item_id !== first.speech) return;
    waiting.shift();
    const answered = YES.test(transcript?.trim() ?? '') ? session.approve(first.item) : session.reject(first.item);
    answered.catch(console.error);
    if (waiting.length > 0) ask();
  });
}
