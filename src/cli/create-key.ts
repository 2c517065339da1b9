import { InputPipe } from '../infra/http/input.pipe.js';
import { ApiKeysService } from '../people/keys/api-keys.service.js';
import { NewKeyDto } from '../people/keys/new-key.dto.js';
import { withService } from './with-service.js';

/** Only the key goes to standard output, so that a script can capture it. */
export async function createKey(email: string, options: NewKeyDto): Promise<void> {
  const request = new InputPipe().transform(options, { type: 'body', metatype: NewKeyDto }) as NewKeyDto;
  const { key, name } = await withService(ApiKeysService, (keys) => keys.createAsOperator(email, request));
  console.error(`Created the key "${name}" for ${email}. It is shown only once.`);
  console.log(key);
}
