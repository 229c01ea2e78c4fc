/** The sender's end of the data channel. Once the page has handed it over, nothing on it passes through the page. */
import type { ChannelListener, DatagramChannel } from '@sotto/shared/datagrams/dual-host';
import type { ChannelOffer, ChannelRequest } from './messages.ts';

/** A few uploads' worth. Anything queued behind more would arrive too late. */
const MAX_QUEUED_BYTES = 4096;

/** There is one channel at a time, as there is one connection. */
export function channelsFrom(page: MessagePort): (listener: ChannelListener) => DatagramChannel {
  let latest = 0;
  return (listener) => {
    const id = ++latest;
    const ask = (request: ChannelRequest): void => page.postMessage(request);
    let channel: RTCDataChannel | undefined;
    page.onmessage = ({ data }: MessageEvent<ChannelOffer>): void => {
      if (data.id !== id) return;
      if ('offer' in data) listener.offer(data.offer);
      else {
        channel = data.channel;
        channel.binaryType = 'arraybuffer';
        channel.onmessage = (event): void =>
          listener.datagram(new Uint8Array(event.data instanceof ArrayBuffer ? event.data : []));
      }
    };
    ask({ id, type: 'open' });
    return {
      get open() {
        return channel?.readyState === 'open';
      },
      accept: (accept) => ask({ id, type: 'accept', accept }),
      send(datagram) {
        if (channel && channel.bufferedAmount <= MAX_QUEUED_BYTES) channel.send(datagram);
      },
      close() {
        page.onmessage = null;
        ask({ id, type: 'close' });
      },
    };
  };
}
