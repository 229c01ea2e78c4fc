/** The first visit: what Sotto is, and a name. */
import type { JSX } from 'preact';
import { useSession } from '../context.ts';
import { ImportButton } from '../data/import-button.tsx';
import { NameForm } from '../kit/controls.tsx';
import { Cover } from '../kit/page.tsx';

interface WelcomeProps {
  readonly invited: boolean;
  readonly separate: boolean;
}

export function Welcome({ invited, separate }: WelcomeProps): JSX.Element {
  const session = useSession();
  return (
    <Cover
      title={
        <>
          Who you talk to is <em>your</em> business.
        </>
      }
    >
      <p class="lead">
        Sotto’s server carries your calls and messages, yet can’t tell what you say, who you say it to, or
        whether you are talking at all.
      </p>
      <p class="hint">
        You can also watch films, send encrypted mail and find people you know. Each of those hides less, and
        its screen says what.
      </p>
      <div class="card stack">
        {invited && <p class="tag">You have an invite. Choose a name to open it.</p>}
        {separate && !invited && <p class="tag">This tab is a separate identity, with its own contacts.</p>}
        <NameForm
          label="Your name"
          hint="Only people you invite, accept or share a group with will see it."
          saved=""
          submit="Get started"
          look="primary"
          onSave={(name) => session.setName(name)}
        />
      </div>
      <p class="hint">No phone number, no password. Your identity and contacts stay in this browser.</p>
      <div class="actions">
        <ImportButton>Import from another device</ImportButton>
      </div>
    </Cover>
  );
}
