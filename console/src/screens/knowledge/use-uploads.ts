import { useRef, useState } from 'react';
import { refresh } from '../../api/query-client';
import { queryString } from '../../api/query-string';
import { Refusal } from '../../api/refusal';
import { upload } from '../../api/upload';

export interface Place {
  projectId?: string;
  folderId?: string;
}

export interface Upload {
  id: number;
  file: File;
  place: Place;
  /** From 0 to 1. */
  sent: number;
  refusal?: Refusal;
}

export interface Uploads {
  uploads: Upload[];
  add: (file: File, place: Place, replace?: boolean) => void;
  dismiss: (id: number) => void;
}

/** Sends files one after another. One leaves the list when it has arrived; one that is refused stays. */
export function useUploads(): Uploads {
  const [uploads, setUploads] = useState<Upload[]>([]);
  const queue = useRef({ lastId: 0, tail: Promise.resolve() });
  const dismiss = (id: number): void => setUploads((all) => all.filter((each) => each.id !== id));
  const change = (id: number, changes: Partial<Upload>): void =>
    setUploads((all) => all.map((each) => (each.id === id ? { ...each, ...changes } : each)));

  function add(file: File, place: Place, replace?: boolean): void {
    const id = ++queue.current.lastId;
    const url = `/api/v1/knowledge/documents?${queryString({ ...place, name: file.name, replace })}`;
    setUploads((all) => [...all, { id, file, place, sent: 0 }]);
    queue.current.tail = queue.current.tail.then(async () => {
      try {
        await upload('POST', url, file, (sent) => change(id, { sent }));
        await refresh('/api/v1/knowledge');
        dismiss(id);
      } catch (error) {
        change(id, { refusal: Refusal.from(error) });
      }
    });
  }
  return { uploads, add, dismiss };
}
