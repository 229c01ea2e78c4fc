/** A UDP relay in front of a server, which can stop passing packets as a firewall would. */
import { createSocket, type Socket } from 'node:dgram';
import { once } from 'node:events';

/** A server names its own port to clients, so the gate takes the same one at another loopback address. */
const ADDRESS = '127.0.0.2';
const SERVER_ADDRESS = '127.0.0.1';

export class UdpGate {
  passing = true;
  /** Bytes passed from the server to its clients. */
  deliveredBytes = 0;
  droppedPackets = 0;
  readonly #front: Socket;
  /** One for each client, by which the server tells them apart. */
  readonly #backs = new Map<string, Socket>();

  private constructor(front: Socket) {
    this.#front = front;
    const { port } = front.address();
    front.on('message', (packet, client) => {
      if (this.#admits()) this.#backFor(client.address, client.port).send(packet, port, SERVER_ADDRESS);
    });
  }

  /** Undefined on a system with only one loopback address, such as macOS. */
  static async open(): Promise<UdpGate | undefined> {
    const front = createSocket('udp4');
    try {
      await once(front.bind(0, ADDRESS), 'listening');
    } catch (error) {
      front.close();
      if ((error as NodeJS.ErrnoException).code === 'EADDRNOTAVAIL') return undefined;
      throw error;
    }
    return new UdpGate(front);
  }

  /** What makes a server send its clients here. */
  get flags(): string[] {
    return ['--public-address', ADDRESS, '--udp-port', String(this.#front.address().port)];
  }

  async close(): Promise<void> {
    await Promise.all([this.#front, ...this.#backs.values()].map((socket) => once(socket.close(), 'close')));
  }

  #admits(): boolean {
    if (!this.passing) this.droppedPackets++;
    return this.passing;
  }

  #backFor(address: string, port: number): Socket {
    const key = `${address}:${port}`;
    const known = this.#backs.get(key);
    if (known) return known;
    const back = createSocket('udp4', (packet) => {
      if (!this.#admits()) return;
      this.deliveredBytes += packet.length;
      this.#front.send(packet, port, address);
    }).bind(0, SERVER_ADDRESS);
    this.#backs.set(key, back);
    return back;
  }
}
