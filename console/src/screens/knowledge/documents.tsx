import { Group, NativeSelect, Stack, TextInput } from '@mantine/core';
import type { DragEvent, ReactNode } from 'react';
import { http } from '../../api/client';
import { useAll } from '../../api/use-all';
import { useProjects } from '../../api/use-projects';
import { useViewer } from '../../shell/session';
import { ConfirmButton, DialogButton } from '../../ui/dialog-button';
import { Form, useApiForm } from '../../ui/form';
import { NameForm } from '../../ui/name-form';
import { optionsOf } from '../../ui/options';
import { UploadButton } from '../../ui/upload-button';
import { useSetParameters, useUrlState } from '../../ui/use-url-state';
import { DocumentTable } from './document-table';
import { UploadList } from './upload-list';
import type { Place, Uploads } from './use-uploads';

const FOLDERS = '/api/v1/knowledge/folders';

function PageForm({ place, close }: { place: Place; close: () => void }): ReactNode {
  const form = useApiForm({
    initialValues: { url: '' },
    submit: ({ url }) => http.POST('/api/v1/knowledge/pages', { body: { ...place, url } }),
    onDone: close,
  });
  return (
    <Form form={form} submitLabel="Add the page" onCancel={close}>
      <TextInput
        label="URL"
        placeholder="https://example.com/handbook"
        required
        data-autofocus
        {...form.getInputProps('url')}
      />
    </Form>
  );
}

function AddButtons({ place, onFile }: { place: Place; onFile: (file: File) => void }): ReactNode {
  const set = useSetParameters();
  const removeFolder = async (folderId: string): Promise<void> => {
    await http.DELETE('/api/v1/knowledge/folders/{folderId}', { params: { path: { folderId } } });
    set({ folder: null });
  };
  const { folderId } = place;
  return (
    <Group gap="xs">
      {folderId && (
        <ConfirmButton
          label="Delete the folder"
          title="Delete this folder?"
          danger
          onConfirm={() => removeFolder(folderId)}
        >
          Only an empty folder can be deleted.
        </ConfirmButton>
      )}
      <DialogButton label="New folder" title="New folder" variant="default">
        {(close) => (
          <NameForm
            submitLabel="Create the folder"
            save={({ name }) => http.POST(FOLDERS, { body: { ...place, name } })}
            close={close}
          />
        )}
      </DialogButton>
      <DialogButton label="Add a web page" title="Add a web page" variant="default">
        {(close) => <PageForm place={place} close={close} />}
      </DialogButton>
      <UploadButton multiple onFile={onFile}>
        Upload files
      </UploadButton>
    </Group>
  );
}

export function Documents({ uploads, pollMs }: { uploads: Uploads; pollMs: number | false }): ReactNode {
  const mayEdit = useViewer().may('editor');
  const { projects, nameOf } = useProjects();
  const [projectId] = useUrlState('project');
  const [folderId] = useUrlState('folder');
  const set = useSetParameters();
  const place = { projectId, folderId };
  const folders =
    useAll(
      [FOLDERS, projectId],
      (cursor) => http.GET(FOLDERS, { params: { query: { projectId, cursor, limit: 200 } } }),
      (page) => page.folders,
    ).data ?? [];
  const folderOptions = folders.map((folder) => ({
    value: folder.id,
    label: folder.projectId && !projectId ? `${nameOf(folder.projectId)}: ${folder.path}` : folder.path,
  }));
  const addFile = (file: File): void => uploads.add(file, place);
  const drop = (event: DragEvent): void => {
    event.preventDefault();
    if (mayEdit) for (const file of event.dataTransfer.files) addFile(file);
  };
  return (
    <Stack onDragOver={(event) => event.preventDefault()} onDrop={drop}>
      <Group justify="space-between">
        <Group gap="xs">
          <NativeSelect
            aria-label="Project"
            w={200}
            data={[{ value: '', label: 'Whole organization' }, ...optionsOf(projects)]}
            value={projectId ?? ''}
            onChange={({ target }) => set({ project: target.value, folder: null })}
          />
          <NativeSelect
            aria-label="Folder"
            w={200}
            data={[{ value: '', label: 'Every folder' }, ...folderOptions]}
            value={folderId ?? ''}
            onChange={({ target }) => set({ folder: target.value })}
          />
        </Group>
        {mayEdit && <AddButtons place={place} onFile={addFile} />}
      </Group>
      <UploadList {...uploads} />
      <DocumentTable place={place} pollMs={pollMs} />
    </Stack>
  );
}
