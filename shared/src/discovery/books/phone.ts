/** Reads a phone number as people and spreadsheets write it. Where two readings are likely, it takes neither. */
import {
  type CountryCode,
  getCountryCallingCode,
  type PhoneNumber,
  parsePhoneNumberFromString,
  validatePhoneNumberLength,
} from 'libphonenumber-js/max';
import mobileExamples from 'libphonenumber-js/mobile/examples';
import { latinDigits, plain, unescaped } from './plain.ts';
import type { Problem, Reading } from './problems.ts';

/** A country or territory, by its two letters. */
export type Region = CountryCode;

/** Fewer digits than this are a service number or a local one nearly everywhere. */
export const MIN_PHONE_DIGITS = 7;
/** Without its leading zero, a shorter landline number may as well lack its area code. */
const MIN_DIGITS_WITHOUT_ZERO = 9;
/** Without its plus, a shorter number may as well be a mistyped national one. */
const MIN_DIGITS_WITHOUT_PLUS = 11;

/** One spelling for each phone that has two. */
const RESPELLINGS: readonly (readonly [RegExp, string])[] = [
  // Mexico dropped the mobiles' 1 in 2019, and with it the prefixes 01, 044 and 045.
  [/^\+52(?:1|01|04[45])(\d{10})$/, '+52$1'],
  // Brazil's mobiles gained a ninth digit by 2016.
  [/^\+55([1-9]{2})([6-9]\d{7})$/, '+55$19$2'],
  // Benin put 01 before every number in 2024.
  [/^\+229([2-9]\d{7})$/, '+22901$1'],
  // Gabon's older mobiles are written from abroad both with their zero and without.
  [/^\+241([2-7]\d{6})$/, '+2410$1'],
];

/** In Argentina a 9 only says that the number is a mobile. People leave it out, and then it looks like a landline. */
const withNine = (number: string): string => number.replace(/^\+54(?=[123]\d{9}$)/, '+549');

function readingOf({ number }: PhoneNumber): Reading {
  const identifier = withNine(number);
  return identifier === number ? { identifier } : { identifier, dialled: number };
}

