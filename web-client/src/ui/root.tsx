/** Chooses what the tab shows at each stage of its life, and publishes its state on the root element. */
import type { JSX } from 'preact';
import type { Shell, Stage } from '../shell/shell.ts';
import { App } from './app.tsx';
import { SessionContext } from './context.ts';
import { Blocked, Failed, Starting } from './welcome/obstacles.tsx';
import { Standby } from './welcome/standby.tsx';
import { Welcome } from './welcome/welcome.tsx';

function content(shell: Shell, stage: Stage): JSX.Element {
  switch (stage.name) {
    case 'starting':
      return <Starting />;
    case 'blocked':
      return <Blocked obstacle={stage.obstacle} hadLink={shell.link.value !== undefined} />;
    case 'failed':
      return <Failed message={stage.message} />;
    case 'standby':
      return <Standby shell={shell} />;
    case 'active':
      return (
        <SessionContext.Provider value={stage.session}>
          {stage.session.state.value.name ? (
            <App shell={shell} slot={stage.slot} />
          ) : (
            <Welcome invited={shell.link.value?.kind === 'invite'} separate={stage.slot > 0} />
          )}
        </SessionContext.Provider>
      );
  }
}

export function Root({ shell }: { readonly shell: Shell }): JSX.Element {
  const stage = shell.stage.value;
  const state = stage.name === 'active' ? stage.session.state.value : undefined;
  return (
    <div
      data-stage={stage.name}
      data-call-phase={state?.call.phase}
      data-connection={state?.connection.status}
    >
      {content(shell, stage)}
    </div>
  );
}
