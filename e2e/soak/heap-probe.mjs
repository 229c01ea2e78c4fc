// For a server's Node. On SIGUSR2 each thread collects its garbage, and this prints what is left in objects and buffers.
import { once } from 'node:events';
import { Session } from 'node:inspector/promises';

const LIVE_BYTES = 'gc(); gc(); process.memoryUsage().heapUsed + process.memoryUsage().external';
const EVALUATE = { id: 1, method: 'Runtime.evaluate', params: { expression: LIVE_BYTES } };

process.on('SIGUSR2', async () => {
  const session = new Session();
  session.connect();
  /** @type {string[]} */
  const threads = [];
  session.on('NodeWorker.attachedToWorker', ({ params }) => threads.push(params.sessionId));
  await session.post('NodeWorker.enable', { waitForDebuggerOnStart: false });
  let bytes = (await session.post('Runtime.evaluate', EVALUATE.params)).result.value;
  for (const sessionId of threads) {
    const reply = once(session, 'NodeWorker.receivedMessageFromWorker');
    await session.post('NodeWorker.sendMessageToWorker', { sessionId, message: JSON.stringify(EVALUATE) });
    bytes += JSON.parse((await reply)[0].params.message).result.result.value;
  }
  session.disconnect();
  console.log(`live bytes ${bytes}`);
});
