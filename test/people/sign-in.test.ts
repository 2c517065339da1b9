import { expect, test } from '@jest/globals';
import { Installation } from '../support/installation.ts';
import { signIn } from '../support/sign-in.ts';

test('the cookie opens REST, and not the MCP endpoint', async () => {
  const tale = await Installation.start();
  try {
    const owner = await signIn(tale);
    expect((await owner.get('/api/v1/me')).body).toMatchObject({ key: null, organization: { role: 'owner' } });
    expect((await owner.post('/api/v1/mcp', {})).status).toBe(401);
  } finally {
    await tale.close();
  }
});
