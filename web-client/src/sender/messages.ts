/** What passes between the sender's Worker and the page, which alone can make a WebRTC connection. */
import type { Accept, Endpoint } from '@sotto/shared/datagrams/signals';

export interface SenderPorts {
  readonly engine: MessagePort;
  /** To the engine too, for the message socket. */
  readonly messages: MessagePort;
  /** Carries `ChannelRequest` one way and `ChannelOffer` the other. */
  readonly page: MessagePort;
}

/** `id` tells one connection's channel from the next. */
export type ChannelRequest = { readonly id: number } & (
  | { readonly type: 'open' | 'close' }
  | { readonly type: 'accept'; readonly accept: Accept }
);

export type ChannelOffer = { readonly id: number } & (
  | { readonly channel: RTCDataChannel }
  | { readonly offer: Endpoint }
);
