/** "What the server sees": the one screen that may use the protocol's own words. */
import type { JSX } from 'preact';
import type { PlanView } from '../../session/types.ts';
import { callsAreOn, useSession } from '../context.ts';
import { formatCount } from '../format.ts';
import { Card, EmptyState, Page } from '../kit/page.tsx';
import { LiveTraffic, MessageTraffic } from './live-traffic.tsx';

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

/** What is not carried by the steady pattern. */
const OTHER_USES = [
  {
    title: 'Films',
    hidden: 'Which film you watch, unless the two film servers compare notes or have one operator.',
    seen: 'That you watch, when, and at which quality. Stopping a download early hints at the film’s length.',
  },
  {
    title: 'Mail',
    hidden:
      'The text and attachments of encrypted mail, its subject if it was written in Sotto, and what the spam filter decides.',
    seen: 'Your address, who writes to whom, when and how much. All of any mail that arrives or leaves unencrypted, and each mail’s topic if you allow that.',
  },
  {
    title: 'People you know',
    hidden: 'Who is in your address book, and who matched.',
    seen: 'A number or mail address that you confirm, when you look for people, and roughly how many.',
  },
] as const;

function OtherUse({ title, hidden, seen }: (typeof OTHER_USES)[number]): JSX.Element {
  return (
    <Card title={title}>
      <dl class="pair">
        <div>
          <dt class="caption">Hidden</dt>
          <dd>{hidden}</dd>
        </div>
        <div>
          <dt class="caption">Not hidden</dt>
          <dd>{seen}</dd>
        </div>
      </dl>
    </Card>
  );
}

export function ServerScreen(): JSX.Element {
  const state = useSession().state.value;
  const { plan, connection, messaging } = state;
  const calls = callsAreOn(state);
  return (
    <Page title="What the server sees">
      <p class="lead">
        For calls and messages, this tab sends and receives the same pattern whether you are talking, ringing,
        writing or away. Films, mail and looking for people add traffic that the server can see.
      </p>
      {plan && calls && connection.status === 'online' && <LiveTraffic plan={plan} />}
      {messaging?.connection.status === 'online' && <MessageTraffic />}
      {connection.status !== 'online' && (
        <EmptyState title="No traffic to show">
          <p>The chart starts when you are online.</p>
        </EmptyState>
      )}
      <div class="pair">
        <Card title="Hidden from it">
          <ul class="points">
            <li>What you say in calls and write in messages</li>
            <li>Who you call or message, and who calls or messages you</li>
            <li>Any sign of a call or a message in what you send</li>
            <li>Your contacts, your groups, and who you look up</li>
            <li>Your name, unless it guesses your handle, or you can be found by number or mail address</li>
          </ul>
        </Card>
        <Card title="Not hidden">
          <ul class="points">
            <li>Your network address, your mode, and whether you have a handle</li>
            <li>
              When you are online. Coming only to call or write, or leaving when a call is cut off, gives you
              away
            </li>
            <li>
              Your device’s timing, to the millisecond. A call changes it slightly, which a server can notice
            </li>
            <li>
              Calls and messages with Echo, which it runs. Writing to Echo can also hint at your other
              conversations
            </li>
            <li>This page: a server that sends it could send a different one</li>
          </ul>
        </Card>
      </div>
      {OTHER_USES.map((use) => (
        <OtherUse key={use.title} {...use} />
      ))}
      {plan && calls && <Plan plan={plan} />}
    </Page>
  );
}
