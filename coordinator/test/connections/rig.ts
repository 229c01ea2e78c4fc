/** A hub and its switchboard on virtual time, with a table that hides nothing. */
import { PROFILES } from '@sotto/shared/plan';
import { clientFrames, serverFrames } from '@sotto/shared/wire/codec';
import { expect } from 'vitest';
import { Switchboard } from '../../src/calls/switchboard.ts';
import { Hub } from '../../src/connections/hub.ts';
import { authFor, newAccount } from './client.ts';

export const ROWS = 4;
export const split = (bytes) =>
  Array.from({ length: ROWS }, (_, row) =>
    Buffer.from(bytes)
      .subarray((row * bytes.length) / ROWS, ((row + 1) * bytes.length) / ROWS)
      .toString('hex'),
  );

export class Rig {
  /** The last tick of round 99. */
  tick = 1599;
  readers = new Set();
  rows = [];

  constructor({ minRows = ROWS, maxRows = 8, ...hubOptions } = {}) {
    const now = () => this.tick * 120;
    const table = {
      addReader: (_channels, answer) => {
        this.readers.add(answer);
        return { close: () => this.readers.delete(answer) };
      },
      publish: async (version, bytes) => {
        this.rows = split(bytes);
        for (const answer of this.readers) answer({ version, common: new Uint8Array(4096), channels: [] });
      },
    };
    this.hub = new Hub({
      serverKey: newAccount(),
      accounts: { admit() {}, enrol() {}, onDisabled() {}, onRemoved() {} },
      service: new Switchboard({ profile: PROFILES.talk, minRows, maxRows, table, now }),
      now,
      crashed: (error) => expect.unreachable(String(error)),
      ...hubOptions,
    });
  }

  connect() {
    const client = { queuedBytes: 0, frames: [], closed: undefined };
    const listener = this.hub.accept({
      get queuedBytes() {
        return client.queuedBytes;
      },
      send: (bytes) => client.frames.push(serverFrames.decode(bytes)),
      close: (code, reason) => Object.assign(client, { closed: { code, reason } }),
    });
    return Object.assign(client, {
      send: (frame) => listener.frame(clientFrames.encode(frame)),
      leave: () => listener.closed(),
      got: (type) => client.frames.filter((frame) => frame.type === type),
    });
  }

  join(account = newAccount()) {
    const client = this.connect();
    client.send(authFor(client.frames[0], account));
    return client;
  }

  async pass(ticks = 1) {
    for (let i = 0; i < ticks; i++) await this.hub.tick(++this.tick);
    return this.rows;
  }
}
