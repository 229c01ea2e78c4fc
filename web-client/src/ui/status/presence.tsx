/** Who the user is, whether they are online, and the switch for it. */
import type { JSX } from 'preact';
import { useSession } from '../context.ts';
import { Switch } from '../kit/controls.tsx';
import { Confirm, useOpener } from '../kit/dialog.tsx';
import { toastFailure } from '../kit/toast.tsx';
import { STATUS_LABELS } from './wording.ts';

export function Presence(): JSX.Element {
  const session = useSession();
  const { name, connection, call } = session.state.value;
  const confirming = useOpener();
  const change = (online: boolean): void => {
    if (!online && call.phase !== 'idle') confirming.open();
    else toastFailure(session.setOnline(online));
  };
  return (
    <div class="presence">
      <div class="two-lines">
        <bdi>{name}</bdi>
        <span class="status" role="status" data-status={connection.status}>
          {STATUS_LABELS[connection.status]}
        </span>
      </div>
      <Switch
        label="Online"
        on={connection.status !== 'offline' && connection.status !== 'halted'}
        onChange={change}
      />
      {confirming.isOpen && (
        <Confirm
          title="End the call and go offline?"
          confirm="Go offline"
          onConfirm={() => session.setOnline(false)}
          onClose={confirming.close}
        >
          The server sees when you leave. If you both leave as a call ends, it can guess that you were
          talking.
        </Confirm>
      )}
    </div>
  );
}
