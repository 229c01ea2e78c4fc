/** What the settings for films amount to. */
import { join, resolve } from 'node:path';
import type { ObjectServers } from '@sotto/shared/deployment';
import { OperatorError } from '../errors.ts';
import type { CheckedSettings, SettingName } from '../settings.ts';

export interface VideoConfig {
  readonly library: string;
  /** Whether the library is one of samples, which the server makes. */
  readonly samples: boolean;
  /** Absent if whoever serves the page names them. */
  readonly objectServers: ObjectServers | 'local' | undefined;
  readonly viewers: CheckedSettings['viewers'];
  readonly keyReadsPerDay: number;
}

/** Gives nothing for a server without films. */
export function videoConfig(
  given: CheckedSettings,
  label: (name: SettingName) => string,
): VideoConfig | undefined {
  const named = namedServers(given, label);
  if (named && given.localObjectServers) {
    throw new OperatorError(`${label('objectServers')} can't be given with ${label('localObjectServers')}`);
  }
  // Local ports are out of reach behind a proxy, and each node of a cluster would make samples of its own.
  const demo = given.videoDemo && !named && given.nats.length === 0 && given.trustedProxies.length === 0;
  const library = given.library ?? (demo ? join(given.data, 'sample-films') : undefined);
  if (library === undefined) {
    const stray = named ? 'objectServers' : given.localObjectServers && 'localObjectServers';
    if (stray) throw new OperatorError(`${label(stray)} needs ${label('library')}`);
    return undefined;
  }
  return {
    library: resolve(library),
    samples: given.library === undefined,
    objectServers: demo || given.localObjectServers ? 'local' : named,
    viewers: given.viewers,
    keyReadsPerDay: given.keyReadsPerDay,
  };
}

function namedServers(
  { objectServers, oneOperator }: CheckedSettings,
  label: (name: SettingName) => string,
): ObjectServers | undefined {
  const [one, other] = objectServers;
  if (one === undefined) return undefined;
  if (other === undefined || objectServers.length > 2 || one === other) {
    throw new OperatorError(
      `${label('objectServers')} must be two different origins, but is ${objectServers}`,
    );
  }
  return { origins: [one, other], oneOperator };
}
