/** A file in a conversation: a picture if its bytes are one, and in any case something to save. */
import { useSignal } from '@preact/signals';
import type { MessageView } from '@sotto/shared/messages/view';
import { Download, FileText } from 'lucide-preact';
import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import { download } from '../../shell/download.ts';
import { useSession } from '../context.ts';
import { formatSize } from '../format.ts';
import { Button } from '../kit/controls.tsx';
import { toastFailure } from '../kit/toast.tsx';
import { loadPicture, safeFileName } from '../received-files.ts';

interface AttachmentProps {
  readonly id: string;
  readonly file: NonNullable<MessageView['file']>;
  readonly whole: boolean;
}

export function Attachment({ id, file, whole }: AttachmentProps): JSX.Element {
  const { messages } = useSession();
  const picture = useSignal<HTMLImageElement | undefined>(undefined);
  const mayShow = whole && file.type.startsWith('image/');
  useEffect(() => {
    if (!mayShow) return;
    const show = async (): Promise<void> => {
      picture.value = await loadPicture(await messages.file(id));
    };
    // It stays a file, and saving it says what is wrong.
    show().catch(() => undefined);
  }, [messages, id, mayShow, picture]);

  const name = safeFileName(file.name);
  const save = async (): Promise<void> => download(name, await messages.file(id));
  const shown = picture.value;
  return (
    <>
      {shown && <img src={shown.src} width={shown.naturalWidth} height={shown.naturalHeight} alt={name} />}
      <div class="file">
        {!shown && <FileText size={22} aria-hidden="true" />}
        <span class="file-name">
          <bdi dir="ltr">{name}</bdi> <span>{formatSize(file.bytes)}</span>
        </span>
        {whole && (
          <Button look="quiet" icon={Download} label={`Save ${name}`} onClick={() => toastFailure(save())} />
        )}
      </div>
    </>
  );
}
