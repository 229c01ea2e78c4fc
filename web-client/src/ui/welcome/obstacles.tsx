/** What the tab shows while it starts, and when it can't. */
import type { JSX } from 'preact';
import type { Obstacle } from '../../shell/support.ts';
import { Button } from '../kit/controls.tsx';
import { Logo } from '../kit/marks.tsx';
import { Cover } from '../kit/page.tsx';

export function Starting(): JSX.Element {
  return (
    <main class="cover">
      <Logo />
      <p class="cover-body hint starting" role="status">
        Starting…
      </p>
    </main>
  );
}

export function Failed({ message }: { readonly message: string }): JSX.Element {
  return (
    <Cover title="Sotto couldn’t start">
      <p class="lead" role="alert">
        {message}
      </p>
      <div class="actions">
        <Button look="primary" onClick={() => location.reload()}>
          Try again
        </Button>
      </div>
    </Cover>
  );
}

interface BlockedProps {
  readonly obstacle: Obstacle;
  /** The link has left the address bar, so the user can't copy it from there. */
  readonly hadLink: boolean;
}

export function Blocked({ obstacle, hadLink }: BlockedProps): JSX.Element {
  const again = hadLink && <p>Then open your link again, from the message that it came in.</p>;
  if (obstacle.kind === 'insecure') {
    return (
      <Cover title="This address isn’t secure">
        <p class="lead">
          Browsers allow calls only on <code>https://</code> pages and on <code>localhost</code>. Ask whoever
          runs this server for its secure address.
        </p>
        {again}
        <p class="card">
          If that’s you, start it with <code>npm start -- --lan</code> and open the address that it prints.
        </p>
      </Cover>
    );
  }
  return (
    <Cover title="This browser can’t run Sotto">
      <p class="lead">Update it, or open this page in a recent version of Chrome or Edge.</p>
      {again}
      <div class="card stack">
        <h2>Missing or turned off</h2>
        <ul class="points">
          {obstacle.missing.map((feature) => (
            <li key={feature}>{feature}</li>
          ))}
        </ul>
      </div>
    </Cover>
  );
}
