/** A tab whose identity is running in another tab: it can pass a link on, or become somebody else. */
import { Check, Send, UserRoundPlus } from 'lucide-preact';
import type { JSX } from 'preact';
import type { Delivery, Shell } from '../../shell/shell.ts';
import { Button } from '../kit/controls.tsx';
import { ErrorText, Notice } from '../kit/notice.tsx';
import { Card, Cover } from '../kit/page.tsx';

function refusal(delivery: Delivery | undefined): string | undefined {
  if (!delivery || delivery.verdict === 'pending' || delivery.verdict.taken) return undefined;
  return delivery.verdict.reason ?? 'The other tab didn’t answer. Switch to it to wake it, then try again.';
}

export function Standby({ shell }: { readonly shell: Shell }): JSX.Element {
  const link = shell.link.value;
  const delivery = shell.delivery.value;
  const pending = delivery?.verdict === 'pending';
  const taken = delivery && delivery.verdict !== 'pending' && delivery.verdict.taken;
  return (
    <Cover title="Sotto is open in another tab">
      <p class="lead">Carry on there. If you close that tab, this one takes over.</p>
      <div class="live" role="status">
        {taken && (
          <Notice tone="calm" icon={Check} title={`The ${delivery.kind} is waiting in your other tab`}>
            Switch to it to finish. You can close this one.
          </Notice>
        )}
      </div>
      {link && (
        <Card title={link.kind === 'invite' ? 'You opened an invite' : 'You opened a reply'}>
          <ErrorText>{refusal(delivery)}</ErrorText>
          <div class="actions">
            <Button look="primary" icon={Send} disabled={pending} onClick={() => void shell.handOver()}>
              Send to the open tab
            </Button>
          </div>
        </Card>
      )}
      <Card title="Be someone else in this tab">
        <p class="hint">
          A separate identity has its own name and contacts, so two tabs can call each other.
          {link?.kind === 'invite' && ' The invite will open here.'}
        </p>
        <div class="actions">
          <Button icon={UserRoundPlus} onClick={() => void shell.becomeSeparate()}>
            Use a separate identity
          </Button>
        </div>
      </Card>
    </Cover>
  );
}
