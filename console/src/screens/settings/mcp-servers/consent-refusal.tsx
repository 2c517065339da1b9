import { Box } from '@mantine/core';
import { parse, serialize } from 'cookie';
import { type ReactNode, useEffect, useState } from 'react';
import { CONSENT_REFUSAL_COOKIE, SERVERS_PATH } from '../../../../../src/mcp-servers/oauth/consent-page';
import { Refusal } from '../../../api/refusal';
import { RefusalAlert } from '../../../ui/refusal-alert';

/** Says once why the authorization that the person has just come back from failed. */
export function ConsentRefusal(): ReactNode {
  const [refusal] = useState(() => parse(document.cookie)[CONSENT_REFUSAL_COOKIE]);
  useEffect(() => {
    document.cookie = serialize(CONSENT_REFUSAL_COOKIE, '', { path: SERVERS_PATH, maxAge: 0 });
  }, []);
  return (
    refusal && (
      <Box mb="md">
        <RefusalAlert error={new Refusal(0, JSON.parse(refusal) as object)} />
      </Box>
    )
  );
}
