/** The frame of whatever is open beside the list. Focus moves into it, since on a phone the list has gone. */
import { ArrowLeft } from 'lucide-preact';
import type { ComponentChildren, JSX } from 'preact';
import { useEffect, useId, useRef } from 'preact/hooks';
import { Button } from '../kit/controls.tsx';
import { closePane } from './place.ts';

interface PaneFrameProps {
  readonly title: string;
  readonly actions?: ComponentChildren;
  readonly children: ComponentChildren;
}

export function PaneFrame({ title, actions, children }: PaneFrameProps): JSX.Element {
  const id = useId();
  const frame = useRef<HTMLElement>(null);
  useEffect(() => {
    const first = frame.current?.querySelector<HTMLElement>('[data-first-focus=true]');
    (first ?? frame.current?.querySelector('h2'))?.focus();
    if (first instanceof HTMLTextAreaElement) first.setSelectionRange(0, 0);
  }, []);
  return (
    <section ref={frame} class="thread mail-pane" aria-labelledby={id}>
      <header>
        <span class="back">
          <Button look="quiet" icon={ArrowLeft} label="Back to the list" onClick={closePane} />
        </span>
        <h2 id={id} tabIndex={-1} dir="auto">
          {title}
        </h2>
        {actions}
      </header>
      <div class="mail-scroll stack">{children}</div>
    </section>
  );
}
