import { type ReactNode, useEffect } from 'react';
import { useParams } from 'react-router';
import { queryString } from '../../api/query-string';
import { Loading } from '../../ui/query-state';
import { useUrlState } from '../../ui/use-url-state';

/** The link that `task.list` gives. It names its organization, which may not be the one that this page acts in. */
export default function TaskLink(): ReactNode {
  const { organizationId: org, projectId = '' } = useParams();
  const [task] = useUrlState('task');

  useEffect(() => {
    location.replace(`/projects/${encodeURIComponent(projectId)}?${queryString({ task, org })}`);
  }, [org, projectId, task]);
  return <Loading />;
}
