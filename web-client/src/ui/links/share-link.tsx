/** A link to give away, as text to copy and as a QR code. */
import { useSignal } from '@preact/signals';
import { Check, Copy } from 'lucide-preact';
import type { ComponentChildren, JSX } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';
import { linkAddress, linksAreLocal } from '../../shell/address-bar.ts';
import { useAction } from '../kit/action.ts';
import { Button } from '../kit/controls.tsx';
import { ErrorText } from '../kit/notice.tsx';
import { qrModules } from './qr.ts';

/** Drawn large and scaled down smoothly, which keeps modules even at any size. */
const MODULE_PIXELS = 8;

function QrCode({ text, label }: { readonly text: string; readonly label: string }): JSX.Element {
  const canvas = useRef<HTMLCanvasElement>(null);
  useLayoutEffect(() => {
    const context = canvas.current?.getContext('2d');
    if (!context) return;
    const modules = qrModules(text);
    context.canvas.width = modules.length * MODULE_PIXELS;
    context.canvas.height = modules.length * MODULE_PIXELS;
    context.scale(MODULE_PIXELS, MODULE_PIXELS);
    context.fillStyle = 'white';
    context.fillRect(0, 0, modules.length, modules.length);
    context.fillStyle = 'black';
    for (const [y, row] of modules.entries()) {
      for (const [x, dark] of row.entries()) if (dark) context.fillRect(x, y, 1, 1);
    }
  }, [text]);
  return <canvas ref={canvas} class="qr" role="img" aria-label={label} />;
}

interface ShareLinkProps {
  readonly label: string;
  readonly code: string;
  readonly intro: ComponentChildren;
  readonly children: ComponentChildren;
}

export function ShareLink({ label, code, intro, children }: ShareLinkProps): JSX.Element {
  const id = useId();
  const input = useRef<HTMLInputElement>(null);
  const copied = useSignal(false);
  const action = useAction();
  const address = linkAddress(code);
  const copy = async (): Promise<void> => {
    try {
      await navigator.clipboard.writeText(address);
      copied.value = true;
    } catch {
      input.current?.select();
      throw new Error('Your browser didn’t allow that. The link is selected, so copy it from there.');
    }
  };
  return (
    <div class="share">
      <div class="stack">
        <p>{intro}</p>
        <div class="field">
          <label for={id}>{label}</label>
          <div class="field-row">
            <input
              ref={input}
              id={id}
              type="text"
              readOnly
              value={address}
              onFocus={(event) => event.currentTarget.select()}
            />
            <Button look="primary" icon={copied.value ? Check : Copy} onClick={() => action.run(copy)}>
              <span aria-live="polite">{copied.value ? 'Copied' : 'Copy'}</span>
            </Button>
          </div>
          {linksAreLocal() && (
            <p class="hint">
              This address opens only on this computer. Elsewhere, paste it into “Open a link”.
            </p>
          )}
          <ErrorText>{action.error}</ErrorText>
        </div>
        {children}
      </div>
      <figure>
        <QrCode text={address} label={`${label} as a QR code`} />
        <figcaption class="hint">Side by side? They can scan this from “Open a link”.</figcaption>
      </figure>
    </div>
  );
}
