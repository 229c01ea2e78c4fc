/**
 * `/deployment.json`: the other hosts that the page may contact. It comes from whoever serves the page, and never
 * from the coordinator's API, since a coordinator that could name the two object servers would name two of its own.
 */
import { FormatError } from './bytes.ts';

export const DEPLOYMENT_PATH = '/deployment.json';
const DEPLOYMENT_VERSION = 1;

export interface ObjectServers {
  readonly origins: readonly [string, string];
  /** One party runs both, and so can tell what everyone watches. */
  readonly oneOperator: boolean;
}

export interface Deployment {
  /** Absent if there are no films. */
  readonly objectServers?: ObjectServers;
}

/** Nothing that it matches can end a source in a content security policy. */
export const ORIGIN_PATTERN = /^https?:\/\/([a-z0-9.-]+|\[[0-9a-f:.]+\])(:\d{1,5})?$/;

const hostOf = (origin: string): string | undefined => ORIGIN_PATTERN.exec(origin)?.[1];

export const writeDeployment = (deployment: Deployment): object => ({
  version: DEPLOYMENT_VERSION,
  ...deployment,
});

/** Throws a `FormatError`. Two servers on one host have one operator, whatever the file says. */
export function readDeployment(json: unknown): Deployment {
  const { version, objectServers } = (json ?? {}) as { version?: unknown; objectServers?: unknown };
  if (version !== DEPLOYMENT_VERSION) {
    throw new FormatError(`the deployment is not of version ${DEPLOYMENT_VERSION}, which this Sotto reads`);
  }
  if (!objectServers) return {};
  const { origins, oneOperator } = objectServers as { origins?: unknown; oneOperator?: unknown };
  const [one, other, ...more]: unknown[] = Array.isArray(origins) ? origins : [];
  const isOrigin = (value: unknown): value is string =>
    typeof value === 'string' && ORIGIN_PATTERN.test(value);
  if (!isOrigin(one) || !isOrigin(other) || more.length > 0) {
    throw new FormatError('the deployment must name the origins of two object servers');
  }
  return {
    objectServers: {
      origins: [one, other],
      oneOperator: oneOperator !== false || hostOf(one) === hostOf(other),
    },
  };
}
