/** What the operator is told of lending. Work is counted in products of a query's word and a value of the table. */
import { Counter, Gauge, type Registry } from 'prom-client';

export type Outcome = 'accepted' | 'rejected' | 'late' | 'gone';

type ByTable = Counter<'table'>;

export class LendingMetrics {
  readonly lent: ByTable;
  readonly rejected: ByTable;
  readonly recovered: ByTable;
  readonly results: Counter<'table' | 'outcome'>;
  readonly evictions: Counter<'cause'>;
  readonly bytes: Counter<'direction'>;
  readonly checkSeconds: ByTable;
  readonly recoverySeconds: ByTable;
  readonly savedSeconds: Gauge<'table'>;
  readonly slices: Gauge<'table' | 'size'>;
  readonly helpers: Gauge;

  constructor(registry: Registry) {
    const describe = <Label extends string>(
      name: string,
      help: string,
      ...labelNames: Label[]
    ): { name: string; help: string; labelNames: Label[]; registers: Registry[] } => ({
      name: `sotto_helper_${name}`,
      help,
      labelNames,
      registers: [registry],
    });
    const byTable = (name: string, help: string): ByTable => new Counter(describe(name, help, 'table'));
    this.lent = byTable('lent_products_total', 'Work given to helpers.');
    this.rejected = byTable('rejected_products_total', 'Lent work whose result was wrong.');
    this.recovered = byTable('recovered_products_total', 'Lent work that the workers had to do after all.');
    this.checkSeconds = byTable(
      'check_seconds_total',
      "The workers' time for checks, and for keeping them current.",
    );
    this.recoverySeconds = byTable('recovery_seconds_total', "The workers' time for recovered work.");
    this.results = new Counter(describe('results_total', 'Jobs, by how they ended.', 'table', 'outcome'));
    this.evictions = new Counter(describe('evictions_total', 'Helpers dropped as wrong or late.', 'cause'));
    this.bytes = new Counter(describe('bytes_total', 'Traffic to and from helpers.', 'direction'));
    this.savedSeconds = new Gauge(
      describe(
        'saved_seconds',
        'Processor time saved so far, net of checks and networking. It can fall.',
        'table',
      ),
    );
    this.slices = new Gauge(describe('slices', 'Slices that helpers hold.', 'table', 'size'));
    this.helpers = new Gauge(describe('connections', 'Helpers that have proved a token.'));
  }
}
