/**
 * What a number of people online costs: cores, memory and bandwidth. The unit costs are those of the machine in
 * docs/performance.md, and a `Speed` scales them to another. It does no IO.
 */
import { PARITY_PIECES, PIECE_BYTES } from '@sotto/shared/datagrams/pieces';
import { type PirScheme, pirSizes, type TableShape } from '@sotto/shared/pir';
import { bitsPerSecond, type Profile, roundMs, voiceSizes } from '@sotto/shared/plan';

/** How many times longer than the reference machine this one takes. */
export interface Speed {
  readonly prepare: number;
  readonly product: number;
  readonly sockets: number;
}

export const REFERENCE_SPEED: Speed = { prepare: 1, product: 1, sockets: 1 };

export interface Workload {
  readonly profile: Profile;
  readonly messageRoundMs: number;
  /** People online at this coordinator. */
  readonly users: number;
  /** How many of them have a data channel. None by default. */
  readonly dataChannels?: number;
  /** Rows in the voice table, which in a cluster holds every coordinator's people. */
  readonly rows: number;
}

export interface Demand {
  /** Cores kept busy by the workers and the WebRTC library's threads, which can use many. */
  readonly workerCores: number;
  /** The share of a core that the event loop takes. It can't use a second. */
  readonly loopCores: number;
  readonly workerBytes: number;
  readonly coordinatorBytes: number;
  /** Payload, from the clients and to them. */
  readonly inBitsPerSecond: number;
  readonly outBitsPerSecond: number;
}

export interface Machine {
  readonly cores: number;
  readonly memoryBytes: number;
  /** The workers' own limit, within that. */
  readonly workerBytes: number;
}

/** The share of the cores, and of the event loop, that steady work may take. The rest absorbs each round's bursts. */
export const BUSY_SHARE = 0.7;
/** A growing table has about this share of its rows in use. */
export const TABLE_FILL = 0.7;
/** What each person adds to the allowance for frames that are not yet sent. */
export const UNSENT_BYTES_PER_USER = 2 ** 17;

/** The event loop's time to take one client's frames and answer them, and to move a byte on top of that. */
const LOOP_NS = { exchange: 30_000, byte: 1 } as const;
/** The time to send or take one datagram: on the event loop, and on the library's threads. */
const DATAGRAM_NS = { loop: 18_000, threads: 14_000 } as const;
/** A worker's time to take in a byte of a query. */
const CARRY_NS = 0.5;
/** Node, the page's files, a worker's code, and the bounded queues that don't grow with the crowd. */
const BASE_BYTES = 2 ** 28;
/** A socket with its TLS state, and a data channel with its buffers. */
const CONNECTION_BYTES = { socket: 2 ** 16, channel: 2 ** 19 } as const;
/** A worker holds a table as 16-bit values, beside the request that brought it and Prepare's scratch memory. */
const TABLE_COPIES = 4;
/**
 * Each round, a person deposits a tuple, downloads the digests of everyone's, and reads the live table, which holds
 * the last few rounds. Each minute they read the backlog, whose rows are 16 tuples wide.
 */
const MESSAGES = {
  liveRounds: 4,
  tupleBytes: 512,
  digestBytes: 6,
  backlogBytes: 8192,
  backlogMs: 60_000,
} as const;

/** The reference machine's times on one core: once for each version of a table, and for each query. */
export function referenceNs(
  scheme: PirScheme,
  { rows, width }: TableShape,
): { prepare: number; product: number } {
  const blocks = Math.ceil(rows / 2048);
  return scheme === 'matrix'
    ? { prepare: width * (22_000 + 5000 * blocks), product: (width * (rows + 6144)) / 100 }
    : { prepare: width * 20_000 * blocks, product: width * (45_000 + 400 * blocks) };
}

const loopNs = (bytes: number, speed: Speed): number =>
  speed.sockets * (LOOP_NS.exchange + LOOP_NS.byte * bytes);

