/** Guesses where the user dials from, without asking anyone. */
import type { Region } from '@sotto/shared/discovery/books/identifier';

/** Browsers have had this both as a method and as a property. */
type ZonedLocale = Intl.Locale & { getTimeZones?(): string[] | undefined; timeZones?: string[] };

function zonesOf(region: Region): readonly string[] {
  const locale: ZonedLocale = new Intl.Locale('und', { region });
  return locale.getTimeZones?.() ?? locale.timeZones ?? [];
}

/** Browsers on Linux can give tags that they don't accept themselves, such as `en-US@posix`. */
function regionSpeaking(language: string): string | undefined {
  try {
    return new Intl.Locale(language.replace(/@.*/, '')).maximize().region;
  } catch {
    return undefined;
  }
}

/** The time zone comes first, since browsers all over the world are set to American English. */
export function guessRegion(
  regions: readonly Region[],
  timeZone: string,
  languages: readonly string[],
): Region | undefined {
  const spoken = languages.map(regionSpeaking);
  const likely = spoken.flatMap((code) => regions.filter((region) => region === code));
  return [...likely, ...regions].find((region) => zonesOf(region).includes(timeZone)) ?? likely[0];
}

const NAMES = new Intl.DisplayNames('en', { type: 'region' });

export const regionName = (region: Region): string => NAMES.of(region) ?? region;
