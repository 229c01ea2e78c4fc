/** The tokens that contacts have standing, as of the last few dial tables. It tells a new ring from an old one. */
import type { Sighting } from './dial-table.ts';

/**
 * A token is gone once this many tables in a row have lacked it. In a group, a caller's tokens take turns
 * between the group and up to three invitations.
 */
const ABSENT_TABLES = { direct: 2, group: 5 } as const;

const keyOf = ({ partyId, contactId, state }: Sighting): string =>
  `${state === 'inviting' ? '' : partyId} ${contactId}`;

export class Board {
  readonly #posts = new Map<string, { readonly sighting: Sighting; absences: number }>();

  get standing(): Sighting[] {
    return [...this.#posts.values()].map(({ sighting }) => sighting);
  }

  /** Takes one table's sightings, and returns those that say something new. */
  update(sightings: readonly Sighting[]): Sighting[] {
    for (const post of this.#posts.values()) post.absences++;
    const news = sightings.filter((sighting) => this.pin(sighting));
    for (const [key, { sighting, absences }] of this.#posts) {
      const direct = sighting.partyId === sighting.contactId && sighting.state !== 'inviting';
      if (absences >= ABSENT_TABLES[direct ? 'direct' : 'group']) this.#posts.delete(key);
    }
    return news;
  }

  /** Returns whether it says something new. */
  pin(sighting: Sighting): boolean {
    const before = this.#posts.get(keyOf(sighting))?.sighting;
    this.#posts.set(keyOf(sighting), { sighting, absences: 0 });
    return before?.state !== sighting.state || before.attempt !== sighting.attempt;
  }

  rings(partyId: string, contactId: string): boolean {
    return this.#posts.get(`${partyId} ${contactId}`)?.sighting.state === 'ringing';
  }

  /** The tokens of those who are in a call with a party, or with any. */
  callers(partyId?: string): Sighting[] {
    return this.standing.filter(
      (post) =>
        (partyId ?? post.partyId) === post.partyId && (post.state === 'ringing' || post.state === 'in-call'),
    );
  }
}
