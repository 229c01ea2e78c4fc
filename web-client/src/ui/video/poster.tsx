/** A poster, from the bytes that came with the catalogue. Showing one makes no request. */
import type { JSX } from 'preact';
import { useEffect, useMemo } from 'preact/hooks';

export function Poster({ jpeg }: { readonly jpeg: Uint8Array }): JSX.Element {
  const url = useMemo(() => URL.createObjectURL(new Blob([jpeg.slice()], { type: 'image/jpeg' })), [jpeg]);
  useEffect(() => () => URL.revokeObjectURL(url), [url]);
  return <img class="poster" src={url} alt="" />;
}
