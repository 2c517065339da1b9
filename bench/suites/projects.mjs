// A page of projects or tasks costs the same wherever it is in the list, and however long the list is.
const PAGE = 50;
const ABOUT_THE_SAME = { atMost: 1.5 };

export default async function projects(bench) {
  const tale = await bench.onServers();
  const { id } = await tale.rest('/api/v1/projects', { body: { name: 'Busy' } });
  const lists = [
    { name: 'projects', path: '/api/v1/projects', size: 1000, grow: growProjects },
    { name: 'tasks', path: `/api/v1/projects/${id}/tasks`, size: 10_000, grow: growTasks },
  ];
  for (const { name, path, size, grow } of lists.filter((list) => bench.wants(list.name))) {
    const results = [];
    for (const count of [size / 10, size]) {
      await grow(tale, id, count);
      await tale.sql('ANALYZE');
      const page = (query) => tale.requesting(`${path}?limit=${PAGE}${query}`, undefined, `"${name}":[{`);
      const last = page(`&cursor=${await lastCursor(tale, path)}`);
      results.push(await bench.compare(`${count} ${name}`, 1, { 'first page': page(''), 'last page': last }));
    }
    const [small, large] = results;
    for (const page of ['first page', 'last page']) {
      bench.report.ratio(
        `${name}, ${page}: p50 over that at a tenth`,
        large[page].p50 / small[page].p50,
        ABOUT_THE_SAME,
      );
    }
  }
}

async function lastCursor(tale, path, cursor) {
  const { nextCursor } = await tale.rest(`${path}?limit=${PAGE}${cursor ? `&cursor=${cursor}` : ''}`);
  return nextCursor ? lastCursor(tale, path, nextCursor) : cursor;
}

function growProjects(tale, projectId, count) {
  return tale.sql(
    `INSERT INTO projects (id, organization_id, name)
     SELECT 'proj_' || n, organization_id, md5(n::text) FROM projects, generate_series(2, $2) AS n WHERE id = $1
     ON CONFLICT DO NOTHING`,
    [projectId, count],
  );
}

function growTasks(tale, projectId, count) {
  return tale.sql(
    `INSERT INTO tasks (id, organization_id, project_id, number, title)
     SELECT 'tsk_' || n, organization_id, id, n, md5(n::text) FROM projects, generate_series(1, $2) AS n WHERE id = $1
     ON CONFLICT DO NOTHING`,
    [projectId, count],
  );
}
