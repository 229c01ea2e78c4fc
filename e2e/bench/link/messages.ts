/** What a `Link` and its relay process say to each other. Each request gets the tally since the one before. */

export interface Faults {
  /** The chance that a packet is lost, whatever became of the others. */
  readonly loss: number;
  readonly delayMs: number;
  /** Delays are drawn evenly from this far either side. A packet never overtakes another of its flow. */
  readonly jitterMs: number;
}

export type Request =
  | { readonly type: 'tally' }
  | { readonly type: 'faults'; readonly faults: Faults }
  | { readonly type: 'reset'; readonly address: string };

export interface Tally {
  packets: number;
  lost: number;
  /** How long each delivered packet was really held. */
  readonly delaysMs: number[];
  /** Bytes delivered, by the port that they came from and the protocol, as in `8080/udp`. */
  readonly bytesFrom: Record<string, number>;
}