export function callsDemand({ profile, users, dataChannels = 0, rows }: Workload, speed: Speed): Demand {
  const { scheme, tickMs, mailboxBytes: width, channels } = profile;
  const { prepare, product } = referenceNs(scheme, { rows, width });
  const { keyBytes, selectorBytes, commonBytes, ownBytes } = voiceSizes(profile, rows);
  const queryBytes = keyBytes + selectorBytes;
  const { up, down } = bitsPerSecond({ ...profile, rows, queryRows: rows });
  // A query crosses the event loop twice: in from its client, and out to a worker.
  const bytesPerTick = ((2 * up + down) * tickMs) / 8000;
  const answersNs = speed.prepare * prepare + users * channels * speed.product * product;
  const carryNs = users * queryBytes * CARRY_NS * speed.sockets;
  const answerBytes = commonBytes + channels * ownBytes;
  const piecesOf = (bytes: number): number => Math.ceil(bytes / PIECE_BYTES);
  const datagrams = dataChannels * (piecesOf(answerBytes) + piecesOf(width) + 2 * PARITY_PIECES);
  const parityBits = (bytes: number): number =>
    (dataChannels * PARITY_PIECES * (bytes / piecesOf(bytes)) * 8000) / tickMs;
  return {
    workerCores:
      ((answersNs + datagrams * DATAGRAM_NS.threads * speed.sockets) / tickMs + carryNs / roundMs(profile)) /
      1e6,
    loopCores:
      (users * loopNs(bytesPerTick, speed) + datagrams * DATAGRAM_NS.loop * speed.sockets) / tickMs / 1e6,
    workerBytes: users * channels * queryBytes + TABLE_COPIES * rows * width,
    // One query for each channel, one on its way up, and one replaced that is not yet collected.
    coordinatorBytes:
      users * ((channels + 2) * queryBytes + CONNECTION_BYTES.socket + UNSENT_BYTES_PER_USER) +
      dataChannels * CONNECTION_BYTES.channel +
      3 * rows * width,
    inBitsPerSecond: users * up + parityBits(width),
    outBitsPerSecond: users * down + parityBits(answerBytes),
  };
}

/** It supposes one account for each row of the voice table. Accounts that are offline lengthen the backlog. */
export function messagesDemand({ profile, messageRoundMs, users, rows }: Workload, speed: Speed): Demand {
  const reads = (table: TableShape, periodMs: number, extraDownBytes: number): Demand => {
    const { prepare, product } = referenceNs(profile.scheme, table);
    const { keyBytes, selectorBytes, commonBytes, ownBytes } = pirSizes(profile.scheme, table);
    const [up, down] = [keyBytes + selectorBytes, commonBytes + ownBytes + extraDownBytes];
    const readNs = speed.product * product + up * CARRY_NS * speed.sockets;
    const tableBytes = table.rows * table.width;
    return {
      workerCores: (speed.prepare * prepare + users * readNs) / periodMs / 1e6,
      loopCores: (users * loopNs(2 * up + down, speed)) / periodMs / 1e6,
      workerBytes: TABLE_COPIES * tableBytes,
      coordinatorBytes: users * (up + (CONNECTION_BYTES.socket + UNSENT_BYTES_PER_USER) / 2) + 2 * tableBytes,
      inBitsPerSecond: (users * up * 8000) / periodMs,
      outBitsPerSecond: (users * down * 8000) / periodMs,
    };
  };
  const { liveRounds, tupleBytes, digestBytes, backlogBytes, backlogMs } = MESSAGES;
  return sumOf(
    reads({ rows: liveRounds * rows, width: tupleBytes }, messageRoundMs, rows * digestBytes),
    reads({ rows, width: backlogBytes }, Math.max(backlogMs, messageRoundMs), 0),
  );
}

/** Calls, messages and the server's own needs together. */
export function totalDemand(workload: Workload, speed: Speed): Demand {
  const demand = sumOf(callsDemand(workload, speed), messagesDemand(workload, speed));
  return { ...demand, coordinatorBytes: demand.coordinatorBytes + BASE_BYTES };
}

const sumOf = (a: Demand, b: Demand): Demand => ({
  workerCores: a.workerCores + b.workerCores,
  loopCores: a.loopCores + b.loopCores,
  workerBytes: a.workerBytes + b.workerBytes,
  coordinatorBytes: a.coordinatorBytes + b.coordinatorBytes,
  inBitsPerSecond: a.inBitsPerSecond + b.inBitsPerSecond,
  outBitsPerSecond: a.outBitsPerSecond + b.outBitsPerSecond,
});

/** How busy the scarcer of the cores and the event loop would be, from 0 up. */
export const loadOf = (
  { workerCores, loopCores }: Pick<Demand, 'workerCores' | 'loopCores'>,
  cores: number,
): number => Math.max(loopCores, (workerCores + loopCores) / cores);

/** A worker keeps the last eighth of its limit for answering. */
export const fitsMemory = (demand: Demand, machine: Machine): boolean =>
  demand.workerBytes <= (7 / 8) * machine.workerBytes &&
  demand.workerBytes + demand.coordinatorBytes <= machine.memoryBytes;
