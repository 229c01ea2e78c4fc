/**
 * The Worker that holds the connections. It has a thread to itself and never hears of a call or a message, so that
 * neither the page nor the engine can move a send. Its one message from the page brings its ports.
 */
import { driveSender } from '@sotto/shared/connection/driver';
import type { SenderCommand } from '@sotto/shared/connection/messages';
import { withDatagrams } from '@sotto/shared/datagrams/dual-host';
import { MESSAGES_PATH } from '@sotto/shared/messages/frames';
import { driveMessageSender, type MessageCommand } from '@sotto/shared/messages/line';
import { SOCKET_PATH } from '@sotto/shared/wire/frames';
import { browserHost } from './browser-host.ts';
import { channelsFrom } from './data-channel.ts';
import type { SenderPorts } from './messages.ts';

/** A round of messages hands over all its queries at once. */
const MAX_QUEUED_BYTES = { calls: 8 * 2 ** 20, messages: 32 * 2 ** 20 } as const;

self.onmessage = ({ data: { engine, messages, page } }: MessageEvent<SenderPorts>): void => {
  const command = driveSender(
    withDatagrams(browserHost(SOCKET_PATH, MAX_QUEUED_BYTES.calls), channelsFrom(page)),
    (event) => engine.postMessage(event),
  );
  engine.onmessage = ({ data }: MessageEvent<SenderCommand>): void => command(data);

  const messageCommand = driveMessageSender(browserHost(MESSAGES_PATH, MAX_QUEUED_BYTES.messages), (event) =>
    messages.postMessage(event),
  );
  messages.onmessage = ({ data }: MessageEvent<MessageCommand>): void => messageCommand(data);
};
