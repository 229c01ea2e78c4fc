/** The part of the configuration that concerns verification. */
import { OperatorError } from '../../errors.ts';
import type { CheckedSettings, SettingName } from '../../settings.ts';

export interface SmsWebhook {
  readonly url: string;
  /** Sent as a bearer token. */
  readonly token: string | undefined;
}

export interface VerificationConfig {
  readonly sms: SmsWebhook | undefined;
  /** How the numbers that get codes start, such as `+44`. If there are none, all do. */
  readonly prefixes: readonly string[];
  /** Likewise, in ASCII and lower case. */
  readonly domains: readonly string[];
  /** By mail, and as many by SMS. */
  readonly codesPerDay: number;
}

interface Reader {
  label(name: SettingName): string;
  readSecret(path: string, label: string): string;
  isLoopback(host: string): boolean;
}

function webhookOf(
  given: CheckedSettings,
  { label, readSecret, isLoopback }: Reader,
): SmsWebhook | undefined {
  const { smsWebhook: url, smsWebhookTokenFile: path } = given;
  if (!url) {
    if (path) throw new OperatorError(`${label('smsWebhookTokenFile')} needs ${label('smsWebhook')}`);
    return undefined;
  }
  const { protocol, hostname } = new URL(url);
  if (protocol !== 'https:' && !isLoopback(hostname.replace(/^\[|\]$/g, '')))
    throw new OperatorError(
      `${label('smsWebhook')} must use https unless it is on this machine, since it carries codes`,
    );
  const token = path && readSecret(path, label('smsWebhookTokenFile'));
  if (token && !/^[!-~]+$/.test(token))
    throw new OperatorError(`${label('smsWebhookTokenFile')} ${path} must hold one word of ASCII`);
  return { url, token };
}

export function verificationConfig(given: CheckedSettings, reader: Reader): VerificationConfig {
  return {
    sms: webhookOf(given, reader),
    prefixes: given.verifyPrefixes,
    domains: given.verifyDomains.map((domain) => domain.toLowerCase()),
    codesPerDay: given.verifyCodesPerDay,
  };
}
