/** Messages that stay for as long as their cause does. */
import { CircleAlert, type LucideIcon } from 'lucide-preact';
import type { ComponentChildren, JSX } from 'preact';

interface NoticeProps {
  readonly tone: 'calm' | 'warning' | 'problem';
  readonly icon: LucideIcon;
  readonly title: ComponentChildren;
  readonly action?: ComponentChildren;
  readonly children?: ComponentChildren;
}

export function Notice({ tone, icon: Icon, title, action, children }: NoticeProps): JSX.Element {
  return (
    <div class={`notice ${tone}`} role={tone === 'calm' ? undefined : 'alert'}>
      <Icon size={20} aria-hidden="true" />
      <div class="notice-text">
        <strong>{title}</strong>
        {children && <p>{children}</p>}
      </div>
      {action && <div class="notice-action">{action}</div>}
    </div>
  );
}

export function ErrorText({ children }: { readonly children: string | undefined }): JSX.Element | null {
  if (!children) return null;
  return (
    <p class="error" role="alert">
      <CircleAlert size={18} aria-hidden="true" />
      {children}
    </p>
  );
}
