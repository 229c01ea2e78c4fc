/** An SMS webhook on loopback that keeps what it is sent. It answers with `status`, or without one never. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

export async function smsSink() {
  const server = createServer(async (request, response) => {
    sink.texts.push({ ...(await json(request)), authorization: request.headers.authorization });
    if (sink.status) response.writeHead(sink.status).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const sink = {
    url: `http://127.0.0.1:${server.address().port}/sms`,
    texts: [],
    status: 204,
    close: async () => server.close().closeAllConnections(),
  };
  return sink;
}
