/** A TCP relay on loopback. Before several servers it is a load balancer, and before one a wire that can be cut. */
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';

export type Direction = 'up' | 'down';

export class Relay {
  /** The ports behind it. Each connection goes to the first that accepts it. */
  targets: readonly number[];
  /** Asked about each chunk. What it refuses vanishes, and so does all that follows it that way. */
  passes: (direction: Direction, chunk: Buffer) => boolean = () => true;
  readonly #server = createServer({ noDelay: true }, (socket) => void this.#accept(socket));
  readonly #sockets = new Set<Socket>();

  private constructor(targets: readonly number[]) {
    this.targets = targets;
  }

  static async start(...targets: number[]): Promise<Relay> {
    const relay = new Relay(targets);
    await once(relay.#server.listen(0, '127.0.0.1'), 'listening');
    return relay;
  }

  get port(): number {
    return (this.#server.address() as AddressInfo).port;
  }

  /** From now on nothing gets through, and neither side is told. */
  cut(): void {
    this.passes = () => false;
  }

  /** Resets the connections that it has, and lets new ones through. */
  mend(): void {
    this.passes = () => true;
    for (const socket of this.#sockets) socket.destroy();
  }

  async stop(): Promise<void> {
    this.mend();
    await new Promise((resolve) => this.#server.close(resolve));
  }

  async #accept(client: Socket): Promise<void> {
    this.#track(client);
    for (const port of this.targets) {
      const server = this.#track(connect({ host: '127.0.0.1', port, noDelay: true }));
      if (!(await once(server, 'connect').catch(() => undefined))) continue;
      this.#forward(client, server, 'up');
      this.#forward(server, client, 'down');
      if (client.destroyed) server.destroy();
      return;
    }
    client.destroy();
  }

  #track(socket: Socket): Socket {
    this.#sockets.add(socket);
    // A close follows every error.
    return socket.on('error', () => undefined).on('close', () => this.#sockets.delete(socket));
  }

  #forward(from: Socket, to: Socket, direction: Direction): void {
    let open = true;
    from.on('data', (chunk) => {
      open &&= this.passes(direction, chunk);
      if (open) to.write(chunk);
    });
    from.on('close', () => open && to.end());
  }
}
