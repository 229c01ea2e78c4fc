/** The part of the configuration that concerns verification. */
import { hostOf, isLoopback } from '../../addresses.ts';
import { OperatorError } from '../../errors.ts';
import { type Label, needs, readSecret } from '../../setting-checks.ts';
import type { CheckedSettings } from '../../settings.ts';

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

function webhookOf(given: CheckedSettings, label: Label): SmsWebhook | undefined {
  const { smsWebhook: url, smsWebhookTokenFile: path } = given;
  needs(given, label, 'smsWebhookTokenFile', 'smsWebhook');
  if (!url) return undefined;
  const parsed = new URL(url);
  if (parsed.protocol !== 'https:' && !isLoopback(hostOf(parsed)))
    throw new OperatorError(
      `${label('smsWebhook')} must use https unless it is on this machine, since it carries codes`,
    );
  const token = path && readSecret(path, label('smsWebhookTokenFile'));
  if (token && !/^[!-~]+$/.test(token))
    throw new OperatorError(`${label('smsWebhookTokenFile')} ${path} must hold one word of ASCII`);
  return { url, token };
}

export function verificationConfig(given: CheckedSettings, label: Label): VerificationConfig {
  return {
    sms: webhookOf(given, label),
    prefixes: given.verifyPrefixes,
    domains: given.verifyDomains.map((domain) => domain.toLowerCase()),
    codesPerDay: given.verifyCodesPerDay,
  };
}
