import { Button, NavLink, Stack, Text } from '@mantine/core';
import { Plus } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { http } from '../../../api/client';
import { usePages } from '../../../api/use-pages';
import { LoadMore } from '../../../ui/load-more';
import { ConfirmButton } from '../../../ui/dialog-button';
import { QueryState } from '../../../ui/query-state';
import { Time } from '../../../ui/time';
import type { Agent } from '../agent-api';
import classes from './chat.module.css';

export function History({ agent, openId, onLeave }: { agent: Agent; openId?: string; onLeave: () => void }): ReactNode {
  const query = { projectId: agent.projectId, agentId: agent.id };
  const pages = usePages({
    key: ['/api/v1/conversations', query],
    load: (cursor) => http.GET('/api/v1/conversations', { params: { query: { ...query, cursor } } }),
    rows: (page) => page.conversations,
  });
  const remove = async (id: string): Promise<void> => {
    const params = { path: { id } };
    await http.POST('/api/v1/conversations/{id}/cancel', { params });
    await http.DELETE('/api/v1/conversations/{id}', { params });
    onLeave();
  };
  return (
    <Stack gap="xs" mih={0}>
      <Button variant="default" flex="none" leftSection={<Plus size={15} />} onClick={onLeave}>
        New conversation
      </Button>
      <nav aria-label="Your conversations" className={classes.history}>
        <QueryState query={pages}>
          {(conversations) =>
            conversations.length === 0 ? (
              <Text size="sm" c="dimmed" p="xs">
                Your conversations will be listed here.
              </Text>
            ) : (
              conversations.map(({ id, title, createdAt }) => (
                <NavLink
                  key={id}
                  component={Link}
                  to={`?conversation=${id}`}
                  aria-current={id === openId ? 'page' : undefined}
                  noWrap
                  label={title || 'Empty conversation'}
                  classNames={{ description: classes.when }}
                  description={<Time at={createdAt} />}
                />
              ))
            )
          }
        </QueryState>
        <LoadMore pages={pages} />
      </nav>
      {openId && (
        <ConfirmButton
          label="Delete this conversation"
          confirmLabel="Delete"
          title="Delete this conversation?"
          variant="subtle"
          color="gray"
          size="xs"
          flex="none"
          mt="auto"
          danger
          onConfirm={() => remove(openId)}
        >
          An answer under way is stopped, and its messages and runs are deleted for good.
        </ConfirmButton>
      )}
    </Stack>
  );
}
