interface Step {
  id: string;
  index: number;
  dependencies: string[];
}

/** Always takes the earliest-listed step whose dependencies are done. `stuck` are those in or behind a cycle. */
export function runOrder<T extends Step>(
  listed: readonly T[],
  byId: ReadonlyMap<string, T>,
): { ordered: T[]; stuck: T[] } {
  const waitingFor = Int32Array.from(listed, (step) => step.dependencies.length);
  const dependents = listed.map((): number[] => []);
  for (const step of listed) {
    for (const id of step.dependencies) dependents[byId.get(id)!.index]!.push(step.index);
  }
  const ordered: T[] = [];
  for (let next = waitingFor.indexOf(0); next >= 0; next = waitingFor.indexOf(0)) {
    waitingFor[next] = -1;
    ordered.push(listed[next]!);
    for (const dependent of dependents[next]!) waitingFor[dependent]!--;
  }
  return { ordered, stuck: listed.filter((step) => waitingFor[step.index]! > 0) };
}

/** Every stuck step depends on another, so following them comes round. */
export function findCycle(stuck: readonly Step[]): string[] | undefined {
  const byId = new Map(stuck.toReversed().map((step) => [step.id, step]));
  const trail: string[] = [];
  let id = stuck[0]?.id;
  while (id !== undefined && !trail.includes(id)) {
    trail.push(id);
    id = byId.get(id)?.dependencies.find((dependency) => byId.has(dependency));
  }
  return id === undefined ? undefined : trail.slice(trail.indexOf(id));
}
