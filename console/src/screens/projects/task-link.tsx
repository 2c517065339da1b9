import { Lock } from 'lucide-react';
import { type ReactNode, useEffect } from 'react';
import { useParams } from 'react-router';
import { queryString } from '../../api/query-string';
import { useViewer } from '../../shell/session';
import { EmptyState } from '../../ui/empty-state';
import { PageHeader } from '../../ui/page-header';
import { Loading } from '../../ui/query-state';
import { useUrlState } from '../../ui/use-url-state';

/** The link that `task.list` gives. It names its organization, which may not be the one that this page acts in. */
export default function TaskLink(): ReactNode {
  const { organizationId, projectId = '' } = useParams();
  const [task] = useUrlState('task');
  const org = useViewer().session.organizations.find(
    ({ id, slug }) => organizationId === id || organizationId === slug,
  )?.slug;
  useEffect(() => {
    if (org) location.replace(`/projects/${encodeURIComponent(projectId)}?${queryString({ task, org })}`);
  }, [org, projectId, task]);
  if (org) return <Loading />;
  return (
    <>
      <PageHeader title="Task" />
      <EmptyState icon={Lock} title="This task is in an organization that you are not in">
        Ask one of its admins for an invitation.
      </EmptyState>
    </>
  );
}
