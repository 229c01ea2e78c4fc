/**
 * The page's part of the data channel: it makes the connection, and hands the channel over to the sender.
 * The only peer is the server, and there is no STUN server. Where any step fails, the WebSocket carries on alone.
 */
import { type Accept, CHANNEL_ID, descriptionOf, endpointOf } from '@sotto/shared/datagrams/signals';
import type { ChannelOffer, ChannelRequest } from './messages.ts';

export function servePeerConnections(sender: MessagePort): void {
  const peers = new Map<number, { readonly peer: RTCPeerConnection; offer?: RTCSessionDescriptionInit }>();

  async function open(id: number): Promise<void> {
    const peer = new RTCPeerConnection();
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
