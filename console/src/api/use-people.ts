import { useMembers } from './use-all';

/** Gives a member's name for their id, and the id itself for anyone else. */
export function usePersonName(): (id: string) => string {
  const { data } = useMembers();
  return (id) => data?.find((member) => member.id === id)?.name ?? id;
}
