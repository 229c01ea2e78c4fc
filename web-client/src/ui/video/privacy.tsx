/** Who serves the films, and what they can learn. */
import type { ObjectServers } from '@sotto/shared/deployment';
import { TriangleAlert } from 'lucide-preact';
import type { JSX } from 'preact';
import { Notice } from '../kit/notice.tsx';
import { Card } from '../kit/page.tsx';

interface Props {
  readonly servers: ObjectServers;
}

export function OneOperatorWarning({ servers }: Props): JSX.Element | null {
  if (!servers.oneOperator) return null;
  return (
    <Notice tone="warning" icon={TriangleAlert} title="What you watch here is not private">
      One operator runs both film servers, and so can tell which film you choose. Privacy takes two who don’t
      share what they see.
    </Notice>
  );
}

export function PrivacyCard({ servers }: Props): JSX.Element {
  return (
    <Card title="Who can tell what you watch">
      <p>
        Films come in two halves, from these servers. Neither can tell which film it sends, unless they
        compare notes.
      </p>
      <ul class="points" aria-label="Film servers">
        {servers.origins.map((origin) => (
          <li key={origin}>
            <code>{origin}</code>
          </li>
        ))}
      </ul>
      <p class="hint">
        They do see that you watch, when, and at which quality. Stopping a download early, or starting one
        part of the way in, hints at the film’s length. Searching, pausing and seeking stay on this device.
      </p>
      <p class="hint">
        Films are encrypted until they reach you, but nothing stops a viewer from copying one.
      </p>
    </Card>
  );
}
