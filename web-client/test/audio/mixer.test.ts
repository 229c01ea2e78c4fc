import { expect, test } from 'vitest';
import { samplesIn } from '../../src/audio/messages.ts';
import { Mixer } from '../../src/audio/mixer.ts';

const BLOCK = samplesIn(20);

/** Plays a steady level from each speaker, and gives the last sample. */
function player(mixer) {
  let position = 0;
  return (levels, ms) => {
    const output = new Float32Array(BLOCK);
    for (const end = position + samplesIn(ms); position < end; position += BLOCK) {
      for (const [speaker, level] of Object.entries(levels))
        mixer.take({ type: 'speech', speaker, position, samples: new Float32Array(BLOCK).fill(level) });
      mixer.read(output);
    }
    return output.at(-1);
  };
}

test('voices add up, and loud ones are bent short of full scale', () => {
  const play = player(new Mixer());
  expect(play({ ana: 0.1, ben: 0.2, cleo: 0.3 }, 200)).toBeCloseTo(0.6);
  const loud = play({ ana: -0.3, ben: -0.3, cleo: -0.4 }, 200);
  const louder = play({ ana: -0.4, ben: -0.4, cleo: -0.4 }, 200);
  expect(loud).toBeLessThan(-0.8);
  expect(louder).toBeLessThan(loud);
  expect(louder).toBeGreaterThan(-1);
});

test('someone counts as speaking through a gap between words, but not a silence', () => {
  const mixer = new Mixer();
  const play = player(mixer);
  play({ ana: 0.1, ben: 0.001 }, 200);
  expect(mixer.speakers).toEqual(['ana']);
  play({ ana: 0, ben: 0.1 }, 300);
  expect(mixer.speakers).toEqual(['ana', 'ben']);
  play({ ana: 0, ben: 0.1 }, 400);
  expect(mixer.speakers).toEqual(['ben']);
});

test('someone who leaves is silent at once', () => {
  const mixer = new Mixer();
  const play = player(mixer);
  play({ ana: 0.1, ben: 0.2 }, 200);
  mixer.take({ type: 'reset', speaker: 'ben' });
  expect(play({ ana: 0.1 }, 20)).toBeCloseTo(0.1);
  expect(mixer.speakers).toEqual(['ana']);
});
