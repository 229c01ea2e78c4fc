/**
 * The Worker that holds the connection. It has a thread to itself and never hears of a call, so that neither
 * the page nor the engine can move a send. Its one message from the page brings its ports.
 */
import { driveSender } from '@sotto/shared/connection/driver';
import type { SenderCommand } from '@sotto/shared/connection/messages';
import { withDatagrams } from '@sotto/shared/datagrams/dual-host';
import { browserHost } from './browser-host.ts';
import { channelsFrom } from './data-channel.ts';
import type { SenderPorts } from './messages.ts';

self.onmessage = ({ data: { engine, page } }: MessageEvent<SenderPorts>): void => {
  const command = driveSender(withDatagrams(browserHost, channelsFrom(page)), (event) =>
    engine.postMessage(event),
  );
  engine.onmessage = ({ data }: MessageEvent<SenderCommand>): void => command(data);
};
