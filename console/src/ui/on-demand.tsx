import { type ComponentType, type ReactNode, useEffect, useState } from 'react';
import { Loading } from './query-state';

/** A component whose file loads when it is first shown. With `lazy`, React would hold it back for up to 300 ms. */
export function onDemand<Props extends object>(
  load: () => Promise<{ default: ComponentType<Props> }>,
  meanwhile: ReactNode = <Loading />,
): ComponentType<Props> {
  let known: { Loaded?: ComponentType<Props>; error?: Error } = {};
  return function OnDemand(props: Props): ReactNode {
    const [{ Loaded, error }, setOutcome] = useState(known);
    useEffect(() => {
      if (Loaded) return;
      load().then(
        (file) => setOutcome((known = { Loaded: file.default })),
        (cause: Error) => setOutcome({ error: cause }),
      );
    }, [Loaded]);
    if (error) throw error;
    return Loaded ? <Loaded {...props} /> : meanwhile;
  };
}
