/** The choice of mode and of strict scheduling, with what each costs and reveals. */
import type { MessagingView, Mode } from '@sotto/shared/messages/view';
import type { JSX } from 'preact';
import { useSession } from '../context.ts';
import { formatSpan } from '../format.ts';
import { useAction } from '../kit/action.ts';
import { SwitchRow } from '../kit/controls.tsx';
import { ErrorText } from '../kit/notice.tsx';
import { Card } from '../kit/page.tsx';
import { formatDataUse, MODES } from './wording.ts';

export function ModeCard({ messaging }: { readonly messaging: MessagingView }): JSX.Element {
  const session = useSession();
  const { mode, strict, strictTurnMs, bytesPerHour } = messaging;
  const inCall = session.state.value.call.phase !== 'idle';
  const action = useAction();
  return (
    <Card title="Mode">
      <fieldset class="modes" disabled={inCall}>
        <legend class="hint">
          {inCall
            ? 'You can change it after this call.'
            : 'While you are online, each uses the same data whether or not you talk or write.'}
        </legend>
        {(Object.keys(MODES) as Mode[]).map((each) => (
          <label key={each}>
            <input
              type="radio"
              name="mode"
              checked={each === mode}
              onChange={() => action.run(() => session.setMode(each))}
            />
            <strong>{MODES[each].title}</strong>
            <span class="cost">
              {bytesPerHour ? formatDataUse(bytesPerHour[each]) : 'Data use shows once online'}
            </span>
            <span class="hint">{MODES[each].text}</span>
          </label>
        ))}
      </fieldset>
      <SwitchRow
        label="Strict scheduling"
        on={strict}
        onChange={(on) => action.run(() => session.messages.setStrict(on))}
      />
      <p class="hint">
        Without it, a contact who times your deliveries and acknowledgements can sense that you have other
        conversations, and with the server’s help find out with whom. With it, each conversation has fixed
        turns
        {strictTurnMs > 0 && `, one every ${formatSpan(strictTurnMs)}`}, so messages are slower, and a contact
        can tell only roughly how many you have. It uses the same data, and the server sees your mode but not
        this.
      </p>
      <ErrorText>{action.error}</ErrorText>
    </Card>
  );
}
