/**
 * The Worker that holds the connection. It has a thread to itself and never hears of a call, so that neither
 * the page nor the engine can move a send. Its one message from the page is its port to the engine.
 */
import { driveSender } from '@sotto/shared/connection/driver';
import type { SenderCommand } from '@sotto/shared/connection/messages';
import { browserHost } from './browser-host.ts';

self.onmessage = ({ data: engine }: MessageEvent<MessagePort>): void => {
  const command = driveSender(browserHost, (event) => engine.postMessage(event));
  engine.onmessage = ({ data }: MessageEvent<SenderCommand>): void => command(data);
};
