/** A real NATS server, and nodes as processes of their own, each of which reaches it by a wire that can be cut. */
import { setTimeout as sleep } from 'node:timers/promises';
import { Nats } from '../../coordinator/test/cluster/nats.ts';
import { Relay } from '../../coordinator/test/cluster/relay.ts';
import { Server } from './server.ts';

/** How often a load balancer asks each node whether it is ready. */
const CHECK_MS = 500;

export interface ClusterNode {
  readonly server: Server;
  readonly wire: Relay;
  /** Starts it again, on the same port and with the same data. */
  resume(): Promise<void>;
  ready(): Promise<boolean>;
}

export class Cluster {
  readonly nats: Nats;
  readonly nodes: ClusterNode[] = [];
  readonly #flags: readonly string[];
  readonly #balancers: Relay[] = [];
  readonly #parts: { stop(): Promise<void> }[];

  private constructor(nats: Nats, flags: readonly string[]) {
    this.nats = nats;
    this.#flags = flags;
    this.#parts = [nats];
  }

  /** The nodes start at the same moment, so any of them may be the founder. */
  static async start(nodes: number, flags: readonly string[] = []): Promise<Cluster> {
    const cluster = new Cluster(await Nats.start(), flags);
    const started = await Promise.allSettled(Array.from({ length: nodes }, () => cluster.addNode()));
    const failure = started.find((outcome) => outcome.status === 'rejected');
    if (!failure) return cluster;
    await cluster.stop();
    throw failure.reason;
  }

  async addNode(): Promise<ClusterNode> {
    const [wire, server] = [await Relay.start(this.nats.port), new Server()];
    this.#parts.unshift(server, wire);
    const flags = ['--nats', `nats://127.0.0.1:${wire.port}`, '--no-echo', '--threads', '1', ...this.#flags];
    const node: ClusterNode = {
      server,
      wire,
      resume: () => server.resume(flags),
      ready: async () => (await fetch(`${server.url}/readyz`).catch(() => undefined))?.ok ?? false,
    };
    await node.resume();
    this.nodes.push(node);
    return node;
  }

  /**
   * The address of a load balancer. It sends each connection to the first node that is ready, counting from the
   * one given, so a test knows who is where.
   */
  async entrance(first: number): Promise<string> {
    const balancer = await Relay.start();
    const check = async (): Promise<void> => {
      const order = [...this.nodes.slice(first), ...this.nodes.slice(0, first)];
      const ready = await Promise.all(order.map((node) => node.ready()));
      balancer.targets = order
        .filter((_, at) => ready[at])
        .map(({ server }) => Number(new URL(server.url).port));
    };
    await check();
    this.#balancers.push(balancer);
    const checks = setInterval(check, CHECK_MS);
    this.#parts.unshift(balancer, { stop: async () => clearInterval(checks) });
    return `http://127.0.0.1:${balancer.port}`;
  }

  /** Drops every client's connection, so that each comes back to its first node. */
  async rebalance(): Promise<void> {
    await sleep(2 * CHECK_MS);
    for (const balancer of this.#balancers) balancer.mend();
  }

  async stop(): Promise<void> {
    for (const part of this.#parts.splice(0)) await part.stop();
  }
}
