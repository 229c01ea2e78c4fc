/** "What the server sees": the one screen that may use the protocol's own words. */
import type { JSX } from 'preact';
import type { PlanView } from '../../session/types.ts';
import { useSession } from '../context.ts';
import { formatCount } from '../format.ts';
import { Card, EmptyState, Page } from '../kit/page.tsx';
import { LiveTraffic } from './live-traffic.tsx';

function Plan({ plan }: { readonly plan: PlanView }): JSX.Element {
  const entries = [
    ['Tick', `${plan.tickMs} ms`],
    ['Round', `${plan.roundTicks} ticks`],
    ['Mailbox', `${formatCount(plan.mailboxBytes)} bytes`],
    ['Channels', formatCount(plan.channels)],
    ['Table', `${formatCount(plan.rows)} rows`],
  ];
  return (
    <Card title="The plan">
      <p class="hint">
        Every tick, everyone writes a sealed frame to their own mailbox, and reads one mailbox per channel by
        private information retrieval: the server computes the answer without learning which row was asked
        for.
      </p>
      <dl class="figures small">
        {entries.map(([label, value]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
    </Card>
  );
}

export function ServerScreen(): JSX.Element {
  const { plan, connection } = useSession().state.value;
  return (
    <Page title="What the server sees">
      <p class="lead">
        This tab sends and receives the same pattern whether you are talking, ringing or away.
      </p>
      {plan && connection.status === 'online' ? (
        <LiveTraffic plan={plan} />
      ) : (
        <EmptyState title="No traffic to show">
          <p>The chart starts when you are online.</p>
        </EmptyState>
      )}
      <div class="pair">
        <Card title="Hidden from it">
          <ul class="points">
            <li>What you say</li>
            <li>Who you call, and who calls you</li>
            <li>Any sign of a call in what you send</li>
            <li>Your name and your contacts</li>
          </ul>
        </Card>
        <Card title="Not hidden">
          <ul class="points">
            <li>Your network address</li>
            <li>
              When you are online. Coming only to call, or leaving when a call is cut off, gives you away
            </li>
            <li>
              Your device’s timing, to the millisecond. A call changes it slightly, which a server can notice
            </li>
            <li>Calls with Echo, which it runs</li>
            <li>This page: a server that sends it could send a different one</li>
          </ul>
        </Card>
      </div>
      {plan && <Plan plan={plan} />}
    </Page>
  );
}
