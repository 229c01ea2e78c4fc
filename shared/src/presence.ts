/** Which of a client's two sockets are open. That follows from the user's own choices and the server's refusals. */
import type { Credentials, SenderCommand } from './connection/messages.ts';
import type { Messenger } from './messages/messenger.ts';
import type { ConnectionView } from './view.ts';

export interface PresencePorts {
  /** Absent in a client for calls alone. */
  readonly messenger: Messenger | undefined;
  credentials(): Credentials;
  command(command: SenderCommand): void;
}

export class Presence {
  /** The socket for calls. */
  calls: ConnectionView = { status: 'offline' };
  readonly #ports: PresencePorts;
  #wanted = false;
  /** Calls wait for the message socket, which tells a device that the identity has left it. */
  #callsDue = false;
  #provedKey: Uint8Array | undefined;

  constructor(ports: PresencePorts) {
    this.#ports = ports;
  }

  get view(): ConnectionView {
    const { messenger } = this.#ports;
    if (!messenger) return this.calls;
    const { connection } = messenger;
    const forCalls =
      messenger.parts.head.mode === 'calls' && !this.#callsDue && connection.status !== 'halted';
    return forCalls ? this.calls : connection;
  }

  set(online: boolean = this.#wanted): void {
    const { messenger, command, credentials } = this.#ports;
    this.#wanted = online;
    this.#callsDue = online && (messenger?.parts.head.mode ?? 'calls') === 'calls';
    if (!this.#callsDue) command({ type: 'stop' });
    if (messenger) messenger.setOnline(online ? credentials() : undefined);
    else this.#startCalls();
  }

  /** The vault has the server's key only once it is saved, and both sockets must be to one server. */
  proved(serverKey: Uint8Array): void {
    this.#provedKey ??= serverKey;
  }

  /** Takes the message socket's status. At a full server it is the socket for calls that can wait in line. */
  follow(messages: ConnectionView): void {
    const { status } = messages;
    if (status === 'halted') this.#ports.command({ type: 'stop' });
    else if (status === 'online' || (status === 'retrying' && messages.full)) this.#startCalls();
  }

  #startCalls(): void {
    if (!this.#callsDue) return;
    this.#callsDue = false;
    const credentials = this.#ports.credentials();
    if (this.calls.status === 'offline' || this.calls.status === 'halted')
      this.calls = { status: 'connecting' };
    this.#ports.command({
      type: 'start',
      credentials: { ...credentials, serverKey: credentials.serverKey ?? this.#provedKey },
    });
  }
}