const EXTENSION =
  /^(?:[,;#*]|(?:x|p|w|ext\p{L}*|int\p{L}*|poste|ramal|anexo|app|dw|durchwahl|toestel|wew|доб|вн|内線|内线|分机|分機|转|내선)[ .:=]*\d)/iu;

function parsed(number: string, region?: Region): PhoneNumber | undefined {
  const phone = parsePhoneNumberFromString(number, {
    extract: false,
    ...(region && { defaultCountry: region }),
  });
  if (phone?.countryCallingCode === '54' && !phone.isValid())
    return parsePhoneNumberFromString(withNine(phone.number));
  const rule = phone && RESPELLINGS.find(([old]) => old.test(phone.number));
  return phone && rule ? parsePhoneNumberFromString(phone.number.replace(...rule)) : phone;
}

function valid(number: string, region?: Region): PhoneNumber | undefined {
  const phone = parsed(number, region);
  return phone?.isValid() ? phone : undefined;
}

const isMobile = (phone: PhoneNumber): boolean => phone.getType()?.endsWith('MOBILE') ?? false;

/** New ranges open faster than tables are updated, so a full number need only look like its country's mobiles. */
function couldBeNew(phone: PhoneNumber): boolean {
  return phone.getPossibleCountries().some((country) => {
    const example = mobileExamples[country] ?? '';
    const { nationalNumber } = phone;
    const starts = nationalNumber[0] === example[0] || /^[2-9]/.test(nationalNumber);
    return starts && nationalNumber.length === example.length;
  });
}

function problemOf(number: string, region: Region | undefined, otherwise: Problem): Reading {
  if (number.length < MIN_PHONE_DIGITS) return { problem: 'too-short' };
  const length = validatePhoneNumberLength(number, region);
  if (length === 'TOO_SHORT') return { problem: 'too-short' };
  if (!number.startsWith('+')) return { problem: otherwise };
  if (length === 'INVALID_COUNTRY') return { problem: 'no-such-country' };
  return { problem: length === 'TOO_LONG' ? 'too-long' : otherwise };
}

function international(digits: string): Reading {
  const phone = parsed(`+${digits}`);
  if (phone && (phone.isValid() || couldBeNew(phone))) return readingOf(phone);
  return problemOf(`+${digits}`, undefined, 'no-such-number');
}

/** A number that may have lost its leading zero or its plus. */
function bare(
  written: string,
  digits: string,
  region: Region | undefined,
): PhoneNumber | Problem | undefined {
  const home = region && valid(digits, region);
  if (home?.formatNational().replace(/\D/g, '') === digits) return home;

  const whole = valid(`+${digits}`);
  const ownCode = region !== undefined && whole?.countryCallingCode === getCountryCallingCode(region);
  if (whole && ownCode && (!home || home.number === whole.number || isMobile(whole))) return whole;
  const grouped = whole && new RegExp(`^${whole.countryCallingCode}\\D`).test(written);
  const unbroken = written === digits && digits.length >= MIN_DIGITS_WITHOUT_PLUS;
  const abroad = (grouped && digits.length >= MIN_DIGITS_WITHOUT_PLUS - 1) || unbroken ? whole : undefined;

  if (!home) return abroad;
  if (isMobile(home)) return home;
  if (abroad) return 'ambiguous';
  return digits.length >= MIN_DIGITS_WITHOUT_ZERO ? home : 'too-short';
}

function national(written: string, digits: string, region: Region | undefined): Reading {
  const found = digits.startsWith('0')
    ? ((region && valid(digits, region)) ?? valid(digits.replace(/^(?:00|011)/, '+')))
    : bare(written, digits, region);
  if (typeof found === 'string') return { problem: found };
  return found ? readingOf(found) : problemOf(digits, region, region ? 'not-in-region' : 'no-region');
}

/** Undoes a spreadsheet's number formats. It gives nothing if digits are gone. */
function unformatted(text: string): string | undefined {
  if (/^#(?:#+|[\p{L}/0]+[!?]|N\/A)$|^-\d{1,6}$/u.test(text)) return undefined;
  const [, first, rest = '', power] = /^\+?(\d)(?:[.,](\d+))?e\+?(\d+)$/i.exec(text) ?? [];
  if (first) return rest.length === Number(power) ? first + rest : undefined;
  const whole = text.replace(/^(\+?\d{7,}|\d{1,3}(?:[,.' ]\d{3}){2,})[.,]00?$/, (all, number: string) =>
    // In 612.345.678.00 the last pair belongs to the number.
    number.includes(all.charAt(number.length)) ? all : number,
  );
  return /^\d{1,3}(?:[,']\d{3}){2,}$/.test(whole) ? whole.replace(/\D/g, '') : whole;
}

/** RFC 3966: a local number may carry the start of its global form as its context. */
function fromLink(text: string): string {
  const link = /^(?:tel|callto|sms|fax):\/{0,2}(.*)/i.exec(text)?.[1];
  if (link === undefined) return text;
  const number = unescaped(link).trim();
  return number.startsWith('+')
    ? number
    : `${/;phone-context=(\+[\d.-]+)/i.exec(number)?.[1] ?? ''}${number}`;
}

/** An extension is dropped. A label before or after the number, such as "Mobile:" or "(work)", is passed over. */
export function readPhone(written: string, region: Region | undefined): Reading {
  const text = unformatted(latinDigits(fromLink(plain(written))).replace(/[\p{Pd}−ー·・_~]/gu, '-'));
  if (text === undefined) return { problem: 'rounded' };
  const [, label = '', number = '', tail = ''] = /^([^\d+]*)([+\d][+\d ().[\]/-]*)(.*)$/.exec(text) ?? [];
  const remark = !/[\d@]/.test(tail) && (/[ (]$/.test(number) || !/^[a-z]/i.test(tail));
  if (!number || /[*#@]|[a-z]$/i.test(label) || !(remark || EXTENSION.test(tail)))
    return { problem: 'not-a-number' };

  // A trunk zero in brackets is not dialled from abroad.
  const [, plus, dialled = ''] = /^(\+*)(.*)$/.exec(number.replace(/(?<=\d ?)\( ?0 ?\)/, ' ')) ?? [];
  const digits = dialled.replace(/\D/g, '');
  if (!digits || dialled.includes('+')) return { problem: 'not-a-number' };
  return plus ? international(digits.replace(/^00/, '')) : national(dialled.trim(), digits, region);
}
