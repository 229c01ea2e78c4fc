/** Hosts and addresses: which are this machine's own, and at which a listening server can be reached. */
import { type AddressInfo, BlockList, isIP, isIPv6, type Server } from 'node:net';
import { networkInterfaces } from 'node:os';
import type { Config } from './config.ts';

const WILDCARDS: Readonly<Record<string, string>> = { '0.0.0.0': '127.0.0.1', '::': '::1' };

const loopback = new BlockList();
loopback.addSubnet('127.0.0.0', 8);
loopback.addAddress('::1', 'ipv6');

export function isLoopback(host: string): boolean {
  const family = isIP(host);
  return family === 0 ? host === 'localhost' : loopback.check(host, family === 6 ? 'ipv6' : 'ipv4');
}

/** A URL's host, without the brackets of an IPv6 address. */
export const hostOf = ({ hostname }: URL): string => hostname.replace(/^\[|\]$/g, '');

function urlOf(config: Config, server: Server, host: string): string {
  const { port } = server.address() as AddressInfo;
  return `${config.tls.kind === 'none' ? 'http' : 'https'}://${isIPv6(host) ? `[${host}]` : host}:${port}`;
}

/** From this machine. */
export function localUrl(config: Config, server: Server): string {
  return urlOf(config, server, WILDCARDS[config.host] ?? config.host);
}

/** The addresses by which other devices can reach a server that listens on `host`. */
export function lanHosts(host: string): string[] {
  if (!(host in WILDCARDS)) return [host];
  return Object.values(networkInterfaces())
    .flatMap((addresses) => addresses ?? [])
    .filter(({ internal, family }) => !internal && family === 'IPv4')
    .map(({ address }) => address);
}

export function lanUrls(config: Config, server: Server): string[] {
  return lanHosts(config.host).map((host) => urlOf(config, server, host));
}
