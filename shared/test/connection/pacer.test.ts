/** When uploads leave, on a made-up clock on which tick n closes at 120 n. */
import { expect, test } from 'vitest';
import { Pacer } from '../../src/connection/pacer.ts';

function started() {
  const pacer = new Pacer(120, 10);
  pacer.hear({ tick: 100, ageMs: 0, uploadTick: 0, slackMs: 0 }, 12_000);
  return pacer;
}

/** Returns how early each upload arrived. */
function upload(pacer, count, delayMs) {
  return Array.from({ length: count }, () => {
    const slot = pacer.next(12_000);
    pacer.sent(slot, slot.sendAtMs);
    const slackMs = slot.tick * 120 - slot.sendAtMs - delayMs;
    pacer.hear({ tick: slot.tick, ageMs: 5, uploadTick: slot.tick, slackMs }, slot.tick * 120 + 5);
    return slackMs;
  });
}

test('nothing leaves before the first beat', () => {
  expect(new Pacer(120, 10).next(0)).toBeUndefined();
});

test('late uploads raise the lead, and it falls again once they are over', () => {
  const pacer = started();
  expect(upload(pacer, 30, 10).at(-1)).toBe(20);
  const slow = upload(pacer, 30, 90);
  expect(slow[0]).toBe(-60);
  expect(slow.slice(5)).toEqual(Array(25).fill(20));
  expect(upload(pacer, 80, 10).at(-1)).toBe(20);
});

test('one slow upload moves nothing', () => {
  const pacer = started();
  upload(pacer, 30, 10);
  upload(pacer, 1, 400);
  expect(upload(pacer, 5, 10)).toEqual(Array(5).fill(20));
});

test('hurried beats bring uploads no closer than half a tick', () => {
  const pacer = started();
  let nowMs = 12_000;
  const gaps = Array.from({ length: 50 }, (_, i) => {
    pacer.hear({ tick: 110 + 10 * i, ageMs: 0, uploadTick: 0, slackMs: 0 }, nowMs);
    const slot = pacer.next(nowMs);
    const gap = slot.sendAtMs - nowMs;
    nowMs = slot.sendAtMs;
    pacer.sent(slot, nowMs);
    return gap;
  });
  expect(Math.min(...gaps.slice(1))).toBeGreaterThanOrEqual(60);
});

test('without beats it goes on, a tick at a time', () => {
  const pacer = started();
  for (let tick = 101; tick < 300; tick++) {
    const slot = pacer.next(12_060);
    expect(slot).toEqual({ tick, sendAtMs: tick * 120 - 30 });
    pacer.sent(slot, slot.sendAtMs);
  }
});
