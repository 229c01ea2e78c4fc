/** The little of IPv4, TCP and UDP that the relay reads and writes. */

const PROTOCOLS: Readonly<Record<number, 'tcp' | 'udp'>> = { 6: 'tcp', 17: 'udp' };
const [RST, ACK] = [0x04, 0x10];

export interface Heading {
  readonly protocol: 'tcp' | 'udp';
  readonly to: string;
  readonly fromPort: number;
  readonly toPort: number;
}

const payloadOf = (packet: Buffer): Buffer => packet.subarray(4 * (packet.readUInt8(0) & 15));

/** There is none for anything but TCP or UDP over IPv4. */
export function headingOf(packet: Buffer): Heading | undefined {
  const protocol = packet.readUInt8(0) >> 4 === 4 ? PROTOCOLS[packet.readUInt8(9)] : undefined;
  if (!protocol) return undefined;
  const payload = payloadOf(packet);
  return {
    protocol,
    to: packet.subarray(16, 20).join('.'),
    fromPort: payload.readUInt16BE(0),
    toPort: payload.readUInt16BE(2),
  };
}

/** A copy with its two addresses exchanged, which leaves every checksum as it was. */
export function mirrored(packet: Buffer): Buffer {
  const copy = Buffer.from(packet);
  packet.copy(copy, 12, 16, 20);
  packet.copy(copy, 16, 12, 16);
  return copy;
}

function checksum(bytes: Buffer): number {
  let sum = 0;
  for (let at = 0; at < bytes.length; at += 2) sum += bytes.readUInt16BE(at);
  while (sum > 0xffff) sum = (sum & 0xffff) + (sum >>> 16);
  return sum ^ 0xffff;
}

/** The reply to a TCP segment from a router that has forgotten its connection (RFC 9293, 3.5.2). */
export function resetFor(packet: Buffer): Buffer | undefined {
  const segment = payloadOf(packet);
  if ((segment.readUInt8(13) & (RST | ACK)) !== ACK) return undefined;
  const addresses = mirrored(packet).subarray(12, 20);
  const ip = Buffer.from([0x45, 0, 0, 40, 0, 0, 0x40, 0, 64, 6, 0, 0, ...addresses]);
  ip.writeUInt16BE(checksum(ip), 10);
  const tcp = Buffer.alloc(20);
  segment.copy(tcp, 0, 2, 4);
  segment.copy(tcp, 2, 0, 2);
  segment.copy(tcp, 4, 8, 12);
  tcp.set([0x50, RST], 12);
  tcp.writeUInt16BE(checksum(Buffer.concat([addresses, Buffer.from([0, 6, 0, 20]), tcp])), 16);
  return Buffer.concat([ip, tcp]);
}
