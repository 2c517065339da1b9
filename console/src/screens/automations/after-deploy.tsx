import { Text } from '@mantine/core';
import { createContext, type ReactNode, use, useEffect, useRef, useState } from 'react';
import { Dialog } from '../../ui/dialog-button';
import { useUrlState } from '../../ui/use-url-state';
import { ShownOnce } from '../settings/shown-once';
import type { Version } from './version';

type Triggers = Record<string, { url?: string }>;
type Listener = (version: number, triggers?: Triggers) => void;
type Shown = Pick<Version, 'name' | 'version' | 'deployedVersion'>;

const AfterDeployContext = createContext<Listener>(() => undefined);

export function useAfterDeploy(): Listener {
  return use(AfterDeployContext);
}

const ShowAddressContext = createContext<(of: string, url: string) => void>(() => undefined);

/** For an address that is made without a deploy. */
export function useShowAddress(): (of: string, url: string) => void {
  return use(ShowAddressContext);
}

/** Turns the screen to the version that was deployed, and shows its new addresses, which outlast the button. */
export function AfterDeploy({ shown, children }: { shown: Shown | undefined; children: ReactNode }): ReactNode {
  const [, show] = useUrlState('version');
  const [addresses, setAddresses] = useState<[key: string, url: string][]>([]);
  const last = useRef(shown);
  // Whoever was looking at what is live goes on doing so when someone else deploys or rolls back.
  useEffect(() => {
    const before = last.current;
    last.current = shown ?? before;
    if (!shown || before?.name !== shown.name || before.version !== before.deployedVersion) return;
    if (shown.deployedVersion !== before.deployedVersion && shown.deployedVersion !== shown.version)
      show(String(shown.deployedVersion));
  });
  const afterDeploy: Listener = (version, triggers = {}) => {
    show(String(version));
    setAddresses(Object.entries(triggers).flatMap(([key, { url }]) => (url ? [[key, url] as [string, string]] : [])));
  };
  const [key, url] = addresses[0] ?? [];
  const close = (): void => setAddresses(addresses.slice(1));
  return (
    <AfterDeployContext value={afterDeploy}>
      <ShowAddressContext value={(...address) => setAddresses([...addresses, address])}>{children}</ShowAddressContext>
      {url && (
        <Dialog key={url} opened onClose={close} title={`The address of ${key}`} size="lg">
          <ShownOnce label="the address" secret={url} close={close}>
            <Text size="sm">Whoever has it can start this automation.</Text>
          </ShownOnce>
        </Dialog>
      )}
    </AfterDeployContext>
  );
}
