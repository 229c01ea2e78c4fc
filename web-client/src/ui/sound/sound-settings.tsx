/** The choice of microphone and speaker, with a level meter to try them by. */

import { Mic, Square } from 'lucide-preact';
import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import type { DeviceChoice, DeviceKind } from '../../audio/devices.ts';
import { useSession } from '../context.ts';
import { Button } from '../kit/controls.tsx';
import { SelectField } from '../kit/fields.tsx';
import { ErrorText } from '../kit/notice.tsx';
import { MICROPHONE_ADVICE } from '../status/wording.ts';

/** How loud the microphone is. Only this element is redrawn. `silent` holds it still, as when nobody can hear. */
export function LevelMeter({ silent }: { readonly silent?: boolean }): JSX.Element {
  const { level } = useSession().sound;
  return <meter class="level" aria-label="Microphone level" value={silent ? 0 : level.value} />;
}

interface DeviceFieldProps {
  readonly kind: DeviceKind;
  readonly label: string;
  readonly choice: DeviceChoice;
}

function DeviceField({ kind, label, choice }: DeviceFieldProps): JSX.Element {
  const { sound } = useSession();
  const offered = choice.offered.map((device) => [device.id, device.label] as const);
  return (
    <SelectField
      label={label}
      options={[['', 'System default'], ...offered]}
      value={choice.chosenId}
      onChange={(id) => sound.choose(kind, id)}
    />
  );
}

export function SoundSettings(): JSX.Element {
  const { sound, state } = useSession();
  const { microphone, speaker, testing, microphoneProblem } = sound.state.value;
  useEffect(() => () => sound.testMicrophone(false), [sound]);
  return (
    <>
      <DeviceField kind="microphone" label="Microphone" choice={microphone} />
      <div class="field-row centred">
        <LevelMeter />
        {state.value.call.phase === 'idle' && (
          <Button icon={testing ? Square : Mic} onClick={() => sound.testMicrophone(!testing)}>
            {testing ? 'Stop test' : 'Test microphone'}
          </Button>
        )}
      </div>
      <ErrorText>{microphoneProblem && MICROPHONE_ADVICE[microphoneProblem].title}</ErrorText>
      {microphone.offered.length === 0 && microphoneProblem !== 'missing' && (
        <p class="hint">Your devices are listed once you allow the microphone.</p>
      )}
      {speaker ? (
        <DeviceField kind="speaker" label="Speaker" choice={speaker} />
      ) : (
        <p class="hint">This browser plays through the speaker that is chosen in your system’s settings.</p>
      )}
    </>
  );
}
