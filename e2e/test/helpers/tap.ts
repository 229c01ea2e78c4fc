/** A proxy in front of a real server that keeps one browser's frames on the call socket and on the helper's. */
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { OFFER_CODE } from '@sotto/shared/datagrams/signals';
import { fromHelper, HELPER_PATH, toHelper } from '@sotto/shared/helpers/frames';
import { clientFrames, serverFrames } from '@sotto/shared/wire/codec';
import { SOCKET_PATH } from '@sotto/shared/wire/frames';
import { WebSocket, WebSocketServer } from 'ws';

/** Gives each frame with its payload, and with the time at which it began. */
function reader(codec, take) {
  let frame: { bytes?: number; payload: Buffer } | undefined;
  return (bytes) => {
    if (frame) frame.payload = Buffer.concat([frame.payload, bytes]);
    else frame = { ...codec.decode(bytes), payload: Buffer.alloc(0), atMs: performance.now() };
    if (frame.payload.length < (frame.bytes ?? 0)) return;
    take(frame);
    frame = undefined;
  };
}

/** The server must run with `--no-udp`. While `tap.isStalled`, nothing reaches the helper. */
export async function startTap(cast, target) {
  const tap = { url: '', calls: [], jobs: [], standings: [], fromHelper: [], isStalled: false };
  const http = createServer((incoming, response) => {
    const { url: path, method, headers } = incoming;
    const outgoing = request(target, { path, method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    incoming.pipe(outgoing.on('error', () => response.destroy()));
  });

  function helperReaders() {
    const slices = new Map();
    const down = reader(toHelper, (frame) => {
      const slice = slices.get(frame.slice);
      if (frame.type === 'standing') tap.standings.push(frame);
      else if (frame.type === 'open') slices.set(frame.slice, { width: frame.width, seats: [] });
      else if (frame.type === 'seat') slice.seats[frame.seat] = frame.payload;
      else if (frame.type === 'rows') slice.rows = frame.payload;
      else if (frame.type === 'finish') {
        const queries = slice.seats.filter((words) => words.length > 0);
        tap.jobs.push({ id: frame.job, atMs: frame.atMs, width: slice.width, rows: slice.rows, queries });
      }
    });
    const up = reader(fromHelper, (frame) => {
      tap.fromHelper.push(frame);
      if (frame.type === 'result') tap.jobs.findLast(({ id }) => id === frame.job).result = frame;
    });
    return [down, up];
  }

  const sockets = new WebSocketServer({ server: http });
  sockets.on('connection', (client, { url }) => {
    const server = new WebSocket(target.replace(/^http/, 'ws') + url);
    const keeping = (codec) => (bytes) =>
      bytes[0] === OFFER_CODE || tap.calls.push({ ...codec.decode(bytes), atMs: performance.now() });
    const [down, up] =
      url === HELPER_PATH
        ? helperReaders()
        : url === SOCKET_PATH
          ? [serverFrames, clientFrames].map(keeping)
          : [];
    server.on('message', (bytes) => {
      down?.(bytes);
      if (url !== HELPER_PATH || !tap.isStalled) client.send(bytes);
    });
    client.on('message', (bytes) => {
      up?.(bytes);
      server.send(bytes);
    });
    client.on('close', () => server.terminate());
    server.on('close', (code) => client.close(code >= 4000 ? code : undefined));
    for (const socket of [client, server]) socket.on('error', () => socket.terminate());
  });
  await once(http.listen(0, '127.0.0.1'), 'listening');
  cast.defer(async () => {
    for (const client of sockets.clients) client.terminate();
    http.close().closeAllConnections();
  });
  tap.url = `http://127.0.0.1:${http.address().port}`;
  return tap;
}
