import { Badge, Tabs } from '@mantine/core';
import type { ReactNode } from 'react';
import { useUrlState } from './use-url-state';

export interface Tab {
  id: string;
  label: string;
  count?: number;
  content: ReactNode;
}

/** Tabs chosen by `?tab=`. Only the open one is mounted. */
export function UrlTabs({ tabs, parameter = 'tab' }: { tabs: Tab[]; parameter?: string }): ReactNode {
  const [asked, choose] = useUrlState(parameter);
  const open = tabs.find(({ id }) => id === asked) ?? tabs[0];
  return (
    <Tabs value={open?.id} onChange={choose} keepMounted={false}>
      <Tabs.List mb="md">
        {tabs.map(({ id, label, count }) => (
          <Tabs.Tab
            key={id}
            value={id}
            rightSection={
              count ? (
                <Badge size="sm" color="gray">
                  {count}
                </Badge>
              ) : undefined
            }
          >
            {label}
          </Tabs.Tab>
        ))}
      </Tabs.List>
      {tabs.map(({ id, content }) => (
        <Tabs.Panel key={id} value={id}>
          {id === open?.id && content}
        </Tabs.Panel>
      ))}
    </Tabs>
  );
}
