/** Gives a content key to the browser's Clear Key module. The licence is written here, so no request names the key's id. */
import { base64urlnopad } from '@scure/base';
import type { Track } from '@sotto/shared/video/stream';

const json = (value: object): Uint8Array<ArrayBuffer> => new TextEncoder().encode(JSON.stringify(value));

/** Rejects where the browser lacks Clear Key or the tracks' codecs. */
export async function unlock(
  video: HTMLVideoElement,
  tracks: readonly Track[],
  keyId: Uint8Array,
  key: Uint8Array,
): Promise<MediaKeySession> {
  const ofKind = (kind: string) =>
    tracks.filter(({ type }) => type.startsWith(kind)).map(({ type }) => ({ contentType: type }));
  const access = await navigator.requestMediaKeySystemAccess('org.w3.clearkey', [
    { initDataTypes: ['keyids'], videoCapabilities: ofKind('video/'), audioCapabilities: ofKind('audio/') },
  ]);
  const keys = await access.createMediaKeys();
  await video.setMediaKeys(keys);
  const session = keys.createSession('temporary');
  const kid = base64urlnopad.encode(keyId);
  await session.generateRequest('keyids', json({ kids: [kid] }));
  await session.update(
    json({ keys: [{ kty: 'oct', kid, k: base64urlnopad.encode(key) }], type: 'temporary' }),
  );
  return session;
}
