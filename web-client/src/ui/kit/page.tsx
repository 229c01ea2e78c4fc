/** The frames that screens are set in. */
import type { ComponentChildren, JSX } from 'preact';
import { useId } from 'preact/hooks';
import { LevelledVoice, Logo } from './marks.tsx';

interface FrameProps {
  readonly title: ComponentChildren;
  readonly children: ComponentChildren;
}

/** One of the app's screens, beside the navigation. */
export function Page({
  title,
  actions,
  children,
}: FrameProps & { actions?: ComponentChildren }): JSX.Element {
  return (
    <div class="page">
      <header>
        <h1 tabIndex={-1}>{title}</h1>
        {actions && <div class="actions">{actions}</div>}
      </header>
      {children}
    </div>
  );
}

/** A screen that stands alone, before the app or in place of it. */
export function Cover({ title, children }: FrameProps): JSX.Element {
  return (
    <main class="cover">
      <Logo />
      <div class="cover-body stack">
        <LevelledVoice />
        <h1>{title}</h1>
        {children}
      </div>
    </main>
  );
}

export function Card({ title, children }: FrameProps): JSX.Element {
  const id = useId();
  return (
    <section class="card stack" aria-labelledby={id}>
      <h2 id={id}>{title}</h2>
      {children}
    </section>
  );
}

export function EmptyState({ title, children }: FrameProps): JSX.Element {
  return (
    <div class="card empty stack">
      <LevelledVoice />
      <h2>{title}</h2>
      {children}
    </div>
  );
}
