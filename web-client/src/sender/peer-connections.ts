/**
 * The page's part of the data channel: it makes the connection, and hands the channel over to the sender.
 * The only peer is the server, and there is no STUN server. Where any step fails, the WebSocket carries on alone.
 */
import { type Accept, CHANNEL_ID, descriptionOf, endpointOf } from '@sotto/shared/datagrams/signals';
import type { ChannelOffer, ChannelRequest } from './messages.ts';

/** A server that held back its reply could choose a moment when the microphone is open. */
const ACCEPT_WITHIN_MS = 3000;

/**
 * Browsers try more network interfaces for a page that may use the microphone. Where that leave lasts only as
 * long as a call, the server could cut the connection and tell a call from the packets that follow. So unless the
 * page has had it from the start, which shows in the devices' names, only its first connection gets a channel.
 */
async function mayReopen(): Promise<boolean> {
  const devices = await navigator.mediaDevices.enumerateDevices().catch(() => []);
  return devices.some(({ kind, label }) => kind === 'audioinput' && label !== '');
}

export function servePeerConnections(sender: MessagePort): void {
  const reopens = mayReopen();
  let first = true;
  const peers = new Map<number, { readonly peer: RTCPeerConnection; offer?: RTCSessionDescriptionInit }>();

  async function open(id: number): Promise<void> {
    if (!first && !(await reopens)) return;
    first = false;
    const peer = new RTCPeerConnection();
    setTimeout(() => peer.remoteDescription || close(id), ACCEPT_WITHIN_MS);
    peers.set(id, { peer });
    const channel = peer.createDataChannel('voice', {
      negotiated: true,
      id: CHANNEL_ID,
      ordered: false,
      maxRetransmits: 0,
    });
    // A channel can be transferred only in the task that made it.
    sender.postMessage({ id, channel } satisfies ChannelOffer, [channel]);
    const offer = await peer.createOffer();
    if (peers.has(id)) peers.set(id, { peer, offer });
    sender.postMessage({ id, offer: endpointOf(offer.sdp ?? '') } satisfies ChannelOffer);
  }

  async function connect(id: number, accept: Accept): Promise<void> {
    const { peer, offer } = peers.get(id) ?? {};
    if (!peer || !offer || peer.signalingState !== 'stable' || peer.remoteDescription) return;
    const { relay } = accept;
    if (relay)
      peer.setConfiguration({ ...peer.getConfiguration(), iceServers: [{ ...relay, urls: relay.url }] });
    await peer.setLocalDescription(offer);
    await peer.setRemoteDescription({ type: 'answer', sdp: descriptionOf(accept) });
  }

  function close(id: number): void {
    peers.get(id)?.peer.close();
    peers.delete(id);
  }

  sender.onmessage = ({ data }: MessageEvent<ChannelRequest>): void => {
    if (data.type === 'close') close(data.id);
    else (data.type === 'accept' ? connect(data.id, data.accept) : open(data.id)).catch(() => close(data.id));
  };
}
