/** Other people's keys: accepting them, deciding on a change, saving and forgetting them. */
import { useSignal } from '@preact/signals';
import type { PublicMailKey } from '@sotto/shared/mail/pgp/keys';
import { Download, Trash2, Upload } from 'lucide-preact';
import type { JSX } from 'preact';
import { mailActions } from '../../mail/index.ts';
import type { Correspondent, KeySource, MailView } from '../../mail/types.ts';
import { download } from '../../shell/download.ts';
import { useAction } from '../kit/action.ts';
import { Button } from '../kit/controls.tsx';
import { Confirm, Decision, Dialog, useOpener } from '../kit/dialog.tsx';
import { FileButton } from '../kit/fields.tsx';
import { ErrorText } from '../kit/notice.tsx';
import { Card } from '../kit/page.tsx';
import { safeFileName } from '../received-files.ts';
import { formatFingerprint, KEY_SOURCES } from './wording.ts';

interface Offer {
  readonly address: string;
  readonly key: PublicMailKey;
}

interface AcceptProps {
  readonly offers: readonly Offer[];
  readonly source: KeySource;
  readonly view: MailView;
  readonly onClose: () => void;
}

export function AcceptKeysDialog({ offers, source, view, onClose }: AcceptProps): JSX.Element {
  const accept = async (): Promise<void> => {
    for (const { address, key } of offers) await mailActions().acceptKey(address, key, source);
    onClose();
  };
  const replaces = ({ address, key }: Offer): boolean =>
    view.correspondents.some(
      (person) => person.address === address && person.key.fingerprint !== key.fingerprint,
    );
  return (
    <Dialog title={offers.length > 1 ? 'Accept these keys?' : 'Accept this key?'} onClose={onClose}>
      <p>
        Anyone can make a key under any name. To be sure, compare the fingerprint with its owner, in a call or
        a message.
      </p>
      {offers.map((offer) => (
        <div key={offer.address} class="mail-key">
          <bdi class="strong">{offer.address}</bdi>
          <code>{formatFingerprint(offer.key.fingerprint)}</code>
          {replaces(offer) && (
            <span class="replaces">It replaces the key that you have for this address.</span>
          )}
        </div>
      ))}
      <Decision
        look={offers.some(replaces) ? 'danger' : 'primary'}
        confirm="Accept"
        onConfirm={accept}
        onCancel={onClose}
      />
    </Dialog>
  );
}

export function KeyChange({
  person: { address, key, offered },
}: {
  readonly person: Correspondent;
}): JSX.Element | null {
  const action = useAction();
  if (!offered) return null;
  return (
    <div class="mail-change stack" role="alert">
      <p>
        Your provider now gives a different key for <bdi class="strong">{address}</bdi>. They may have made a
        new one, or the provider may be trying to read your mail. Ask them for their fingerprint, in a call or
        a message.
      </p>
      <div class="mail-key">
        The key that you have <code>{formatFingerprint(key.fingerprint)}</code>
      </div>
      <div class="mail-key">
        The new key <code>{formatFingerprint(offered.fingerprint)}</code>
      </div>
      <ErrorText>{action.error}</ErrorText>
      <div class="actions">
        <Button onClick={() => action.run(() => mailActions().declineOffer(address))}>
          Keep the old key
        </Button>
        <Button onClick={() => action.run(() => mailActions().acceptKey(address, offered, 'provider'))}>
          Use the new key
        </Button>
      </div>
    </div>
  );
}

function KeyRow({ person: { address, key, source } }: { readonly person: Correspondent }): JSX.Element {
  const asking = useOpener();
  const save = (): void => download(safeFileName(`${address}.asc`), new TextEncoder().encode(key.armored));
  return (
    <li>
      <div class="mail-key">
        <bdi class="strong">{address}</bdi>
        <code>{formatFingerprint(key.fingerprint)}</code>
        <span class="hint">{KEY_SOURCES[source]}</span>
      </div>
      <Button look="quiet" icon={Download} label={`Save the key of ${address}`} onClick={save} />
      <Button look="quiet" icon={Trash2} label={`Forget the key of ${address}`} onClick={asking.open} />
      {asking.isOpen && (
        <Confirm
          title="Forget this key?"
          confirm="Forget key"
          onConfirm={() => mailActions().forgetKey(address)}
          onClose={asking.close}
        >
          Sotto will no longer encrypt to it, check signatures with it, or warn you if it is replaced.
        </Confirm>
      )}
    </li>
  );
}

export function CorrespondentsCard({ view }: { readonly view: MailView }): JSX.Element {
  const offers = useSignal<readonly Offer[] | undefined>(undefined);
  const action = useAction();
  const inspect = async (file: File): Promise<void> => {
    const keys = await mailActions().inspectKeys(file);
    const named = new Map(keys.flatMap((key) => key.addresses.map((address) => [address, key] as const)));
    named.delete(view.address ?? '');
    if (named.size === 0)
      throw new Error('That key names only your own address. To use it, choose “Import your key”.');
    offers.value = Array.from(named, ([address, key]) => ({ address, key }));
  };
  const close = (): void => {
    offers.value = undefined;
  };
  const people = view.correspondents.toSorted((a, b) => a.address.localeCompare(b.address));
  return (
    <Card title="Other people’s keys">
      <p>
        The first key that your provider gives for someone on this server is kept, and you are warned if it
        changes. For anyone else, import their key, or accept it from one of their mails.
      </p>
      {people.length > 0 && (
        <ul class="rows" aria-label="Keys">
          {people.map((person) => (
            <KeyRow key={person.address} person={person} />
          ))}
        </ul>
      )}
      <ErrorText>{action.error}</ErrorText>
      <div class="actions">
        <FileButton icon={Upload} onFile={(file) => action.run(() => inspect(file))}>
          Import someone’s key
        </FileButton>
      </div>
      {offers.value && <AcceptKeysDialog offers={offers.value} source="file" view={view} onClose={close} />}
    </Card>
  );
}
