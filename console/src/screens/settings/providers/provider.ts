import type { Got } from '../../../api/client';

export type Provider = Got<'/api/v1/providers'>['providers'][number];
export type Credential = Provider['credentials'][number];
