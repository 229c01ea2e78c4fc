/** Drawn marks: the logo, avatars, and the voice that levels out. None of them is fetched. */
import { AudioLines, UsersRound } from 'lucide-preact';
import type { JSX } from 'preact';
import { initial } from '../format.ts';

const AVATAR_TONES = 6;

export function Logo(): JSX.Element {
  return (
    <div class="logo">
      <svg viewBox="0 0 32 32" aria-hidden="true">
        <rect width="32" height="32" rx="10" />
        <path d="M8 12v8M13.3 8v16M18.7 14.5v3M24 14.5v3" />
      </svg>
      Sotto
    </div>
  );
}

interface AvatarProps {
  readonly name: string;
  readonly echo?: boolean | undefined;
  readonly group?: boolean;
  readonly large?: boolean;
}

export function Avatar({ name, echo, group, large }: AvatarProps): JSX.Element {
  const tone = [...name].reduce((sum, each) => sum + (each.codePointAt(0) ?? 0), 0) % AVATAR_TONES;
  return (
    <span class={large ? 'avatar large' : 'avatar'} data-tone={tone} aria-hidden="true">
      {echo ? <AudioLines size="1.1em" /> : group ? <UsersRound size="1em" /> : initial(name)}
    </span>
  );
}

const SPEECH = [3, 8, 17, 11, 26, 36, 22, 9, 15, 30, 40, 27, 13, 20, 9, 5];

function bars(heights: readonly number[], first: number): string {
  return heights.map((height, at) => `M${(first + at) * 10 + 5} ${24 - height / 2}v${height}`).join('');
}

/** Speech on the left, and on the right what the server gets of it. */
export function LevelledVoice(): JSX.Element {
  return (
    <svg class="levelled" viewBox="0 0 320 48" aria-hidden="true">
      <path d={bars(SPEECH, 0)} />
      <path d={bars(Array(SPEECH.length).fill(5), SPEECH.length)} />
    </svg>
  );
}
