// Types the console's client from the OpenAPI document of the built server.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import openapiTypeScript, { astToString } from 'openapi-typescript';

const document = execFileSync(process.execPath, ['dist/src/main.js', 'openapi'], { maxBuffer: Infinity });
const types = await openapiTypeScript(JSON.parse(document), { defaultNonNullable: false, emptyObjectsUnknown: true });
writeFileSync('console/src/api/schema.d.ts', astToString(types));
