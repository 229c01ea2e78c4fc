/** Reads QR codes from the camera, which is on only while this is shown. */
import { useSignal } from '@preact/signals';
import type { JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { ErrorText } from '../kit/notice.tsx';
import { loadedQrReader } from './qr-reader-asset.ts';

const PAUSE_MS = 120;

/** A link's code needs about three pixels a module, which a camera's default 640 by 480 doesn't give. */
const CAMERA: MediaTrackConstraints = {
  facingMode: 'environment',
  width: { ideal: 1920 },
  height: { ideal: 1080 },
};

const ADVICE: Record<string, string> = {
  NotAllowedError:
    'Your camera is blocked. Allow it from the icon beside the address bar, or paste the link.',
  NotFoundError: 'No camera was found. Paste the link instead.',
  NotReadableError: 'Your camera is busy. Close the other app that is using it, or paste the link.',
};

async function scan(
  video: HTMLVideoElement,
  stop: AbortSignal,
  onText: (text: string) => void,
): Promise<void> {
  const read = loadedQrReader();
  const context = document.createElement('canvas').getContext('2d', { willReadFrequently: true });
  if (!read || !context) throw new Error('No QR reader');
  const stream = await navigator.mediaDevices.getUserMedia({ video: CAMERA });
  const release = (): void => {
    for (const track of stream.getTracks()) track.stop();
  };
  stop.addEventListener('abort', release);
  try {
    if (stop.aborted) return;
    video.srcObject = stream;
    await video.play();
    while (!stop.aborted) {
      const { videoWidth: width, videoHeight: height } = video;
      if (width > 0) {
        Object.assign(context.canvas, { width, height });
        context.drawImage(video, 0, 0);
        const text = await read(context.getImageData(0, 0, width, height));
        if (text && !stop.aborted) onText(text);
      }
      await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
    }
  } finally {
    release();
  }
}

/** `onText` is read once, when the camera starts. */
export function Scanner({ onText }: { readonly onText: (text: string) => void }): JSX.Element {
  const video = useRef<HTMLVideoElement>(null);
  const report = useRef(onText);
  const error = useSignal<string | undefined>(undefined);
  useEffect(() => {
    if (!video.current) return undefined;
    const stop = new AbortController();
    scan(video.current, stop.signal, report.current).catch((failure: Error) => {
      error.value = ADVICE[failure.name] ?? 'The scanner couldn’t start. Paste the link instead.';
    });
    return () => stop.abort();
  }, [error]);
  if (error.value) return <ErrorText>{error.value}</ErrorText>;
  return (
    <>
      <video ref={video} class="viewfinder" muted playsInline aria-label="Camera view" />
      <p class="hint">Fill the view with the code, and hold still.</p>
    </>
  );
}
