import { Button, NavLink, Paper, Stack, Text } from '@mantine/core';
import { MessagesSquare, Plus } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { api, dataOf, http } from '../../../api/client';
import { usePages } from '../../../api/use-pages';
import { LoadMore } from '../../../ui/load-more';
import { ConfirmButton } from '../../../ui/dialog-button';
import { EmptyState } from '../../../ui/empty-state';
import { QueryState } from '../../../ui/query-state';
import { Time } from '../../../ui/time';
import { useUrlState } from '../../../ui/use-url-state';
import type { Agent } from '../agent-api';
import classes from './chat.module.css';
import { Composer } from './composer';
import { Transcript } from './transcript';

const CONVERSATION = '/api/v1/conversations/{id}';

function History({ agent, openId, onLeave }: { agent: Agent; openId?: string; onLeave: () => void }): ReactNode {
  const query = { projectId: agent.projectId, agentId: agent.id };
  const pages = usePages({
    key: ['/api/v1/conversations', query],
    load: (cursor) => http.GET('/api/v1/conversations', { params: { query: { ...query, cursor } } }),
    rows: (page) => page.conversations,
  });
  const remove = async (id: string): Promise<void> => {
    await http.DELETE(CONVERSATION, { params: { path: { id } } });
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
          Its messages and runs are deleted for good.
        </ConfirmButton>
      )}
    </Stack>
  );
}

export function Chat({ agent }: { agent: Agent }): ReactNode {
  const [openId, open] = useUrlState('conversation');
  const params = { path: { id: openId ?? '' } };
  // The events come from the stream; this tells whether the agent is at work, and what it waits for.
  const query = api.useQuery(
    'get',
    CONVERSATION,
    { params: { ...params, query: { limit: 1 } } },
    { enabled: Boolean(openId) },
  );
  const send = async (text: string): Promise<void> => {
    const id =
      openId ??
      (await dataOf(http.POST('/api/v1/conversations', { body: { projectId: agent.projectId, agentId: agent.id } })))
        .id;
    open(id);
    await http.POST('/api/v1/conversations/{id}/messages', { params: { path: { id } }, body: { text } });
  };
  const stop = (): Promise<unknown> => http.POST('/api/v1/conversations/{id}/cancel', { params });
  return (
    <div className={classes.chat}>
      <History agent={agent} openId={openId} onLeave={() => open(null)} />
      <Paper withBorder className={classes.room}>
        <div className={classes.transcript} role="log" aria-label="Conversation" tabIndex={0}>
          {openId ? (
            <QueryState query={query}>
              {(conversation) => <Transcript key={conversation.id} conversation={conversation} />}
            </QueryState>
          ) : (
            <EmptyState icon={MessagesSquare} title={`Talk to ${agent.name}`}>
              Only you can read this conversation. A call that needs approval appears here as a card.
            </EmptyState>
          )}
        </div>
        <Composer onSend={send} onStop={query.data?.activeRunId ? stop : undefined} />
      </Paper>
    </div>
  );
}
