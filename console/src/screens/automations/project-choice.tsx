import { NativeSelect, type NativeSelectProps } from '@mantine/core';
import type { ReactNode } from 'react';
import { useProjects } from '../../api/use-projects';

/** Which of an automation's projects a run starts in. */
export function ProjectChoice({ projectIds, ...select }: NativeSelectProps & { projectIds: string[] }): ReactNode {
  const { nameOf } = useProjects();
  return <NativeSelect label="Project" data={projectIds.map((id) => ({ value: id, label: nameOf(id) }))} {...select} />;
}
