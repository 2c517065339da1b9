import { Box, Button, Checkbox, Stack } from '@mantine/core';
import { FolderKanban } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { http } from '../../api/client';
import { useProjects } from '../../api/use-projects';
import { useViewer } from '../../shell/session';
import { EmptyState } from '../../ui/empty-state';
import { Form, useApiForm } from '../../ui/form';
import { Section } from '../../ui/section';
import { toast } from '../../ui/use-action';
import { pathOf, type Version } from './version';

export default function Projects({ shown }: { shown: Version }): ReactNode {
  const mayChange = useViewer().may('developer');
  const installed = shown.projectIds;
  const projects = useProjects().projects.filter(({ id, archived }) => !archived || installed.includes(id));
  const form = useApiForm({
    initialValues: { chosen: installed },
    submit: async ({ chosen }): Promise<void> => {
      // Only what was ticked here, so that a save does not undo what someone else changed meanwhile.
      const before = form.getInitialValues().chosen;
      const [add, remove] = [chosen.filter((id) => !before.includes(id)), before.filter((id) => !chosen.includes(id))];
      if (add.length + remove.length > 0)
        await http.POST('/api/v1/automations/{name}/projects', { params: pathOf(shown), body: { add, remove } });
    },
    onDone: (_saved, sent): void => {
      form.resetDirty(sent);
      toast('Its projects are saved.');
    },
  });
  if (projects.length === 0) {
    return (
      <EmptyState
        icon={FolderKanban}
        title="It belongs to the whole organization"
        action={
          <Button component={Link} to="/projects" variant="default">
            Go to projects
          </Button>
        }
      >
        Create a project to limit who sees it and its runs.
      </EmptyState>
    );
  }
  const choices = (
    <Checkbox.Group aria-label="Projects" {...form.getInputProps('chosen')}>
      <Stack gap="xs">
        {projects.map(({ id, name, archived }) => (
          <Checkbox key={id} value={id} label={archived ? `${name} (archived)` : name} disabled={!mayChange} />
        ))}
      </Stack>
    </Checkbox.Group>
  );
  return (
    <Box maw={680}>
      <Section
        title="Installed in"
        description="Only people who can read one of its projects see it. In none, it belongs to the whole organization."
      >
        {mayChange ? (
          <Form form={form} submitLabel="Save">
            {choices}
          </Form>
        ) : (
          choices
        )}
      </Section>
    </Box>
  );
}
